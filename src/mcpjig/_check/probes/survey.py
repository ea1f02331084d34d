"""Finding out what the server offers."""

from collections import Counter
from collections.abc import AsyncIterator

from mcpjig._check.probe import probe, wrong
from mcpjig._check.prober import Prober
from mcpjig._protocol.jsonrpc import METHOD_NOT_FOUND
from mcpjig._protocol.limits import MAX_PAGES
from mcpjig._protocol.listings import PROMPTS, RESOURCES, TEMPLATES, TOOLS, Listed
from mcpjig._protocol.quoting import brief
from mcpjig._protocol.revisions import HANDSHAKE
from mcpjig._rules.rule import Problem


@probe(
    "ping/not-answered",
    "error",
    stage="survey",
    revisions=HANDSHAKE,
    spec="basic/utilities/ping",
    fix="Answer ping with an empty result: {}.",
)
async def ping(server: Prober) -> AsyncIterator[Problem]:
    """`ping` does not get an empty result. Hosts use it to decide whether to drop the server."""
    reply = await server.ask("ping")
    server.visit.answers_ping = True
    if reply.error or (reply.result or {}).keys() - {"_meta", "resultType"}:
        yield wrong(reply, "ping was not answered with an empty result.", expected="the result {}")


async def _list(server: Prober, kind: Listed) -> AsyncIterator[Problem]:
    server.require(server.visit.declares(kind.capability), f"It declares no {kind.capability}.")
    pages = await server.walk(kind)
    if pages.replies[0].result is not None:
        server.visit.listings[kind] = pages
    last = pages.replies[-1]
    if not last.error or (kind is TEMPLATES and last.error.get("code") == METHOD_NOT_FOUND):
        return
    message = f"The server declares {kind.capability}, but {kind.method} fails."
    if len(pages.replies) > 1:
        message = f"{kind.method} fails on a cursor that the server gave."
    yield wrong(last, message, expected=f"a list of {kind.noun}s")


@probe(
    "tools/list-fails",
    "error",
    stage="survey",
    spec="server/tools#capabilities",
    fix="Implement tools/list, or do not declare the tools capability.",
)
async def list_tools(server: Prober) -> AsyncIterator[Problem]:
    """The server declares tools, but cannot list them."""
    async for problem in _list(server, TOOLS):
        yield problem


@probe(
    "resources/list-fails",
    "error",
    stage="survey",
    spec="server/resources#capabilities",
    fix="Implement resources/list, or do not declare the resources capability.",
)
async def list_resources(server: Prober) -> AsyncIterator[Problem]:
    """The server declares resources, but cannot list them.

    Hosts list all that is declared as they connect, and some give up on the server if that fails.
    Not knowing `resources/templates/list` is fine.
    """
    async for problem in _list(server, RESOURCES):
        yield problem
        return
    async for problem in _list(server, TEMPLATES):
        yield problem


@probe(
    "prompts/list-fails",
    "error",
    stage="survey",
    spec="server/prompts#capabilities",
    fix="Implement prompts/list, or do not declare the prompts capability.",
)
async def list_prompts(server: Prober) -> AsyncIterator[Problem]:
    """The server declares prompts, but cannot list them."""
    async for problem in _list(server, PROMPTS):
        yield problem


@probe(
    "pagination/endless",
    "error",
    spec="server/utilities/pagination",
    fix="Start each page where its cursor says, and leave nextCursor out of the last one.",
)
async def endless(server: Prober) -> AsyncIterator[Problem]:
    """A listing never ends: a cursor comes back, or pages go on without anything new.

    Clients loop for ever. A listing that brings new items past mcpjig's page limit is a warning,
    as no client will wait for it.
    """
    server.require(server.visit.listings, "It lists nothing.")
    for kind, pages in server.visit.listings.items():
        if pages.endless:
            distinct = Counter(brief(item.get(kind.identity)) for item in pages.items)
            yield wrong(
                pages.replies[-1],
                f"{kind.method} never reaches a last page.",
                expected="a last page without nextCursor",
                got=pages.endless,
                level="warning" if len(distinct) >= MAX_PAGES else None,
            )
