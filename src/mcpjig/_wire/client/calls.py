"""Calling a tool: collecting its notifications, and calls that run as tasks."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Literal

from mcpjig._core.errors import Error, RequestTimeout, RpcError, ToolError, UsageError
from mcpjig._core.protocol import jsonrpc, meta
from mcpjig._core.protocol.jsonrpc import Object, dig, object_at
from mcpjig._core.protocol.quoting import brief, counted
from mcpjig._core.secrets.redactor import Redactor
from mcpjig._core.transcript.call_messages import CallMessages, notice
from mcpjig._wire.client.callers import Caller
from mcpjig._wire.client.session.requester import Requester
from mcpjig._wire.client.session.session import Session
from mcpjig._wire.client.tool_result import ToolResult
from mcpjig._wire.client.views import Content, ElicitationRequest, LogMessage, Progress

MessageKind = Literal["log message", "progress message", "elicitation"]
ProgressHandler = Callable[[float, float | None, str | None], object]

DEFAULT_POLL_MS = 100
CANCEL_GRACE = 1.0
# Where fastmcp 2, following a draft, names the task in what otherwise reads as an empty result.
_DRAFT_TASK_KEY = "modelcontextprotocol.io/task"


class CallNotifications:
    """What a server sends during a call, beside its result."""

    def __init__(self) -> None:
        # Made on first use, since most calls bring none.
        self._kept: dict[MessageKind, CallMessages[Object]] = {}

    def keep(self, kind: MessageKind, message: Object) -> None:
        if kind not in self._kept:
            self._kept[kind] = CallMessages(kind)
        self._kept[kind].keep(message)

    def tool_result(
        self, result: Object, tool: Object | None, redactor: Redactor, uncertain: int = 0
    ) -> ToolResult:
        """The wire's result of the call, with these notifications. See `Caller.uncertain`."""
        whole = ToolResult(
            content=list(map(Content, jsonrpc.objects_at(result, "content"))),
            structured_content=result.get("structuredContent"),
            is_error=result.get("isError") is True,
            raw=result,
            _tool=tool,
            _redactor=redactor,
        )
        if self._kept or uncertain:
            self._add_to(whole, uncertain)
        return whole

    def _add_to(self, result: ToolResult, uncertain: int) -> None:
        kept = self._kept
        notices = [line for messages in kept.values() for line in messages.notices()]
        if uncertain:
            text = (
                f"Left out {counted(uncertain, 'message')} that may belong to an overlapping "
                "request. The handlers and the transcript have every log and elicitation."
            )
            notices.append(notice(text))
        result.progress.extend(map(Progress, kept.get("progress message", ())))
        result.logs.extend(map(LogMessage, [*notices, *kept.get("log message", ())]))
        result.elicitations.extend(map(ElicitationRequest, kept.get("elicitation", ())))


class Call(Caller):
    """One tool call, from its first request to its result."""

    def __init__(
        self,
        requester: Requester,
        tool: Object | None,
        params: Object,
        progress_handler: ProgressHandler | None,
    ) -> None:
        self._requester = requester
        self._session = session = requester.session
        self._tool = tool
        self._progress_handler = progress_handler
        request_meta = {"progressToken": session.next_id(), **object_at(params, "_meta")}
        self._params = {**params, "_meta": request_meta}
        self._messages = CallNotifications()
        super().__init__(session.callbacks.callers, request_meta["progressToken"])

    async def run(self, timeout: float | None) -> ToolResult:
        """The call runs as a task only if the tool requires that."""
        if must_run_as_task(self._session, self._tool):
            return await self._run_as_task(timeout)
        try:
            with self:
                sent = self._requester.intercepted("tools/call", self._params, self._tool, timeout)
                result = await sent
            return await self.finish(result)
        except RpcError as error:
            needed = object_at(error.data, "requiredCapabilities", "extensions")
            if error.code != jsonrpc.MISSING_CAPABILITY or meta.TASKS_EXTENSION not in needed:
                raise
        return await self._run_as_task(timeout)

    async def _run_as_task(self, timeout: float | None) -> ToolResult:
        """The caller never sees this task, so nobody else can cancel it."""
        task = await self.start_task(timeout)
        try:
            return await task.result(timeout=timeout)
        except (RpcError, ToolError):
            raise  # The server says that the task has failed, or was cancelled.
        except (Exception, asyncio.CancelledError):
            await task._abandon()
            raise

    async def start_task(self, timeout: float | None) -> "Task":
        revision = self._session.revision
        if revision.tasks is None:
            raise UsageError(f"Revision {revision} has no tasks.")
        params = self._params | {"task": {}} if _takes_core_tasks(self._session) else self._params
        params = declaring_tasks(self._session, params)
        with self:
            started = await self._requester.intercepted("tools/call", params, self._tool, timeout)
        return Task(self._requester, self, started)

    async def finish(self, result: Object) -> ToolResult:
        await self._session.callbacks.drain(self._session.timeout)
        self._requester.check_output(self._tool, result)
        return self.with_notifications(result)

    def with_notifications(self, result: Object) -> ToolResult:
        redactor = self._session.recorder.redactor
        return self._messages.tool_result(result, self._tool, redactor, self.uncertain)

    def receive(self, message: Object) -> None:
        method, params = message["method"], object_at(message, "params")
        if method == "notifications/message":
            self._messages.keep("log message", params)
        elif method == "elicitation/create":
            self._messages.keep("elicitation", params)
        else:
            members = {k: v for k, v in params.items() if k in ("progress", "total", "message")}
            self._messages.keep("progress message", members)
            if handler := self._progress_handler:
                step = Progress(members)
                self._session.callbacks.run(handler, step.progress, step.total, step.message)


class Task:
    """A tool call that the server runs in the background."""

    def __init__(self, requester: Requester, call: Call, started: Object) -> None:
        self._requester = requester
        self._session = requester.session
        self._call = call
        self._started = started
        self._answered: set[str] = set()
        self._has_ended = False
        task = started if started.get("resultType") == "task" else object_at(started, "task")
        task = task or object_at(started, "_meta", _DRAFT_TASK_KEY)
        self.id: str | None = task.get("taskId")
        """None if the server chose to answer at once."""
        self._updated = call.callers.task_updated(self.id)

    async def status(self) -> str:
        """`working`, `input_required`, `completed`, `failed` or `cancelled`."""
        return str((await self._request("tasks/get")).get("status")) if self.id else "completed"

    async def cancel(self) -> None:
        """Ask the server to cancel the task. Does nothing if the call was answered at once."""
        if self.id:
            await self._request("tasks/cancel")

    async def result(self, *, timeout: float | None = None) -> ToolResult:
        """Wait for the end, answering what the server asks meanwhile."""
        timeout = self._session.resolve_timeout(timeout)
        if self.id is None:
            return await self._call.finish(self._started)
        in_core = self._session.revision.tasks == "core"
        late = f"Task {brief(self.id)} did not end within {timeout:g} s."
        describe = self._session.connection.describe
        async with self._session.clock.limit(timeout, lambda: RequestTimeout(describe(late))):
            with self._call:
                outcome = await (self._fetch(timeout) if in_core else self._poll())
            self._has_ended = True
            return await self._call.finish(outcome)

    async def _abandon(self) -> None:
        """Cancel the task if the server can, without hiding the error that ended the wait."""
        in_core = self._session.revision.tasks == "core"
        can_cancel = not in_core or "cancel" in object_at(self._session.capabilities, "tasks")
        if self.id and can_cancel and not self._has_ended:
            with contextlib.suppress(Error):
                await self._request("tasks/cancel", timeout=CANCEL_GRACE)

    async def _fetch(self, timeout: float) -> Object:
        try:
            return await self._request("tasks/result", timeout=timeout)
        except RpcError as error:
            if error.code != jsonrpc.INVALID_PARAMS:
                raise
        # fastmcp 2 and 3 refuse tasks/result until the task has ended, though they should wait.
        while (task := await self._request("tasks/get")).get("status") == "working":
            await self._pause(task)
        return await self._request("tasks/result", timeout=timeout)

    async def _poll(self) -> Object:
        while True:
            task = await self._request("tasks/get")
            match task.get("status"):
                case "completed":
                    return object_at(task, "result")
                case "failed":
                    error = object_at(task, "error")
                    message = str(error.get("message", task.get("statusMessage")))
                    message = self._session.recorder.redactor.text(message)
                    raise RpcError(
                        error.get("code", jsonrpc.INTERNAL_ERROR), message, error.get("data")
                    )
                case "cancelled":
                    raise ToolError(f"Task {brief(self.id)} was cancelled.")
            asked = object_at(task, "inputRequests")
            if new := {key: asked[key] for key in asked if key not in self._answered}:
                self._answered |= new.keys()
                responses = await self._requester.answer_all(new)
                await self._request("tasks/update", {"inputResponses": responses})
            else:
                await self._pause(task)

    async def _pause(self, task: Object) -> None:
        """Wait for the task's poll interval, or until the server sends its status."""
        interval = task.get("pollIntervalMs", task.get("pollInterval"))
        interval = interval if isinstance(interval, int | float) else DEFAULT_POLL_MS
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(max(interval, 1) / 1000):
                await self._updated.wait()
        self._updated.clear()

    async def _request(
        self, method: str, params: Object | None = None, *, timeout: float | None = None
    ) -> Object:
        params = declaring_tasks(self._session, {"taskId": self.id, **(params or {})})
        return await self._requester.request(method, params, timeout=timeout)


def must_run_as_task(session: Session, tool: Object | None) -> bool:
    return dig(tool, "execution", "taskSupport") == "required" and _takes_core_tasks(session)


def _takes_core_tasks(session: Session) -> bool:
    """Without this capability a call must not ask for a task, whatever its tool says.

    https://modelcontextprotocol.io/specification/2025-11-25/basic/utilities/tasks#tool-level-negotiation
    """
    declared = dig(session.capabilities, "tasks", "requests", "tools", "call")
    return session.revision.tasks == "core" and declared is not None


def declaring_tasks(session: Session, params: Object) -> Object:
    """The extension is declared per request, so that no ordinary call turns into a task."""
    if session.revision.tasks != "extension":
        return params
    own = session.lifecycle.capabilities
    declared = own | {"extensions": {meta.TASKS_EXTENSION: {}, **object_at(own, "extensions")}}
    return params | {"_meta": object_at(params, "_meta") | {meta.CLIENT_CAPABILITIES: declared}}
