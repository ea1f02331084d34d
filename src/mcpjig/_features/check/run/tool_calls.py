"""The calls that are made to one allowed tool, and what came of them."""

import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from functools import cached_property

from mcpjig._core.errors import RequestTimeout, RpcError
from mcpjig._core.protocol import headers, meta
from mcpjig._core.protocol.content import text_of
from mcpjig._core.protocol.jsonrpc import Object, dig, object_at, objects_at
from mcpjig._core.protocol.quoting import brief
from mcpjig._core.rules.replies.defects import ReplyDefect, defect_of
from mcpjig._core.rules.replies.empty_results import LoggedError
from mcpjig._core.rules.replies.tool_reply import ToolReply
from mcpjig._core.rules.rule import Problem
from mcpjig._core.schema.generate.examples import valid_arguments
from mcpjig._core.schema.generate.invalid_arguments import InvalidArguments, invalid_arguments
from mcpjig._core.schema.generate.schema_index import SchemaIndex
from mcpjig._core.schema.generate.strings import kind_of
from mcpjig._core.schema.validation import Schema
from mcpjig._core.transcript.events import Event, UpstreamRequest, UpstreamResponse
from mcpjig._features.check.run.no_verdict import Skip
from mcpjig._features.check.run.prober import Prober
from mcpjig._features.check.run.revision_run import RevisionRun
from mcpjig._wire.client.calls import must_run_as_task
from mcpjig._wire.client.tools.gate import is_read_only
from mcpjig._wire.client.tools.known_arguments import configured_arguments, shared_arguments
from mcpjig._wire.client.tools.tool_coverage import NO_ARGUMENTS
from mcpjig._wire.transport.interface import Headers, Outgoing, Reply
from mcpjig._wire.transport.process.folder_state import folder_state
from mcpjig._wire.upstream.messages import Endpoint, endpoint_of

MAX_ROUNDS = 5
# A call that takes longer is not made a second time with the same arguments.
MAX_REPEATED_SECONDS = 1.0


@dataclass(frozen=True)
class ProbeCall:
    """One call, followed through the server's requests for input."""

    arguments: Object
    reply: Reply
    seconds: float
    progressed: bool
    interim: Object
    """The first `input_required` result, if there was one."""
    tool: Object
    stderr: str
    wrong: str
    """What is wrong with the arguments on purpose."""
    upstream: list[tuple[UpstreamRequest, UpstreamResponse | None]]
    """The web requests that the server sent meanwhile."""

    @property
    def endpoints(self) -> list[Endpoint]:
        return list(dict.fromkeys(endpoint_of(request) for request, _ in self.upstream))

    @cached_property
    def tool_reply(self) -> ToolReply:
        return ToolReply(
            tool=self.tool,
            arguments=self.arguments,
            text=self.text,
            is_error=self.failed,
            code=self.reply.error.get("code"),
            structured=self.result.get("structuredContent"),
            has_media=any(
                part.get("type") != "text" for part in objects_at(self.result, "content")
            ),
            stderr=self.stderr,
            invalid_input=self.wrong,
        )

    @cached_property
    def defect(self) -> ReplyDefect | None:
        return defect_of(self.tool_reply)

    @property
    def problem(self) -> Problem:
        """The problem of the call's defect."""
        assert self.defect
        return replace(self.defect.problem, at=self.reply.sent)

    @property
    def result(self) -> Object:
        return self.reply.result or {}

    @property
    def failed(self) -> bool:
        return self.reply.result is None or self.result.get("isError") is True

    @property
    def text(self) -> str:
        """All the text that a model would get."""
        if error := self.reply.error:
            return f"{error.get('message')} {brief(error['data'], 2000) if 'data' in error else ''}"
        content = self.result.get("content")
        return content if isinstance(content, str) else text_of(objects_at(self.result, "content"))

    @property
    def answer(self) -> object:
        """What two calls must share to have had the same result."""
        return self.result.get("content"), self.result.get("structuredContent"), self.reply.error


class ToolProber(Prober):
    def __init__(self, run: RevisionRun, tool: Object, others: list["ToolProber"]) -> None:
        super().__init__(run)
        self.tool = tool
        self.name: str = tool["name"]
        self.schema = tool.get("inputSchema")
        self.configured = configured_arguments(run.plan.arguments, tool)
        self._shared = shared_arguments(run.plan.arguments, tool)
        self.others = others
        """The tool probers of this revision, including this one."""
        self.valid: list[ProbeCall] = []
        self.invalid: list[tuple[InvalidArguments, ProbeCall]] = []
        self.swallowed: tuple[ProbeCall, LoggedError] | None = None
        """A call whose result is empty each time, and the error that it logs."""
        self.changed_files = False
        """Whether `{tmp}` changed during the first calls of a read-only tool."""

    @property
    def only_as_task(self) -> bool:
        return must_run_as_task(self.session, self.tool)

    @property
    def valid_calls(self) -> list[ProbeCall]:
        """Skips the probe if there are none."""
        return self.require(self.valid, "No valid call of the tool could be made.")

    @property
    def first(self) -> ProbeCall:
        return self.valid_calls[0]

    @property
    def seconds(self) -> float:
        """How much longer than a ping the usual call takes, once the server is warm."""
        usual = (call for call in self.valid_calls if call.arguments == self.first.arguments)
        return min(call.seconds for call in usual) - self.run.latency

    def usual_arguments(self) -> Object:
        """The user's, or else the fewest that the schema takes."""
        if self.configured is not None:
            return self.configured
        if (made_up := valid_arguments(self.schema)) is not None:
            return made_up | self._shared
        if self._shared and self.accepts(self._shared):
            return self._shared
        raise Skip(NO_ARGUMENTS)

    @contextlib.asynccontextmanager
    async def watching_files(self) -> AsyncIterator[None]:
        folder = self.session.tmp if is_read_only(self.tool) else None
        before = folder and await folder_state(folder)
        yield
        self.changed_files = before != (folder and await folder_state(folder))

    async def call_validly(self, text: str) -> None:
        """Once as usual, and once with the optional arguments and with `text` where any will do."""
        usual = other = self.usual_arguments()
        if self.configured is None:
            varied = valid_arguments(self.schema, optional=True, variant=1, text=text)
            other = usual if varied is None else varied | self._shared
        self.valid.append(await self.call(usual, "a valid call"))
        if other != usual or self.first.seconds < MAX_REPEATED_SECONDS:
            self.valid.append(await self.call(other, "a valid call", plain=True))

    async def call_invalidly(self) -> None:
        for invalid in invalid_arguments(self.schema, self.first.arguments):
            what = "a call with an invalid argument"
            call = await self.call(invalid.arguments, what, wrong=invalid.description)
            self.invalid.append((invalid, call))

    async def call_on_working_directory(self) -> None:
        """No made-up path exists, but a tool that only reads can be shown the folder it runs in."""
        worked = any(call.tool_reply.worked for call in self.valid)
        if worked or self.configured is not None or not is_read_only(self.tool):
            return
        usual, schema = self.first.arguments, SchemaIndex(self.schema)
        texts = (name for name, value in usual.items() if isinstance(value, str))
        paths = [name for name in texts if kind_of(schema.shape_at(usual, (name,)), name) == "path"]
        arguments = usual | dict.fromkeys(paths, ".") | self._shared
        if arguments != usual and self.accepts(arguments):
            try:
                self.valid.append(await self.call(arguments, "a valid call"))
            except RequestTimeout:
                raise StillWorking from None  # The folder may be of any size.

    def accepts(self, arguments: Object) -> bool:
        return Schema(self.schema).accepts(arguments)

    def start(
        self,
        arguments: Object | None,
        what: str,
        *,
        extra: Object | None = None,
        extra_headers: Headers | None = None,
        invalid: bool = False,
    ) -> Outgoing:
        self.witness = arguments
        self.run.plan.leak_detector.note_sent(arguments or {})
        given = {} if arguments is None else {"arguments": arguments}
        request = self.session.build("tools/call", {"name": self.name, **given, **(extra or {})})
        sent_headers = dict(extra_headers or {})
        if self.revision.stateless:
            as_sent = object_at(request, "params", "arguments")
            sent_headers = headers.mirrored_arguments(self.schema, as_sent) | sent_headers
        return self.post(request, what, headers=sent_headers, invalid=invalid)

    async def call(
        self,
        arguments: Object | None,
        what: str,
        *,
        plain: bool = False,
        wrong: str = "",
        extra: Object | None = None,
    ) -> ProbeCall:
        """A `plain` call has no `_meta`, like those of the simplest clients."""
        token = f"progress-{self.session.next_id()}"
        request_meta: Object = {"progressToken": token}
        if self.revision.stateless:
            request_meta[meta.LOG_LEVEL] = "info"
        params: Object = {} if plain else {"_meta": request_meta}
        params |= extra or {}
        progressed_at, asked = 0.0, False

        def observe(message: Object) -> None:
            nonlocal progressed_at, asked
            if dig(message, "params", "progressToken") == token:
                progressed_at = time.monotonic()
            asked |= message["method"] in ("elicitation/create", "sampling/createMessage")

        began, recorder = time.monotonic(), self.session.recorder
        earlier_events = recorder.count
        try:
            with self.session.callbacks.observing(observe):
                reply, interim = await self._call_with_input(arguments, what, params)
        except RequestTimeout:
            # A plain call cannot report progress, so we go by the one before it.
            half = self.session.timeout / 2
            was_slow = plain and self.first.progressed and self.first.seconds > half
            # A busy machine stretches the deadline, so its middle is not `half` seconds ago.
            if was_slow or progressed_at > (began + time.monotonic()) / 2:
                raise StillWorking from None
            raise
        if asked and self.name not in dict(self.run.asked_for_input):
            self.run.asked_for_input.append((self.name, arguments or {}))
        call = ProbeCall(
            arguments or {},
            reply,
            seconds=time.monotonic() - began,
            progressed=bool(progressed_at),
            interim=interim,
            tool=self.tool,
            stderr=recorder.stderr(after=earlier_events),
            wrong=wrong,
            upstream=_upstream_traffic(recorder.traffic_after(earlier_events)),
        )
        if not (wrong or call.failed):
            self.run.worked_with.setdefault(self.name, call.arguments)
        return call

    async def _call_with_input(
        self, arguments: Object | None, what: str, params: Object
    ) -> tuple[Reply, Object]:
        reply = await self.wait(self.start(arguments, what, extra=params))
        interim: Object = {}
        for _ in range(MAX_ROUNDS):
            result = reply.result or {}
            if result.get("resultType") != "input_required":
                break
            interim = interim or result
            again = params | await self.answers_to(result)
            retry = self.start(arguments, f"{what} that declined input", extra=again)
            reply = await self.wait(retry)
        return reply, interim

    async def answers_to(self, interim: Object) -> Object:
        """The params of the retry that answers an `input_required` result."""
        responses = {}
        for key, asked in object_at(interim, "inputRequests").items():
            try:
                method, params = str(dig(asked, "method")), object_at(asked, "params")
                responses[key] = await self.session.answer(method, params)
            except RpcError:
                continue  # We did not declare it, which a traffic rule reports.
        return state_of(interim) | ({"inputResponses": responses} if responses else {})


def _upstream_traffic(events: list[Event]) -> list[tuple[UpstreamRequest, UpstreamResponse | None]]:
    responses = {event.request: event for event in events if isinstance(event, UpstreamResponse)}
    requests = (event for event in events if isinstance(event, UpstreamRequest) and event.calls)
    return [(request, responses.get(request.number)) for request in requests]


def state_of(interim: Object) -> Object:
    """The params that return a result's state. A traffic rule reports a state that is no string."""
    state = interim.get("requestState")
    return {"requestState": state} if isinstance(state, str) else {}


class StillWorking(Exception):
    """A tool ran past the deadline but was still reporting progress, so it is slow and not hung."""
