"""The asynchronous client."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from types import GenericAlias
from typing import Any, Self

from mcpjig._core.errors import UsageError
from mcpjig._core.protocol import listings, revisions, strict_json
from mcpjig._core.protocol.jsonrpc import Object, dig, object_at, objects_at
from mcpjig._core.protocol.lifecycles import Stateless, server_info
from mcpjig._core.protocol.meta import LOG_LEVELS, LogLevel, check_log_level
from mcpjig._core.protocol.quoting import brief, suggestion
from mcpjig._core.transcript.observers import OBSERVERS
from mcpjig._core.transcript.recorder import Recorder
from mcpjig._core.transcript.transcript import Transcript
from mcpjig._wire.client import views
from mcpjig._wire.client.callers import Caller
from mcpjig._wire.client.calls import Call, ProgressHandler, Task
from mcpjig._wire.client.input_handlers import (
    Answers,
    Elicitation,
    Extensions,
    RootsSource,
    Sampling,
)
from mcpjig._wire.client.session.negotiation import open_session
from mcpjig._wire.client.session.requester import Requester
from mcpjig._wire.client.session.session import Session, checked_timeout
from mcpjig._wire.client.subscription import Subscription
from mcpjig._wire.client.supervision import supervisor_of
from mcpjig._wire.client.tool_result import ToolResult
from mcpjig._wire.client.tools.arguments import ArgumentViolation, violations_of
from mcpjig._wire.transport.interface import Headers, Reply
from mcpjig._wire.transport.targets import Http, TargetLike, as_target, check_headers, describe

Arguments = Mapping[str, Any]


class ClientProperties:
    """The members of `Client` and `SyncClient` that need no I/O."""

    _client: "Client"

    def is_connected(self) -> bool:
        """Whether the client is open, and its connection has not been lost."""
        return bool(self._client._open_blocks) and not self._client._session.connection.failure

    @property
    def transcript(self) -> Transcript:
        """The record of the latest connection, also after it has closed or failed to open."""
        return Transcript(self._client._recorder)

    @property
    def url(self) -> str | None:
        """Where a server over HTTP listens, also one that the client started. Otherwise None."""
        target = self._client._session.target
        return target.url if isinstance(target, Http) else None

    @property
    def revision(self) -> str:
        """The protocol revision in use, such as "2025-11-25". UsageError before it connects."""
        return self._client._session.revision.name

    @property
    def capabilities(self) -> Object:
        """The capabilities that the server declared."""
        return self._client._session.capabilities

    @property
    def server_info(self) -> views.ServerInfo:
        """The name and version that the server gave. Empty if it gave none."""
        return views.ServerInfo(server_info(self._client._session.opening_reply.result or {}))

    @property
    def instructions(self) -> str | None:
        """The server's instructions for a model, or None if it gave none."""
        instructions = dig(self._client._session.opening_reply.result, "instructions")
        return instructions if isinstance(instructions, str) else None


class Client(ClientProperties):
    """A connection to an MCP server, in any revision and over any transport.

    `transport` is a URL, `"server.py[:attr]"`, `"module:attr"`, `Stdio`, `Http`, or a server
    object of mcp or fastmcp. `revision` pins one; by default it is the newest that both speak.
    `timeout` is the deadline of each request, in seconds. With `validate`, a reply that breaks the
    protocol or its tool's output schema raises ProtocolError.

    `elicitation`, `sampling` and `roots` each take a canned answer, or a sync or async function
    that gives one. A capability is declared only if its answer is given. `extensions` declares
    extensions, as a dict from each one's id to its settings.
    """

    # So that annotations written for fastmcp's generic client keep working.
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def __init__(
        self,
        /,
        transport: TargetLike,
        *,
        revision: str | None = None,
        timeout: float = 30.0,
        validate: bool = True,
        elicitation: Elicitation | None = None,
        sampling: Sampling | None = None,
        roots: RootsSource | None = None,
        extensions: Extensions | None = None,
        log_handler: Callable[[views.LogMessage], object] | None = None,
        progress_handler: ProgressHandler | None = None,
    ) -> None:
        self._client = self
        self._supervisor = supervisor_of(transport)
        if self._supervisor and revision is None:
            revision = self._supervisor.revision
        self._target = as_target(self._supervisor or transport)
        self._wanted = (revisions.named(revision),) if revision is not None else revisions.ALL
        self._timeout = checked_timeout(timeout)
        self._validate = validate
        self._answers = Answers(
            elicitation=elicitation,
            sampling=sampling,
            roots=roots,
            extensions={} if extensions is None else extensions,
        )
        _check_handler("log_handler", log_handler)
        _check_handler("progress_handler", progress_handler)
        self._log_handler = log_handler
        self._progress_handler = progress_handler
        self._recorder = Recorder()
        self._latest: Requester | None = None
        self._open_blocks = 0
        self._loop: asyncio.AbstractEventLoop | None = None
        self._opening = asyncio.Lock()

    def __repr__(self) -> str:
        return f"Client({describe(self._target)!r})"

    async def __aenter__(self) -> Self:
        """Connect. Nested blocks share the connection; a block after the last starts anew."""
        if not self._open_blocks and self._loop is not asyncio.get_running_loop():
            self._loop, self._opening = asyncio.get_running_loop(), asyncio.Lock()
        async with self._opening:
            if not self._open_blocks:
                await self._connect()
            self._open_blocks += 1
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        if self._open_blocks > 1:
            self._open_blocks -= 1
        else:
            await self.close()

    async def close(self) -> None:
        """Disconnect, and end a server that we started. It may be called again."""
        if self._open_blocks and self._latest:
            self._open_blocks = 0
            await self._latest.session.close()
            self._latest.session.callbacks.raise_unclaimed()

    async def list_tools(self) -> list[views.Tool]:
        """The tools, from every page. Empty if the server has no such feature."""
        return list(map(views.Tool, await self._requester.list_all(listings.TOOLS)))

    async def list_resources(self) -> list[views.Resource]:
        """The resources, from every page. Empty if the server has no such feature."""
        return list(map(views.Resource, await self._requester.list_all(listings.RESOURCES)))

    async def list_resource_templates(self) -> list[views.ResourceTemplate]:
        """The resource templates, from every page. Empty if the server has no such feature."""
        templates = await self._requester.list_all(listings.TEMPLATES)
        return list(map(views.ResourceTemplate, templates))

    async def list_prompts(self) -> list[views.Prompt]:
        """The prompts, from every page. Empty if the server has no such feature."""
        return list(map(views.Prompt, await self._requester.list_all(listings.PROMPTS)))

    async def call_tool(
        self,
        name: str,
        arguments: Arguments | None = None,
        *,
        timeout: float | None = None,
        progress_handler: ProgressHandler | None = None,
        raise_on_error: bool = False,
        meta: Arguments | None = None,
    ) -> ToolResult:
        """Call a tool. A tool's own error is returned, unless `raise_on_error` is set.

        The tools are listed first if this one's definition is not known yet. A timeout, or
        cancelling the calling task, cancels the call on the server.
        """
        call = await self._prepare(name, arguments, meta, progress_handler, timeout)
        result = await call.run(timeout)
        if raise_on_error and result.is_error:
            raise result._error()
        return result

    async def validate_arguments(
        self, name: str, arguments: Arguments | None = None
    ) -> list[ArgumentViolation]:
        """The ways in which arguments break a tool's input schema. The tool is not called."""
        if tool := await self._requester.tool(name):
            return violations_of(tool, _as_object(arguments))
        hint = suggestion(str(name), [listed.name for listed in await self.list_tools()])
        raise UsageError(f"The server lists no tool {brief(name)}.{hint}")

    async def start_task(
        self, name: str, arguments: Arguments | None = None, *, meta: Arguments | None = None
    ) -> Task:
        """Call a tool as a task, and return as soon as the server has accepted it."""
        return await (await self._prepare(name, arguments, meta, None, None)).start_task(None)

    async def read_resource(self, uri: str) -> list[views.ResourceContents]:
        """The contents at a URI. Raises RpcError if the server refuses, as for an unknown URI."""
        result = await self._request_with_input("resources/read", {"uri": str(uri)})
        return list(map(views.ResourceContents, objects_at(result, "contents")))

    async def get_prompt(self, name: str, arguments: Arguments | None = None) -> views.PromptResult:
        """A prompt's messages. An argument that is not a string is sent as its JSON text."""
        texts = {
            key: value if isinstance(value, str) else strict_json.encode(value).decode()
            for key, value in _as_object(arguments).items()
        }
        params = {"name": name, "arguments": texts}
        return views.PromptResult(await self._request_with_input("prompts/get", params))

    async def complete(
        self,
        argument: str,
        value: str = "",
        *,
        prompt: str | None = None,
        template: str | None = None,
        context: Mapping[str, str] | None = None,
    ) -> views.Completion:
        """Suggestions for an argument of a prompt or of a resource template."""
        if (prompt is None) == (template is None):
            raise UsageError("complete() needs either prompt= or template=.")
        ref = {"type": "ref/resource", "uri": template}
        params: Object = {
            "ref": ref if prompt is None else {"type": "ref/prompt", "name": prompt},
            "argument": {"name": argument, "value": value},
        }
        if context:
            params["context"] = {"arguments": dict(context)}
        found = object_at(await self.request("completion/complete", params), "completion")
        return views.Completion(found.get("values", []), found.get("total"), found.get("hasMore"))

    def listen(
        self,
        *,
        tools_list_changed: bool = False,
        prompts_list_changed: bool = False,
        resources_list_changed: bool = False,
        resource_subscriptions: Sequence[str] = (),
    ) -> Subscription:
        """`async with client.listen(...) as changes:` receives changes until the block ends."""
        if isinstance(resource_subscriptions, str):
            raise UsageError("resource_subscriptions takes a list of URIs.")
        lists = (tools_list_changed, prompts_list_changed, resources_list_changed)
        wanted: Object = dict(zip(listings.LIST_FILTERS.values(), lists, strict=True))
        wanted["resourceSubscriptions"] = list(resource_subscriptions)
        return Subscription(self._requester, {k: v for k, v in wanted.items() if v})

    async def set_logging_level(self, level: LogLevel) -> None:
        """Receive only log messages of this level and above. At first, all are received."""
        check_log_level(level)
        if isinstance(lifecycle := self._requester.session.lifecycle, Stateless):
            lifecycle.log_level = level
        else:
            await self.request("logging/setLevel", {"level": level})

    async def ping(self) -> bool:
        """True, or an exception. The stateless era has no ping, so there it is a discovery."""
        return await self.request(self._session.lifecycle.ping_method) is not None

    async def request(
        self, method: str, params: Arguments | None = None, *, timeout: float | None = None
    ) -> Object:
        """Send any request, with the `_meta` and headers of the revision, and return its result."""
        sent = None if params is None else _as_object(params)
        return await self._requester.request(method, sent, timeout=timeout)

    async def notify(self, method: str, params: Arguments | None = None) -> None:
        """Send any notification. It has no reply to wait for."""
        await self._requester.session.notify(method, None if params is None else _as_object(params))

    async def send_raw(self, message: object, *, headers: Headers | None = None) -> Reply:
        """Send bytes, text or a JSON value exactly as given, and return whatever comes back.

        The reply's `message` is None if the server ignores it. Over HTTP, `headers` are added to
        the usual ones, and a value of None removes one.
        """
        check_headers({k: "" if v is None else v for k, v in _as_object(headers).items()})
        data = message.encode(errors="surrogatepass") if isinstance(message, str) else message
        return await self._requester.session.send_invalid(data, headers=headers)

    @property
    def _session(self) -> Session:
        if self._latest is None:
            raise UsageError("The client has not connected yet. Use it in a with block.")
        return self._latest.session

    @property
    def _requester(self) -> Requester:
        if not self._open_blocks or self._latest is None:
            raise UsageError("The client is not connected. Use it inside its with block.")
        if asyncio.get_running_loop() is not self._loop:
            raise UsageError(
                "The client was connected on another event loop. Give its fixture and its tests "
                "one loop, or use SyncClient, which has its own."
            )
        return self._latest

    async def _connect(self) -> None:
        session = Session(self._target, timeout=self._timeout, answers=self._answers)
        self._recorder = session.recorder
        for observer in OBSERVERS:
            observer(session.recorder)
        requester = Requester(session, validate=self._validate)
        if self._supervisor:
            self._supervisor.watch(requester)
        if self._log_handler:
            session.callbacks.observers.append(lambda message: self._log(session, message))
        await open_session(session, self._wanted)
        try:
            requester.result_of(session.opening_reply, session.lifecycle.opening_method)
        except BaseException:
            await session.close()
            raise
        if isinstance(session.lifecycle, Stateless):
            # Only in this era must a client ask for logs. Asking makes the two eras behave alike.
            session.lifecycle.log_level = LOG_LEVELS[0]
        self._latest = requester

    def _log(self, session: Session, message: Object) -> None:
        if self._log_handler and message["method"] == "notifications/message":
            session.callbacks.run(self._log_handler, views.LogMessage(object_at(message, "params")))

    async def _request_with_input(self, method: str, params: Object) -> Object:
        """Registers as a caller, so that no overlapping tool call claims its logs and questions."""
        requester = self._requester
        with Caller(requester.session.callbacks.callers):
            return await requester.intercepted(method, params)

    async def _prepare(
        self,
        name: str,
        arguments: Arguments | None,
        meta: Arguments | None,
        progress_handler: ProgressHandler | None,
        timeout: float | None,
    ) -> Call:
        if not isinstance(name, str):
            raise UsageError(f"A tool's name is a string, not {name!r}.")
        requester = self._requester
        params = {"name": name, "arguments": _as_object(arguments), "_meta": _as_object(meta)}
        _check_handler("progress_handler", progress_handler)
        handler = progress_handler or self._progress_handler
        return Call(requester, await requester.tool(name, timeout=timeout), params, handler)


def _check_handler(name: str, handler: object) -> None:
    if handler is not None and not callable(handler):
        raise UsageError(f"{name} must be a function, not {handler!r}.")


def _as_object(value: object) -> Object:
    if value is None:
        return {}
    if type(value) is dict or isinstance(value, Mapping):
        return dict(value)
    raise UsageError(f"Expected a dict, such as {{'a': 2}}, not {value!r}.")
