"""A probe's hands: it sends, and remembers what it sent in case the server does not survive."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any, cast

from mcpjig._check.probe import Inconclusive, Skip
from mcpjig._check.visit import ANSWERS, Visit
from mcpjig._client.session import REFUSAL_GRACE, Pages, Session
from mcpjig._errors import Error, RequestTimeout
from mcpjig._protocol import jsonrpc
from mcpjig._protocol.jsonrpc import Object, dig
from mcpjig._protocol.listings import Listed
from mcpjig._rules.traffic_rules.http import TURNED_AWAY
from mcpjig._transport.seam import Headers, Outgoing, Reply, label

if TYPE_CHECKING:
    from mcpjig._transport.http import HttpTransport

# No server has anything of this name.
BOGUS = "mcpjig-no-such-thing"


class NoResponse(Error):
    """A valid request got an HTTP response that holds no JSON-RPC response."""


def needs_more_of_client(reply: Reply) -> bool:
    """Whether a request failed only because we offer no more than we do."""
    return reply.error.get("code") in (jsonrpc.MISSING_CAPABILITY, jsonrpc.URL_ELICITATION_REQUIRED)


def _vet(reply: Reply, *, answer_due: bool) -> Reply:
    # Where no answer is due, 403 is a refusal like any other.
    if reply.status in TURNED_AWAY and (answer_due or reply.status != 403):
        raise Inconclusive(f"A request was turned away with HTTP {reply.status}.")
    if reply.message is None and answer_due:
        raise NoResponse(str(reply))
    return reply


class Prober:
    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.revision = visit.revision
        self.session = visit.session
        self.doing = "an earlier request"
        """What was sent last, as a noun phrase."""
        self.witness: Any = None
        self.sent = 0
        """The number of what was sent last."""
        self.sdk = ""
        """Which SDKs are known not to survive this probe."""

    def require(self, condition: object, otherwise: str) -> None:
        if not condition:
            raise Skip(otherwise)

    def harmless(self, params: Object | None = None) -> Object:
        return self.session.build(self.visit.harmless_method, params)

    def post(
        self, message: Any, what: str = "", *, headers: Headers | None = None, invalid: bool = False
    ) -> Outgoing:
        self.doing = what or label(str(dig(message, "method")), dig(message, "params"))
        timeout = self.session.timeout
        outgoing = self.session.post(message, timeout=timeout, headers=headers, invalid=invalid)
        self.sent = outgoing.reply.sent
        return outgoing

    async def wait(self, outgoing: Outgoing) -> Reply:
        """A valid request's reply has a `message`."""
        reply = await self.session.connection.wait(outgoing)
        return _vet(reply, answer_due=bool(outgoing.ids) and not outgoing.invalid)

    async def look(self, method: str, headers: Headers) -> Reply:
        """An HTTP request without a body."""
        self.doing = f"an HTTP {method}"
        transport = cast("HttpTransport", self.session.connection.transport)
        try:
            async with asyncio.timeout(self.session.timeout):
                reply = await transport.look(method, headers)
        except TimeoutError:
            raise RequestTimeout(f"{method} got no answer.") from None
        self.sent = reply.sent
        return _vet(reply, answer_due=False)

    async def send(
        self, message: Any, what: str = "", *, headers: Headers | None = None, invalid: bool = False
    ) -> Reply:
        return await self.wait(self.post(message, what, headers=headers, invalid=invalid))

    async def ask(self, method: str, params: Object | None = None, what: str = "") -> Reply:
        return await self.send(self.session.build(method, params), what)

    async def notify(self, method: str, params: Object | None, what: str) -> None:
        """Returns once a later request has shown that the server read on."""
        await self.send(jsonrpc.notification(method, params), what)
        await self.visit.pulse()

    async def provoke(
        self, messages: dict[str, Any], *, grace: float = REFUSAL_GRACE
    ) -> dict[str, Reply]:
        """Send malformed messages, each under its description. An ignored one's reply is empty."""
        if self.visit.transport == "http":
            return {what: await self.send(it, what, invalid=True) for what, it in messages.items()}
        sent: dict[str, Outgoing] = {}
        try:
            for what, message in messages.items():
                sent[what] = self.post(message, what, invalid=True)
                await self.visit.pulse()
            settled = [outgoing.settled for outgoing in sent.values()]
            await asyncio.wait(settled, timeout=min(grace, self.session.timeout / 2))
        finally:
            for outgoing in sent.values():
                self.session.connection.abandon(outgoing)
        return {what: outgoing.reply for what, outgoing in sent.items()}

    async def walk(self, kind: Listed) -> Pages:
        self.doing = kind.method
        pages = await self.session.walk(kind)
        self.sent = pages.replies[-1].sent
        _vet(pages.replies[-1], answer_due=True)
        return pages

    async def glance(self, outgoing: Outgoing) -> None:
        """Wait a moment for a reply that the server need not give."""
        await asyncio.wait([outgoing.settled], timeout=REFUSAL_GRACE)
        self.session.connection.abandon(outgoing)

    async def use_spare(self) -> None:
        """From now on, send on a connection that no opening request has gone over.

        Probes share it, which saves starting the server again.
        """
        spare = self.visit.spare
        if spare is None or spare.connection.failure:
            await self._reach(await self.visit.another(ANSWERS))
            self.visit.spare = self.session
        else:
            self.session = spare

    @contextlib.asynccontextmanager
    async def reconnected(self, what: str, *, introduce: bool = True) -> AsyncIterator[None]:
        """Within the block, send on a new connection of a client without capabilities."""
        session = await self.visit.another()
        self.doing, self.sent = what, 0
        try:
            if introduce:
                self.session = session
                await session.open((self.revision,), timeout=self.visit.plan.start_timeout)
            else:
                await self._reach(session)
            yield
        finally:
            await session.close()

    async def _reach(self, session: Session) -> None:
        session.lifecycle, self.session = self.session.lifecycle, session
        session.timeout = self.visit.plan.start_timeout
        await session.start(session.timeout, legacy_sse=self.visit.transport == "sse")
