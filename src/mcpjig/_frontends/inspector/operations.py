"""A tool call, resource read or prompt request that the user started, and its outcome."""

import asyncio
import contextlib
import json
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from mcpjig._core.errors import Error, RpcError, TransportError
from mcpjig._core.protocol.jsonrpc import Object, dig, object_at
from mcpjig._core.protocol.strict_json import as_written
from mcpjig._core.rules.replies.tracebacks import last_exception
from mcpjig._core.transcript.events import Message
from mcpjig._core.values.equality import sorted_json
from mcpjig._frontends.inspector.connection import InspectedConnection, without_stderr
from mcpjig._wire.client.callers import Caller
from mcpjig._wire.client.calls import Call, Task
from mcpjig._wire.client.tool_result import ToolResult

Kind = Literal["tool", "resource", "prompt"]
Status = Literal["running", "done", "failed", "cancelled"]

METHODS: dict[Kind, str] = {
    "tool": "tools/call",
    "resource": "resources/read",
    "prompt": "prompts/get",
}
# A person may be filling in a form meanwhile, and can cancel at any time.
DEADLINE = 3600.0
_KEPT_LOGS = 200
_MAX_STDERR = 100_000
_STDERR_DELAY = 0.3


def _as_text(data: object) -> str:
    """A browser would reorder the keys of a value, and turn 2.0 into 2."""
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


class _CancellableCall(Call):
    """Can cancel its task, which would otherwise keep running in the server."""

    _task: Task | None = None

    async def start_task(self, timeout: float | None) -> Task:
        self._task = await super().start_task(timeout)
        return self._task

    async def cancel_task(self) -> None:
        if self._task:
            with contextlib.suppress(Error):
                await self._task.cancel()


@dataclass(eq=False)
class Operation:
    """A request that starts as soon as this object is made. The page calls it a run."""

    number: int
    connection: InspectedConnection
    kind: Kind
    name: str
    """For a resource, its URI."""
    arguments: Object
    typed: str
    """The JSON of the arguments, which is sent with each number as it is spelt there."""
    item: str
    """The page's key for the catalogue item that the run belongs to."""
    on_change: Callable[["Operation"], None]

    def __post_init__(self) -> None:
        self.status: Status = "running"
        self.result: Object | None = None
        self.tool_result: ToolResult | None = None
        self.failure: Error | None = None
        self.answers: dict[str, list[Object]] = {}
        """The user's answers, under "elicitation" or "sampling"."""
        self.typed_answers: list[str] = []
        self.seconds = 0.0
        self.events = range(self.connection.recorder.count + 1, 2**63)
        """The numbers of the transcript's events during the run."""
        self._progress: Object | None = None
        self._logs: deque[Object] = deque(maxlen=_KEPT_LOGS)
        self._log_count = self._unclear_logs = 0
        self._sent = self._stderr = ""
        self.task = asyncio.create_task(self._run())

    @property
    def method(self) -> str:
        return METHODS[self.kind]

    @property
    def params(self) -> Object:
        if self.kind == "resource":
            return {"uri": self.name}
        return {"name": self.name, "arguments": as_written(self.typed)}

    def to_json(self) -> Object:
        failure = self.failure
        error: Object | None = {"message": without_stderr(str(failure))} if failure else None
        if isinstance(failure, RpcError):
            error = {"code": failure.code, "message": failure.message, "data": failure.data}
        exception = last_exception(self._stderr)
        return {
            "number": self.number,
            "connection": self.connection.number,
            "item": self.item,
            "kind": self.kind,
            "name": self.name,
            "typed": self.typed,
            "status": self.status,
            "seconds": self.seconds,
            "firstEvent": self.events.start,
            "progress": self._progress,
            "logs": list(self._logs),
            "logCount": self._log_count,
            "unclearLogs": self._unclear_logs,
            "result": self.result,
            "sent": self._sent,
            "stderr": self._stderr,
            "exception": exception and str(exception),
            "error": error,
        }

    async def _run(self) -> None:
        began = time.monotonic()
        try:
            self.result = await self._request()
            self.status = "done"
        except Error as error:
            self.status, self.failure = "failed", error
        except asyncio.CancelledError:
            self.status = "cancelled"
            raise
        finally:
            self.seconds = time.monotonic() - began
            self.events = range(self.events.start, self.connection.recorder.count + 1)
            self._sent = self._response_text()
            self.on_change(self)
            self._read_stderr()
            asyncio.get_running_loop().call_later(_STDERR_DELAY, self._read_stderr)
        if isinstance(self.failure, TransportError):
            await self.connection.check_alive()

    def _response_text(self) -> str:
        """The message that held the result or the error, as the server spelt it."""
        for event in reversed(self.connection.recorder.traffic_after(self.events.start - 1)):
            if isinstance(event, Message) and event.sender == "server":
                message = event.decoded.value
                # A task's status holds its outcome.
                if self._is_outcome_in(message) or self._is_outcome_in(dig(message, "result")):
                    return event.raw.decode(errors="backslashreplace")
        return ""

    def _is_outcome_in(self, holder: object) -> bool:
        if isinstance(error := self.failure, RpcError):
            found = [dig(holder, "error", key) for key in ("code", "data")]
            return sorted_json(found) == sorted_json([error.code, error.data])
        result = dig(holder, "result")
        return result is not None and sorted_json(result) == sorted_json(self.result)

    def _read_stderr(self) -> None:
        """It has a pipe of its own, and so may come a little after the response."""
        recorder = self.connection.recorder
        later = recorder.traffic_after(self.events.stop - 1)
        requests = (each for each in later if isinstance(each, Message) and each.sender == "client")
        end = next((request.number for request in requests), None)
        text = recorder.stderr(after=self.events.start - 1, before=end)[-_MAX_STDERR:]
        if (text := recorder.redactor.fragment(text)) != self._stderr and text.strip():
            self._stderr = text
            self.on_change(self)

    async def _request(self) -> Object:
        requester = self.connection.requester
        if self.kind != "tool":
            caller = Caller(self.connection.session.callbacks.callers)
            with self._observing(caller), caller:
                return await requester.request_with_input(
                    self.method, self.params, timeout=DEADLINE
                )
        tool = self.connection.tool(self.name)
        call = _CancellableCall(requester, tool, self.params, self._note_progress)
        try:
            with self._observing(call):
                self.tool_result = await call.run(DEADLINE)
        except asyncio.CancelledError:
            self.connection.session.callbacks.spawn(call.cancel_task())
            raise
        return self.tool_result.raw

    def _note_progress(self, done: float, total: float | None, message: str | None) -> None:
        self._progress = {"done": done, "total": total, "message": message}
        self.on_change(self)

    def _observing(self, caller: Caller) -> contextlib.AbstractContextManager[None]:
        return self.connection.session.callbacks.observing(partial(self._observe, caller))

    def _observe(self, caller: Caller, message: Object) -> None:
        params = object_at(message, "params")
        callers = caller.callers.possible()
        if message["method"] == "notifications/message" and caller in callers:
            if len(callers) == 1:
                self._logs.append(params | {"data": _as_text(params.get("data"))})
                self._log_count += 1
            else:
                self._unclear_logs += 1
            self.on_change(self)
        elif message["method"] == "notifications/tasks/status" and list(callers) == [caller]:
            self._progress = (self._progress or {}) | {"message": params.get("statusMessage")}
            self.on_change(self)
