"""Running users' code for what a server sends, so that what it raises reaches the user."""

import asyncio
import inspect
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from typing import Any

from mcpjig._core.protocol.jsonrpc import Object

Observer = Callable[[Object], None]

# Set in a caller's task, where the input rounds of a stateless request are answered. The task that
# reads the request's own HTTP stream inherits it. Tasks that read a shared stream do not.
_CALLER: ContextVar["Caller | None"] = ContextVar("caller", default=None)


class Callbacks:
    def __init__(self, interrupt: Callable[[BaseException], bool]) -> None:
        """`interrupt` fails all pending requests, and returns whether there were any."""
        self.observers: list[Observer] = []
        """Each is called with every notification, and every request for input."""
        self.handlers: set[asyncio.Task[Any]] = set()
        """The user's async handlers that still run."""
        self._interrupt = interrupt
        self._tasks: set[asyncio.Task[Any]] = set()
        self._unclaimed: BaseException | None = None
        self.callers: list[Caller] = []
        """The requests under way."""

    def possible_callers(self) -> list["Caller"]:
        """The callers whose request may have caused the message that is being dispatched."""
        current = _CALLER.get()
        return [current] if current and current.callbacks is self else self.callers

    def dispatch(self, message: Object) -> None:
        for observe in [*self.observers, *(caller.observe for caller in self.callers)]:
            try:
                observe(message)
            except (KeyboardInterrupt, SystemExit):
                raise
            except BaseException as failure:  # pytest.fail raises no Exception
                self.fail(failure)

    def run(self, handler: Callable[..., object], *arguments: Any) -> None:
        """Call a handler, which may be a coroutine function."""
        if inspect.iscoroutine(outcome := handler(*arguments)):
            self.handlers.add(self.spawn(outcome))

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_task_done)
        return task

    async def drain(self, timeout: float) -> None:
        """Wait for running handlers, so that a call returns only after the ones it triggered."""
        if asyncio.current_task() not in self.handlers:
            await asyncio.wait(self.handlers, timeout=timeout)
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
        self.handlers.discard(task)
        if not task.cancelled() and (failure := task.exception()):
            self.fail(failure)


class Caller:
    """A tool call, read or prompt, which may log and ask for input. It is entered while it runs."""

    on_message: Callable[[Object, "Caller"], None] | None = None

    def __init__(self, callbacks: Callbacks) -> None:
        self.callbacks = callbacks

    def __enter__(self) -> None:
        self.callbacks.callers.append(self)
        self._outer = _CALLER.get()
        _CALLER.set(self)

    def __exit__(self, *exc_info: object) -> None:
        _CALLER.set(self._outer)
        self.callbacks.callers.remove(self)

    def observe(self, message: Object) -> None:
        """Called with every notification and request for input, whichever request caused it."""
        if self.on_message:
            self.on_message(message, self)
