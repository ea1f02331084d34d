"""The interface between a transport and the connection above it."""

import asyncio
import contextlib
import math
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Any, Protocol

from mcpjig._core.errors import Error
from mcpjig._core.protocol.jsonrpc import Id, Object, dig, object_at
from mcpjig._core.protocol.quoting import brief, excerpt
from mcpjig._core.transcript.recorder import Recorder
from mcpjig._wire.transport.process.server_clock import Deadline, ServerClock

# Extra HTTP headers of one message. None removes a header that would be sent.
Headers = Mapping[str, str | None]

_HTML_TITLE = re.compile(rb"<title[^>]*>\s*([^<]*?)\s*</title", re.IGNORECASE)


@dataclass(slots=True, eq=False)
class Reply:
    """Whatever came back for one message, without validation."""

    message: Object | None = None
    """The JSON-RPC response, if one came."""
    raw: bytes = b""
    """The bytes of that response, or the start of an HTTP body that held none."""
    status: int | None = None
    """The HTTP status."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """The HTTP headers, by name in any case."""
    flaw: str = ""
    """Why a strict client would not accept the response, as a clause."""
    sent: int = 0
    """The transcript number of the message that was sent."""
    sign_in_problem: str = ""
    """Why signing in did not get past an HTTP 401 or 403, in sentences."""

    @property
    def result(self) -> Object | None:
        """The result, or None if the reply is an error, is missing or holds no object."""
        message = self.message or {}
        result = message.get("result")
        has_failed = "error" in message and self.error
        return result if isinstance(result, dict) and not has_failed else None

    @property
    def error(self) -> Object:
        """The response's error object; empty if there is none."""
        return object_at(self.message, "error")

    def __str__(self) -> str:
        parts = []
        if self.status is not None:
            known = self.status in list(HTTPStatus)
            parts.append(f"HTTP {self.status} {HTTPStatus(self.status).phrase if known else ''}")
        if self.status in range(300, 400) and "Location" in self.headers:
            return f"{parts[0].strip()} to {excerpt(self.headers['Location'])}"
        if self.error:
            code, message = self.error.get("code"), self.error.get("message")
            parts.append(f"error {brief(code)} {brief(message)}")
        elif self.message is not None:
            parts.append(f"the result {brief(self.message.get('result'))}")
        elif "html" in self.headers.get("Content-Type", ""):
            title = _HTML_TITLE.search(self.raw)
            parts.append(f'an HTML page, "{excerpt(title[1] if title else self.raw, 120)}"')
        elif self.raw:
            parts.append(f"the body {excerpt(self.raw.strip(), 120)}")
        return " with ".join(part.strip() for part in parts) or "no reply"


@dataclass(slots=True, eq=False)
class Outgoing:
    """A message that is being sent, and the state of the wait for its reply."""

    message: Any
    raw: bytes
    headers: Headers
    ids: tuple[Id, ...]
    invalid: bool
    reply: Reply
    settled: asyncio.Future[None]
    failure: BaseException | None = None
    deadline: Deadline | None = None
    _late: asyncio.Future[Object] | None = None
    _clock_started: float = -math.inf

    @property
    def late(self) -> asyncio.Future[Object]:
        """Gets the response, if that comes after we have stopped waiting for it."""
        self._late = self._late or self.settled.get_loop().create_future()
        return self._late

    @contextlib.contextmanager
    def clock_stopped(self) -> Iterator[None]:
        """Suspend the timeout during a sign-in, which has its own deadlines, then restart it."""
        self._clock_started = math.inf
        try:
            yield
        finally:
            self._clock_started = time.monotonic()

    def extra_time(self, allowed: float) -> float:
        """How much longer to wait for the server, when `allowed` seconds have passed."""
        return max(0, min(allowed, self._clock_started + allowed - time.monotonic()))

    @property
    def expects_reply(self) -> bool:
        return bool(self.ids) or self.invalid

    def __str__(self) -> str:
        method = dig(self.message, "method")
        if not isinstance(method, str):
            return f"the message {excerpt(self.raw, 60)}"
        return label(method, self.message.get("params"))


def label(method: str, params: object) -> str:
    """A request in a few words, such as `tools/call "add"`."""
    name = dig(params, "name") or dig(params, "uri")
    return excerpt(method) + (f" {brief(name)}" if name else "")


class Receiver(Protocol):
    def receive(
        self, raw: bytes, *, stream: int = 0, origin: Outgoing | None = None, flaw: str = ""
    ) -> None:
        """Deliver a message. `origin` is the outgoing message whose HTTP response held it."""

    def finish(self, outgoing: Outgoing, failure: Error | None = None) -> None:
        """Nothing more will come for this message."""

    def lose(self, failure: Error) -> None:
        """The connection is lost, so nothing more will come at all."""


class Transport(ABC):
    cancels_by_hanging_up = False
    """Whether, in the stateless era, `abort` is what cancels a request."""
    may_be_stateless = True

    def __init__(self, recorder: Recorder, receiver: Receiver) -> None:
        self._recorder = recorder
        self._receiver = receiver
        self.clock = ServerClock()
        self._pauses: dict[int, asyncio.Future[None]] = {}

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    def send(self, outgoing: Outgoing) -> None:
        """Start sending. Failures go to the receiver."""

    @abstractmethod
    async def close(self) -> None: ...

    async def begin_session(self, headers: Mapping[str, str]) -> None:  # noqa: B027
        """Called after a handshake, with the headers that later requests must have."""

    def abort(self, outgoing: Outgoing) -> None:  # noqa: B027
        """Stop reading the reply to a message."""

    async def drain(self) -> None:  # noqa: B027
        """Wait while much of what was sent has yet to reach the server."""

    def pause_reading(self, stream: int, until: asyncio.Future[None]) -> None:
        """Apply backpressure to one stream. `stream` is the number that `receive` was given."""
        if stream not in self._pauses:
            self._pauses[stream] = until
            until.add_done_callback(lambda _: self._resume_reading(stream))

    def _resume_reading(self, stream: int) -> None:
        del self._pauses[stream]

    async def _wait_while_paused(self, stream: int = 0) -> None:
        if until := self._pauses.get(stream):
            await asyncio.wait([until])

    @property
    def tmp(self) -> Path | None:
        """The `{tmp}` of a server that this transport has started."""
        return None

    def has_unread_input(self) -> bool:
        """Whether the server is known not to have read all that was sent."""
        return False

    def stdin_holder(self) -> str:
        """The name of a process that a tool started and that shares the server's stdin, if any."""
        return ""

    def unfinished(self) -> bytes:
        """What the server has sent of a message that it has not ended."""
        return b""
