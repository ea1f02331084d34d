"""Our own session with the server. It settles what hosts are to call, and makes each write."""

from dataclasses import dataclass, field, replace

from mcpjig._core.errors import Error, RequestTimeout, RpcError
from mcpjig._core.protocol import revisions
from mcpjig._core.protocol.content import text_of
from mcpjig._core.protocol.jsonrpc import Object, dig, objects_at
from mcpjig._core.protocol.listings import TOOLS
from mcpjig._core.rules.hosts import ORDINARY_START_SECONDS
from mcpjig._core.rules.replies.tool_reply import ToolReply
from mcpjig._core.schema.generate.schema_index import SchemaIndex
from mcpjig._core.values.equality import same, sorted_json
from mcpjig._features.hosts.plan import HostsPlan
from mcpjig._wire.client.input_handlers import ARGUMENT_FOR
from mcpjig._wire.client.managed_server import ManagedServer
from mcpjig._wire.client.session.negotiation import NotServed
from mcpjig._wire.client.session.requester import Requester
from mcpjig._wire.client.session.session import Session
from mcpjig._wire.client.session.start_time import start_seconds
from mcpjig._wire.client.tools.gate import is_read_only
from mcpjig._wire.client.tools.known_arguments import configured_arguments, shared_arguments
from mcpjig._wire.client.tools.tool_coverage import NO_ARGUMENTS, ToolCalls


@dataclass(frozen=True)
class ReferenceCall:
    tool: Object
    arguments: Object
    response: Object
    """Its `result`, or its `error`."""
    asked_for_input: bool
    is_replayed: bool
    """Whether hosts are given this response, and do not reach the server."""


@dataclass
class Reference:
    tools: dict[str, Object] = field(default_factory=dict)
    calls: dict[str, ReferenceCall] = field(default_factory=dict)
    """The calls that were answered. Hosts make these, and no others."""
    outcomes: list[ToolCalls] = field(default_factory=list)
    """One for each allowed tool."""
    sessions: list[Session] = field(default_factory=list)
    start_seconds: float = 0.0
    failure: str = ""
    """Why there is nothing to run hosts on."""


async def take_reference(plan: HostsPlan) -> Reference:
    reference, server = Reference(), ManagedServer(plan.target, plan.timeout)
    try:
        await _open(server, plan, reference)
        reference.sessions.append(server.session)
        await _list(server.session, reference)
        await _call_all(server, plan, reference)
    except Error as error:
        reference.failure = str(error)
    finally:
        await server.close()
    return reference


async def _open(server: ManagedServer, plan: HostsPlan, reference: Reference) -> None:
    """In the handshake era if possible, since most hosts will be given this session's results."""
    plan.show_progress("Starting the server", "")
    try:
        await server.open(revisions.HANDSHAKE, plan.start_timeout)
    except (NotServed, RpcError):
        await server.open(revisions.ALL, plan.start_timeout)
    seconds = start_seconds(server.session) or 0
    if seconds > ORDINARY_START_SECONDS:  # The first start may have filled a cache.
        await server.restart(plan.start_timeout)
        seconds = min(seconds, start_seconds(server.session) or 0)
    reference.start_seconds = seconds


async def _list(session: Session, reference: Reference) -> None:
    pages = await session.list_pages(TOOLS)
    named = (tool for tool in pages.items if isinstance(tool.get("name"), str))
    reference.tools = {tool["name"]: tool for tool in named}
    if not reference.tools:
        raise Error(f"The server lists no tools. tools/list got {pages.replies[-1]}.")


async def _call_all(server: ManagedServer, plan: HostsPlan, reference: Reference) -> None:
    """Reads come first, while the server is as a host will find it, and again after any writes."""
    allowed = plan.gate.allowed(reference.tools.values())
    outcomes = {
        tool["name"]: ToolCalls(tool["name"], configured_arguments(plan.arguments, tool))
        for tool in allowed
    }
    reference.outcomes += outcomes.values()
    reads = [tool for tool in allowed if is_read_only(tool)]
    writes = [tool for tool in allowed if not is_read_only(tool)]
    for tool in [*reads, *writes]:
        outcome, arguments = outcomes[tool["name"]], _arguments_for(tool, plan)
        if arguments is None:
            outcome.unanswered = NO_ARGUMENTS
        else:
            await _reopen(server, plan, reference)
            if call := await _call(server, tool, arguments, outcome, plan):
                reference.calls[tool["name"]] = call
        outcome.is_uncalled = tool["name"] not in reference.calls
    for tool in reads if writes else ():
        if before := reference.calls.get(tool["name"]):
            await _reopen(server, plan, reference)
            after = await _call(server, tool, before.arguments, outcomes[tool["name"]], plan)
            if after and not same(before.response, after.response):
                # A host's own process has seen no write, so it may have nothing to read.
                fuller = max(before, after, key=_fullness)
                reference.calls[tool["name"]] = replace(fuller, is_replayed=True)


def _fullness(call: ReferenceCall) -> tuple[bool, int]:
    return not is_failure(call.response), len(sorted_json(call.response))


def _arguments_for(tool: Object, plan: HostsPlan) -> Object | None:
    configured = configured_arguments(plan.arguments, tool)
    known = plan.recorded.get(tool["name"]) if configured is None else configured
    if known is not None:
        return known
    return SchemaIndex(tool.get("inputSchema"), shared_arguments(plan.arguments, tool)).arguments()


async def _reopen(server: ManagedServer, plan: HostsPlan, reference: Reference) -> None:
    """After a call that got no answer."""
    if not server.is_open:
        await server.restart(plan.start_timeout)
        reference.sessions.append(server.session)


async def _call(
    server: ManagedServer, tool: Object, arguments: Object, outcome: ToolCalls, plan: HostsPlan
) -> ReferenceCall | None:
    """None if there was no answer, for which `outcome` then has the reason."""
    name, session = tool["name"], server.session
    plan.show_progress("Calling the server", name)
    heard: list[Object] = []
    try:
        with session.callbacks.observing(heard.append):
            result = await Requester(session, validate=False).request_with_input(
                "tools/call", {"name": name, "arguments": arguments}, tool=tool
            )
        response: Object = {"result": result}
    except RpcError as error:
        response = {"error": {"code": error.code, "message": error.message, "data": error.data}}
    except Error as error:
        outcome.unanswered = f"No host called it, since the server gave us no answer. {error}"
        await server.close(hung=isinstance(error, RequestTimeout))
        return None
    asked = any(str(message.get("method")) in ARGUMENT_FOR for message in heard)
    text = dig(response, "error", "message") or text_of(objects_at(response, "result", "content"))
    reply = ToolReply(tool=tool, arguments=arguments, text=text, is_error=is_failure(response))
    outcome.add(reply, asked_for_input=asked)
    return ReferenceCall(tool, arguments, response, asked, is_replayed=not is_read_only(tool))


def is_failure(response: Object) -> bool:
    return "result" not in response or dig(response, "result", "isError") is True
