"""Sending a probe's requests, and remembering the last in case the server does not survive it."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from mcpjig._core.errors import Error, RequestTimeout
from mcpjig._core.protocol import jsonrpc
from mcpjig._core.protocol.jsonrpc import Id, Object, dig, objects_at
from mcpjig._core.protocol.listings import Cursors, ListingKind
from mcpjig._core.rules import sdks
from mcpjig._core.rules.traffic_rules.http import NON_MCP_STATUSES
from mcpjig._features.check.run.no_verdict import Inconclusive, Skip
from mcpjig._features.check.run.revision_run import RevisionRun, raise_if_turned_away
from mcpjig._wire.client.input_handlers import Answers
from mcpjig._wire.client.session.negotiation import open_session
from mcpjig._wire.client.session.session import REFUSAL_GRACE, Pages, Session
from mcpjig._wire.transport.interface import Headers, Outgoing, Reply, label
from mcpjig._wire.transport.process.server_clock import Deadline, Overloaded, too_busy
from mcpjig._wire.transport.targets import Target

if TYPE_CHECKING:
    from mcpjig._wire.transport.http.base import HttpTransport

T = TypeVar("T")

# No server has anything of this name.
BOGUS = "mcpjig-no-such-thing"
BOGUS_CALL: Object = {"name": BOGUS, "arguments": {}}
# A server that filters after paging may have empty pages, but hardly so many in a row.
MAX_STALE_PAGES = 100
LISTING_DEADLINES = 2


class NoResponse(Error):
    """A valid request got an HTTP response that holds no JSON-RPC response."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(str(reply))
        self.is_refusal = reply.status in range(400, 500)


def needs_more_of_client(reply: Reply) -> bool:
    """Whether a request failed only because we offer no more than we do."""
    return reply.error.get("code") in (jsonrpc.MISSING_CAPABILITY, jsonrpc.URL_ELICITATION_REQUIRED)


class Prober:
    def __init__(self, run: RevisionRun) -> None:
        self.run = run
        self.revision = run.revision
        self.session = run.session
        self.doing = "an earlier request"
        """What was sent last, as a noun phrase."""
        self.witness: Any = None
        self.sent = 0
        """The transcript's number for what was sent last."""
        self.ignored: list[Outgoing] = []
        """The malformed messages that got no answer while it was awaited."""
        self._watch: asyncio.Future[None] | None = None
        self.sdk = ""
        """A note for the finding, if the server's SDK is known not to survive this probe."""
        self.expects_error = False
        """Whether the probe's request is meant to fail, so that a bare HTTP 4xx is nearly right."""
        self.expects_403 = False
        """Whether HTTP 403 counts as the server's own refusal, and not as a gateway's."""
        self.expects_401 = False

    def watch_for(self, seconds: float) -> None:
        """Note that what was sent may still kill the server within so many seconds."""
        self._watch = asyncio.get_running_loop().create_future()
        self.session.clock.call_later(seconds, self._watch.set_result, None)

    async def survives_watch(self) -> bool:
        """Whether the server is still serving when the time of `watch_for` is over."""
        if self._watch is None or self._watch.done():
            return True
        either = [self._watch, self.session.connection.lost]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        return await self.run.why_unavailable() is None

    def blame_sdk(self, behaviour: str, *known_for_it: sdks.Sdk) -> str:
        """A problem's `sdk`, going by all that the server has said in this revision."""
        messages = sdks.server_messages(*(session.recorder for session in self.run.sessions))
        return sdks.attribution(sdks.identify(messages), behaviour, *known_for_it)

    async def wait_for(self, futures: Iterable[asyncio.Future[Any]], seconds: float) -> None:
        """Wait until all are done, the connection is lost, or the server has had that much time."""
        ends: list[asyncio.Future[Any]] = [asyncio.gather(*futures), self.session.connection.lost]
        if (await self.session.clock.wait(ends, seconds)).overloaded:
            raise Overloaded(too_busy(seconds))

    def require(self, value: T | None, otherwise: str) -> T:
        """Skips the probe, with `otherwise` as the reason, unless the value is truthy."""
        if not value:
            raise Skip(otherwise)
        return value

    def harmless(self, params: Object | None = None) -> Object:
        """A request that the server is known to serve, and that changes nothing."""
        return self.session.build(self.run.harmless_method, params)

    def post(
        self, message: Any, what: str = "", *, headers: Headers | None = None, invalid: bool = False
    ) -> Outgoing:
        """Send without waiting. `what` describes the message for a finding, as a noun phrase."""
        self.doing = what or label(str(dig(message, "method")), dig(message, "params"))
        timeout = self.session.timeout
        outgoing = self.session.post(message, timeout=timeout, headers=headers, invalid=invalid)
        self.sent = outgoing.reply.sent
        return outgoing

    async def wait(self, outgoing: Outgoing) -> Reply:
        """Raises NoResponse if a valid request gets no JSON-RPC response."""
        reply = await self.session.connection.wait(outgoing)
        return self._checked(reply, answer_due=bool(outgoing.ids) and not outgoing.invalid)

    async def send_http(self, method: str, headers: Headers) -> Reply:
        """An HTTP request without a body."""
        self.doing = f"an HTTP {method}"
        transport = cast("HttpTransport", self.session.connection.transport)
        try:
            async with self.session.clock.timeout(self.session.timeout) as deadline:
                reply = await transport.request_without_body(method, headers)
        except TimeoutError:
            if deadline.overloaded:
                raise Overloaded(too_busy(self.session.timeout)) from None
            raise RequestTimeout(f"{method} got no answer.") from None
        self.sent = reply.sent
        return self._checked(reply, answer_due=False)

    async def send(
        self, message: Any, what: str = "", *, headers: Headers | None = None, invalid: bool = False
    ) -> Reply:
        return await self.wait(self.post(message, what, headers=headers, invalid=invalid))

    async def send_with(self, headers: Headers, what: str) -> Reply:
        """Send a harmless request with unusual headers, for which a refusal is no error."""
        return await self.send(self.harmless(), what, headers=headers, invalid=True)

    async def ask(self, method: str, params: Object | None = None, what: str = "") -> Reply:
        return await self.send(self.session.build(method, params), what)

    async def notify(self, method: str, params: Object | None, what: str) -> None:
        """Returns once a later request has shown that the server read on."""
        await self.send(jsonrpc.notification(method, params), what)
        await self.run.ping()

    async def send_malformed(
        self, messages: dict[str, Any], *, grace: float = REFUSAL_GRACE
    ) -> dict[str, Reply]:
        """Send malformed messages, each under its description. An ignored one's reply is empty."""
        self.expects_403 = True
        if self.run.transport == "http":
            return {what: await self.send(messages[what], what, invalid=True) for what in messages}
        sent: dict[str, Outgoing] = {}
        began = time.monotonic()
        try:
            for what, message in messages.items():
                sent[what] = self.post(message, what, invalid=True)
                await self.run.ping()
            if grace:
                # A server that takes long over valid requests may take as long over these.
                grace = min(grace + time.monotonic() - began, self.session.timeout / 2)
                await self.wait_for([outgoing.settled for outgoing in sent.values()], grace)
                self.ignored += [each for each in sent.values() if not each.settled.done()]
        finally:
            for outgoing in sent.values():
                self.session.connection.abandon(outgoing)
        return {what: outgoing.reply for what, outgoing in sent.items()}

    async def list_pages(self, kind: ListingKind) -> Pages:
        """Follows a listing until it ends, stops bringing anything new, or has taken too long."""
        allowed = LISTING_DEADLINES * self.session.timeout
        deadline = self.session.clock.call_later(allowed, lambda: None)
        try:
            return await self._list_pages(kind, deadline, allowed)
        finally:
            deadline.cancel()

    async def _list_pages(self, kind: ListingKind, deadline: Deadline, allowed: float) -> Pages:
        replies, items, cursors = [], [], Cursors()
        seen: set[str] = set()
        params: Object | None = None
        stale = 0
        while True:
            replies.append(reply := await self.ask(kind.method, params))
            items += (page := objects_at(reply.result, kind.key))
            names = {repr(item.get(kind.identity)) for item in page}
            stale = stale + 1 if names <= seen else 0
            seen |= names
            if (cursor := cursors.after(reply.result or {})) is None:
                return Pages(replies, items, cursors.endless)
            if stale >= MAX_STALE_PAGES:
                return Pages(replies, items, f"{stale} pages in a row brought nothing new")
            if deadline.overloaded:
                raise Overloaded(too_busy(allowed))
            if deadline.expired:
                return Pages(replies, items, f"it goes on after {allowed:.3g} s (see --timeout)")
            params = {"cursor": cursor}

    async def listen(self, params: Object, request_id: Id) -> Reply | None:
        """Returns None once acknowledged. The stream stays open, for other rules to judge."""
        acknowledged = asyncio.get_running_loop().create_future()

        def observe(message: Object) -> None:
            is_acknowledgement = message["method"] == "notifications/subscriptions/acknowledged"
            if is_acknowledgement and not acknowledged.done():
                acknowledged.set_result(None)

        with self.session.callbacks.observing(observe):
            listen = self.post(self.session.build("subscriptions/listen", params, id=request_id))
            await asyncio.wait([acknowledged, listen.settled], return_when=asyncio.FIRST_COMPLETED)
        if not acknowledged.done():
            return await self.wait(listen)
        if listen.deadline:
            listen.deadline.cancel()
        self.run.listens.append(listen)
        return None

    async def wait_briefly(self, outgoing: Outgoing) -> None:
        """Wait a moment for a reply that the server need not give."""
        await self.session.clock.wait([outgoing.settled], REFUSAL_GRACE)
        self.session.connection.abandon(outgoing)

    async def use_spare(self) -> None:
        """From now on, send on a connection that no opening request has gone over.

        Probes share it, which saves starting the server again.
        """
        spare = self.run.spare
        if spare is None or spare.connection.failure:
            await self._connect(await self.run.add_unopened_session(self.run.answers))
            self.run.spare = self.session
        else:
            self.session = spare

    @contextlib.asynccontextmanager
    async def reconnected(
        self,
        what: str,
        *,
        initialize: bool = True,
        target: Target | None = None,
        answers: Answers | None = None,
    ) -> AsyncIterator[None]:
        """Within the block, send on a new connection. Without `answers` it has no capabilities."""
        add = self.run.add_session if initialize else self.run.add_unopened_session
        session = await add(answers, target)
        self.doing, self.sent = what, 0
        try:
            if initialize:
                self.session = session
                await self._open(session)
            else:
                await self._connect(session)
            yield
        finally:
            await session.close()

    def _checked(self, reply: Reply, *, answer_due: bool) -> Reply:
        expected = {401: self.expects_401, 403: self.expects_403}.get(reply.status or 0)
        if reply.status in NON_MCP_STATUSES and (answer_due or not expected):
            advice = self.session.advice_on(reply)
            raise Inconclusive(f"A request was turned away with HTTP {reply.status}.{advice}")
        if reply.message is None and answer_due:
            raise NoResponse(reply)
        return reply

    async def _open(self, session: Session) -> None:
        try:
            await open_session(session, (self.revision,), timeout=self.run.start_timeout)
        except Error:
            raise_if_turned_away(session)
            raise

    async def _connect(self, session: Session) -> None:
        session.lifecycle, self.session = self.session.lifecycle, session
        session.timeout = self.run.start_timeout
        await session.start(session.timeout, legacy_sse=self.run.transport == "sse")
