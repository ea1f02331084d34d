"""Telling which of the requests under way a server's message belongs to.

The cost of a message does not grow with the number of those requests.
"""

import asyncio
import weakref
from collections.abc import Collection, Hashable
from contextvars import ContextVar

from mcpjig._core.protocol.jsonrpc import Object, dig

# Set in a caller's task, where the input rounds of a stateless request are answered. The task that
# reads the request's own HTTP stream inherits it. Tasks that read a shared stream do not.
_CURRENT: ContextVar["Caller | None"] = ContextVar("caller", default=None)


class Callers:
    def __init__(self) -> None:
        self.running: dict[Caller, None] = {}
        self.by_token: dict[Hashable, dict[Caller, None]] = {}
        self.unattributed = 0
        """How many logs and elicitations have come that several callers may have caused."""
        self._task_updates = weakref.WeakValueDictionary[Hashable, asyncio.Event]()

    def possible(self) -> Collection["Caller"]:
        """The callers whose request may have caused the message that is being dispatched."""
        current = _CURRENT.get()
        if current and current.callers is self:
            return [current] if current in self.running else []
        return self.running

    def task_updated(self, task_id: object) -> asyncio.Event:
        """An event that is set each time that the server sends this task's status."""
        return self._task_updates.setdefault(_key(task_id), asyncio.Event())

    def route(self, message: Object) -> None:
        match message["method"]:
            case "notifications/message" | "elicitation/create":
                if len(callers := self.possible()) == 1:
                    next(iter(callers)).receive(message)
                else:
                    self.unattributed += 1
            case "notifications/progress":
                token = _key(dig(message, "params", "progressToken"))
                for caller in self.by_token.get(token, ()):
                    caller.receive(message)
            case "notifications/tasks/status":
                self.task_updated(dig(message, "params", "taskId")).set()


class Caller:
    """A tool call, read or prompt, which may log and ask for input. It is entered while it runs."""

    def __init__(self, callers: Callers, progress_token: object = None) -> None:
        self.callers = callers
        self.uncertain = 0
        """How many logs and elicitations may equally belong to an overlapping request."""
        self._token = _key(progress_token)
        self._entered = 0

    def __enter__(self) -> None:
        self._outer = _CURRENT.get()
        _CURRENT.set(self)
        self._entered += 1
        if self._entered == 1:  # Several may wait for one task's result.
            self.callers.running[self] = None
            self.callers.by_token.setdefault(self._token, {})[self] = None
            self._unattributed_before = self.callers.unattributed

    def __exit__(self, *exc_info: object) -> None:
        _CURRENT.set(self._outer)
        self._entered -= 1
        if not self._entered:
            callers = self.callers
            del callers.running[self], callers.by_token[self._token][self]
            if not callers.by_token[self._token]:
                del callers.by_token[self._token]
            self.uncertain += callers.unattributed - self._unattributed_before

    def receive(self, message: Object) -> None:
        """Called with each log, elicitation and progress message that is known to be its own."""


def _key(value: object) -> Hashable:
    """Either side may give any JSON as a token or id."""
    return (repr(value),) if isinstance(value, (dict, list)) else value
