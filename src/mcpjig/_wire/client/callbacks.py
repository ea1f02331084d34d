"""Running users' code for what a server sends, so that what it raises reaches the user."""

import asyncio
import contextlib
import inspect
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._wire.client.callers import Callers

Observer = Callable[[Object], None]


class Callbacks:
    def __init__(self, interrupt: Callable[[BaseException], bool]) -> None:
        """`interrupt` fails all pending requests, and returns whether there were any."""
        self.observers: list[Observer] = []
        """Each is called with every notification, and every request for input."""
        self.callers = Callers()
        self._interrupt = interrupt
        self._tasks: set[asyncio.Task[Any]] = set()
        self._handlers: set[asyncio.Task[Any]] = set()
        self._unclaimed: BaseException | None = None

    @contextlib.contextmanager
    def observing(self, observer: Observer) -> Iterator[None]:
        self.observers.append(observer)
        try:
            yield
        finally:
            self.observers.remove(observer)

    def dispatch(self, message: Object) -> None:
        for observe in [*self.observers, self.callers.route]:
            try:
                observe(message)
            except (KeyboardInterrupt, SystemExit):
                raise
            except BaseException as failure:  # pytest.fail raises no Exception
                self.fail(failure)

    def run(self, handler: Callable[..., object], *arguments: Any) -> None:
        """Call a handler, which may be a coroutine function."""
        if inspect.iscoroutine(outcome := handler(*arguments)):
            self._handlers.add(self.spawn(outcome))

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_task_done)
        return task

    async def drain(self, timeout: float) -> None:
        """Wait for running handlers, so that a call returns only after the ones it triggered."""
        if self._handlers and asyncio.current_task() not in self._handlers:
            await asyncio.wait(self._handlers, timeout=timeout)
            self.raise_unclaimed()

    def fail(self, failure: BaseException) -> None:
        """Raise a callback's failure from the pending requests, or else from the next request."""
        if not self._interrupt(failure):
            self._unclaimed = self._unclaimed or failure

    def raise_unclaimed(self) -> None:
        """Raise what a callback raised when no request was waiting."""
        if failure := self._unclaimed:
            self._unclaimed = None
            raise failure

    def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _on_task_done(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        self._handlers.discard(task)
        if not task.cancelled() and (failure := task.exception()):
            self.fail(failure)
