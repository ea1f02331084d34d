"""A transcript, sorted into requests with their replies, notifications, streams and noise."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property, wraps
from typing import Any, TypeVar

from mcpjig._core.protocol import meta, revisions
from mcpjig._core.protocol.jsonrpc import Id, Object, dig, is_id, kind_of, lookalike_ids, object_at
from mcpjig._core.protocol.lifecycles import Handshake, Stateless
from mcpjig._core.protocol.listings import BY_METHOD, TOOLS, ListingKind
from mcpjig._core.protocol.revisions import Revision
from mcpjig._core.rules.traffic_items import (
    Definition,
    HttpExchange,
    Listing,
    RpcExchange,
    ServerMessage,
    Site,
)
from mcpjig._core.schema.validation import Schema
from mcpjig._core.transcript import events, formatting
from mcpjig._core.transcript.recorder import Recorder

T = TypeVar("T")

_EVIDENCE_EVENTS = 6

Analyses = dict[str, dict[object, list[Any]]]


class Traffic:
    """All that passed over one connection, sorted for rules to read."""

    def __init__(
        self,
        recorder: Recorder,
        revision: Revision | None = None,
        transcript: Iterable[events.Event] | None = None,
    ) -> None:
        """Without `revision`, read it from the transcript, which by default is the recorder's."""
        self.recorder = recorder
        self.transport = recorder.transport
        self.events = list(recorder if transcript is None else transcript)
        self.revision = revision or _revision_of(self.events)
        self.is_complete = not recorder.dropped
        """False if events were dropped. Then the absence of a request proves nothing."""

        self.server_messages: list[ServerMessage] = []
        """Everything that the server sent."""
        self.noise: list[ServerMessage] = []
        """Output that is no JSON-RPC message."""
        self.notifications: list[ServerMessage] = []
        self.server_requests: list[ServerMessage] = []
        self.stray_responses: list[ServerMessage] = []
        """Responses that no request was waiting for."""
        self.client_non_requests: list[ServerMessage] = []
        """The client's notifications and responses."""
        self.all_exchanges: list[RpcExchange] = []
        self.streams: dict[int, HttpExchange] = {}
        self.cache: dict[object, list[Any]] = {}
        """The results of the functions that are `cached_per_traffic`."""
        self.analyses: Analyses = {}
        """The results of `analysed`. Connections to one server may share them."""
        self._sent: dict[int, ServerMessage] = {}
        self._by_upstream: dict[int, list[RpcExchange]] = {}
        self._by_message: dict[int, list[RpcExchange]] = defaultdict(list)
        self._waiting: dict[Id, RpcExchange] = {}
        self._by_token: dict[Id, RpcExchange] = {}
        self._invalid_exchanges: list[RpcExchange] = []
        self._last_answered = 0
        """The number of the latest request that has been answered."""
        self._by_methods: dict[tuple[str, ...], list[RpcExchange]] = {}
        for event in self.events:
            self._add(event)

    def analysed(self, analyse: Callable[..., Iterable[T]], value: Any, **options: bool) -> list[T]:
        """What a pure function finds in a JSON value, which several rules and eras may ask for."""
        known = self.analyses.setdefault(repr(value), {})
        if (key := (analyse, *options.items())) not in known:
            known[key] = list(analyse(value, **options))
        return known[key]

    def copy(self) -> "Traffic":
        """A copy whose messages are parsed again, and so may be changed without harm."""
        return Traffic(self.recorder, self.revision, (event.copy() for event in self.events))

    @cached_property
    def exchanges(self) -> list[RpcExchange]:
        """The requests that a server must understand."""
        return [exchange for exchange in self.all_exchanges if not exchange.is_invalid]

    def exchanges_for(self, *methods: str) -> list[RpcExchange]:
        """The exchanges of these methods, in order."""
        if methods not in self._by_methods:
            self._by_methods[methods] = [each for each in self.exchanges if each.method in methods]
        return self._by_methods[methods]

    def notifications_for(self, *methods: str) -> list[ServerMessage]:
        """The server's notifications of these methods, in order."""
        return [message for message in self.notifications if message.method in methods]

    def quote(self, data: bytes, limit: int = 200) -> str:
        """The start of some bytes, without secrets, on one line."""
        return formatting.quoted(data, self.recorder.redactor, limit)

    @cached_property
    def opening(self) -> RpcExchange | None:
        """The first `initialize` or discovery that succeeded, or None."""
        method = (Stateless if self.revision.stateless else Handshake).opening_method
        return next((exchange for exchange in self.exchanges_for(method) if exchange.result), None)

    @property
    def capabilities(self) -> Object:
        """The server's capabilities. Empty if the connection did not open."""
        return object_at(self.opening and self.opening.result, "capabilities")

    def lacks(self, capability: str) -> bool:
        """Whether the server is known not to have declared the capability."""
        return self.opening is not None and capability not in self.capabilities

    def client_capabilities(self, exchange: RpcExchange | None) -> Object:
        """The capabilities that the client had declared for this request."""
        if self.revision.stateless:
            return object_at(exchange and exchange.meta, meta.CLIENT_CAPABILITIES)
        return object_at(self.opening and self.opening.params, "capabilities")

    @cached_property
    def listings(self) -> list[Listing]:
        """Every listing that the client requested, in order."""
        listings: list[Listing] = []
        continued: dict[tuple[str, str], Listing] = {}
        for page in self.exchanges_for(*BY_METHOD):
            cursor = page.params.get("cursor")
            if cursor is None:
                listings.append(listing := Listing(BY_METHOD[page.method], [page]))
            elif known := continued.pop((page.method, str(cursor)), None):
                (listing := known).pages.append(page)
            else:
                continue
            if isinstance(following := page.result.get("nextCursor"), str):
                continued[page.method, following] = listing
        return listings

    def listing(self, kind: ListingKind) -> Listing | None:
        """The latest complete listing of a kind, or failing that the longest."""
        listings = [each for each in self.listings if each.kind is kind and each.pages[0].result]
        if complete := [listing for listing in listings if listing.is_complete]:
            return complete[-1]
        return max(listings, key=lambda listing: len(listing.pages), default=None)

    @cached_property
    def definitions(self) -> dict[ListingKind, list[Definition]]:
        """The definitions of each kind. Pages that repeat for ever give each definition once."""
        found = {}
        for kind in BY_METHOD.values():
            listing = self.listing(kind)
            found[kind] = listed = listing.definitions if listing else []
            if listing and not listing.is_complete:
                found[kind] = list({definition.name: definition for definition in listed}.values())
        return found

    def output_schema(self, tool: str, number: int) -> Schema | None:
        """A tool's output schema as it was last listed before an event, if it can be used."""
        definition = self.tool_before(tool, number)
        return definition.output_schema if definition else None

    def tool_before(self, name: str, number: int) -> Definition | None:
        """A tool's definition as it was last listed before an event."""
        history = self._tool_history.get(name, [])
        end = bisect_left(history, number, key=lambda found: found.page.request.number)
        # A name that two tools of one page share identifies neither.
        if not end or (end > 1 and history[end - 2].page is history[end - 1].page):
            return None
        return history[end - 1]

    @cached_property
    def _tool_history(self) -> dict[str, list[Definition]]:
        """Every definition of each tool that was ever listed, in order."""
        history = defaultdict(list)
        for tool in Listing(TOOLS, self.exchanges_for(TOOLS.method)).definitions:
            history[str(tool.value.get("name"))].append(tool)
        return history

    @cached_property
    def stdin_closed(self) -> events.StdinClosed | None:
        """The last closing of the server's stdin, or None."""
        return next((e for e in reversed(self.events) if isinstance(e, events.StdinClosed)), None)

    @cached_property
    def exit(self) -> events.Exit | None:
        """The last exit of the server's process, or None."""
        return next((e for e in reversed(self.events) if isinstance(e, events.Exit)), None)

    @property
    def site(self) -> Site:
        """The connection as a whole, shown by how it ended."""
        return Site("", tuple(self.events[-_EVIDENCE_EVENTS:]))

    def site_of(self, number: int) -> Site:
        """The site of what the client sent as this event."""
        if number in self._by_message:
            return self._by_message[number][0].site
        if number in self.streams:
            return self.streams[number].site
        return self._sent[number].site if number in self._sent else Site()

    def _add(self, event: events.Event) -> None:
        match event:
            case events.Message():
                add = self._add_sent if event.sender == "client" else self._add_received
                for part in event.parts:
                    add(ServerMessage(event, part))
            case events.HttpRequest():
                exchanges = self._by_message.get(event.carries, [])
                sent = self._sent.get(event.carries)
                stream = HttpExchange(event, sent, exchanges[0] if exchanges else None)
                self.streams[event.number] = stream
                for exchange in exchanges:
                    exchange.http.append(stream)
            case events.HttpResponse() if event.stream in self.streams:
                self.streams[event.stream].response = event
            case events.SseFields() if event.stream in self.streams:
                self.streams[event.stream].fields.append(event)
            case events.StreamEnd() if event.stream in self.streams:
                self.streams[event.stream].end = event
            case events.UpstreamRequest(calls=(call,)):
                self._by_upstream[event.number] = self._by_message.get(call, [])
                for exchange in self._by_upstream[event.number]:
                    exchange.upstream.append(event)
            case events.UpstreamResponse():
                for exchange in self._by_upstream.pop(event.request, ()):
                    exchange.upstream.append(event)
            case events.GaveUp():
                for exchange in self._by_message.get(event.message, ()):
                    exchange.gave_up = event

    def _add_sent(self, message: ServerMessage) -> None:
        self._sent.setdefault(message.number, message)
        if not message.event.invalid and kind_of(message.value) != "request":
            self.client_non_requests.append(message)
            return
        other_era = (Handshake if self.revision.stateless else Stateless).opening_method
        exchange = RpcExchange(message, message.event.invalid or message.method == other_era)
        self.all_exchanges.append(exchange)
        self._by_message[message.number].append(exchange)
        if is_id(exchange.id):
            self._waiting[exchange.id] = exchange
        if is_id(token := exchange.meta.get("progressToken")):
            self._by_token[token] = exchange
        if exchange.is_invalid:
            self._invalid_exchanges.append(exchange)

    def _add_received(self, message: ServerMessage) -> None:
        self.server_messages.append(message)
        if stream := self.streams.get(message.event.stream):
            stream.messages.append(message)
            message.stream, message.exchange = stream, stream.exchange
        match kind_of(message.value):
            case "response":
                self._pair(message)
            case "notification":
                if message.method == "notifications/progress":
                    token = message.params.get("progressToken")
                    message.exchange = self._by_token.get(token) if is_id(token) else None
                self.notifications.append(message)
            case "request":
                self.server_requests.append(message)
            case "other":
                self.noise.append(message)

    def _pair(self, response: ServerMessage) -> None:
        given = response.value.get("id")
        exchange = self._waiting.pop(given, None) if is_id(given) else None
        if exchange and exchange.response:
            # The response paired with it earlier had no id, so that pairing was a wrong guess.
            self.stray_responses.append(exchange.response)
            exchange.response.exchange = None
        exchange = exchange or self._likely_exchange(response)
        if exchange is None:
            self.stray_responses.append(response)
            return
        exchange.response, response.exchange = response, exchange
        self._last_answered = max(self._last_answered, exchange.request.number)
        if given is not None and is_id(exchange.id):
            self._waiting.pop(exchange.id, None)

    def _likely_exchange(self, response: ServerMessage) -> RpcExchange | None:
        """The request that a response with a wrong or missing id most likely answers."""
        given = response.value.get("id")
        candidates: Iterable[RpcExchange | None]
        if response.stream and response.stream.sent_message:
            candidates = [response.exchange]
        elif given is not None:
            candidates = map(self._waiting.get, lookalike_ids(given))
        else:
            # Some servers wrongly answer notifications, and those answers have no id either.
            sent = self.client_non_requests
            may_answer_notification = sent and sent[-1].number > self._last_answered
            last = [] if may_answer_notification else self.all_exchanges[-1:]
            while self._invalid_exchanges and self._invalid_exchanges[-1].response:
                self._invalid_exchanges.pop()
            candidates = [*self._invalid_exchanges[-1:], *last]
        return next((found for found in candidates if found and not found.response), None)


def cached_per_traffic(derive: Callable[[Traffic], Iterable[T]]) -> Callable[[Traffic], list[T]]:
    """Compute what several rules need only once for each `Traffic`."""

    @wraps(derive)
    def cached(traffic: Traffic) -> list[T]:
        if derive not in traffic.cache:
            traffic.cache[derive] = list(derive(traffic))
        return traffic.cache[derive]

    return cached


def _revision_of(transcript: list[events.Event]) -> Revision:
    """The revision that the handshake agreed on, or without one the last that a request named."""
    agreed = revisions.HANDSHAKE[-1]
    stated = None
    for event in transcript:
        if isinstance(event, events.Message) and not event.invalid:
            value = event.decoded.value
            if dig(value, "method") == "notifications/initialized":
                return agreed
            agreed = revisions.find(dig(value, "result", "protocolVersion")) or agreed
            named = dig(value, "params", "_meta", meta.PROTOCOL_VERSION)
            stated = revisions.find(named) or stated
    return stated or agreed
