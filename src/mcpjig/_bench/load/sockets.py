"""One HTTP/1.1 connection of the load generator, which carries one request at a time."""

import asyncio
from typing import Protocol, cast

import httptools

from mcpjig._protocol.framing import MessageTooLarge, SseParser
from mcpjig._protocol.limits import MAX_MESSAGE_BYTES


class Exchange:
    """A call on its way."""

    __slots__ = ("began", "entry", "id", "last_event", "retry_ms", "settled")

    def __init__(self, entry: int, began: float, request_id: int) -> None:
        self.entry = entry
        self.began = began
        self.id = request_id
        self.settled = False
        self.last_event: str | None = None
        self.retry_ms: int | None = None


class Pool(Protocol):
    def on_event(self, socket: "Socket", exchange: Exchange, data: bytes) -> None:
        """Take a message from a stream."""

    def on_response(self, exchange: Exchange, status: int, body: bytes) -> None:
        """Learn that a response is over. `body` is empty for a stream, and `status` 0 for none."""

    def on_garbage(self, exchange: Exchange, why: str) -> None: ...

    def on_free(self, socket: "Socket") -> None: ...

    def on_closed(self, socket: "Socket") -> None: ...


class Socket(asyncio.Protocol):
    """No header is looked at, which halves the cost of a reply: JSON shows by its first byte."""

    transport: asyncio.Transport

    def __init__(self, pool: Pool) -> None:
        self.exchange: Exchange | None = None
        self.used_at = 0.0
        self._pool = pool
        self._chunks: list[bytes] = []
        self.on_body = self._chunks.append
        self._parser = httptools.HttpResponseParser(self)
        self._events: SseParser | None = None
        self._status = 0
        self._size = 0
        self._complete = self._reusable = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def hang_up(self) -> None:
        self.exchange = None
        self._pool.on_closed(self)
        self.transport.abort()

    def on_message_complete(self) -> None:
        self._complete = self._parser.get_status_code() >= 200
        self._reusable = self._parser.should_keep_alive()

    def data_received(self, data: bytes) -> None:
        if (exchange := self.exchange) is None:
            self.hang_up()
            return
        try:
            self._parser.feed_data(data)
            self._status = self._parser.get_status_code()
            body = self._digest(exchange, len(data))
        except (httptools.HttpParserError, httptools.HttpParserUpgrade, MessageTooLarge) as error:
            self.hang_up()
            self._pool.on_garbage(exchange, str(error))
            return
        if self._complete and self.exchange:
            status, self.exchange, self._events = self._status, None, None
            self._complete, self._status, self._size = False, 0, 0
            if self._reusable:
                self._pool.on_free(self)
            else:
                self.hang_up()
            self._pool.on_response(exchange, status, body)

    def connection_lost(self, exc: Exception | None) -> None:
        """Without a length, this is how a body ends."""
        exchange, self.exchange = self.exchange, None
        self._pool.on_closed(self)
        if exchange:
            body = b"".join(self._chunks)
            whole = self._status >= 300 or body.rstrip().endswith(b"}")
            self._pool.on_response(exchange, self._status if whole else 0, body)

    def _digest(self, exchange: Exchange, size: int) -> bytes:
        """Pass on the events that have come. Returns any other body once it is complete."""
        if not (chunks := self._chunks):
            return b""
        if self._events is None:
            start = chunks[0].lstrip() or b"".join(chunks).lstrip()
            if self._status >= 300 or start[:1] in b"{[<":
                self._size += size
                if self._size > MAX_MESSAGE_BYTES:
                    raise MessageTooLarge(chunks[0])
                if not self._complete:
                    return b""
                body = b"".join(chunks)
                chunks.clear()
                return body
            self._events = SseParser()
        events = self._events.feed(b"".join(chunks))
        chunks.clear()
        for data, name, event_id, retry_ms in events:
            exchange.last_event = event_id or exchange.last_event
            exchange.retry_ms = exchange.retry_ms if retry_ms is None else retry_ms
            if data and name == "message":
                self._pool.on_event(self, exchange, data)
        return b""
