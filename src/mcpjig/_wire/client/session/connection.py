"""JSON-RPC over a transport: pairing replies with what was sent, deadlines and failures."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Protocol

from mcpjig._core.errors import Error, ProtocolError, RequestTimeout, TransportError
from mcpjig._core.protocol import jsonrpc, strict_json
from mcpjig._core.protocol.jsonrpc import Id, Object, dig, is_id, kind_of, parts_of
from mcpjig._core.protocol.quoting import brief
from mcpjig._core.transcript import inherited_stdin
from mcpjig._core.transcript.events import GaveUp, Message
from mcpjig._core.transcript.formatting import quoted
from mcpjig._core.transcript.recorder import Recorder
from mcpjig._core.transcript.stderr_excerpt import TAIL_LINES
from mcpjig._wire.client.session.invalid_output import UNMATCHED_ID, InvalidOutput
from mcpjig._wire.transport.interface import Headers, Outgoing, Receiver, Reply, Transport
from mcpjig._wire.transport.process.server_clock import Deadline, Overloaded, too_busy
from mcpjig._wire.transport.stdio import StdioTransport
from mcpjig._wire.transport.targets import Http, InMemory, Stdio, Target

# Output that looks like a broken reply may be a debug print of one, with the real one to follow.
INVALID_OUTPUT_GRACE = 0.5
# How many abandoned requests are remembered, so that a late answer is recognised.
_MAX_ABANDONED = 1000

_LOG_METHODS = ("notifications/message", "notifications/progress")

Connect = Callable[[Recorder, Receiver], Transport]


class MessageListener(Protocol):
    def on_request(self, request: Object) -> None: ...

    def on_notification(self, notification: Object) -> None: ...

    def on_abandoned(self, outgoing: Outgoing) -> None: ...


@dataclass(frozen=True, eq=False)
class _Abandoned:
    """What is kept of an abandoned request. Its message is dropped, since it may be large."""

    ids: tuple[Id, ...]
    invalid: bool
    late: asyncio.Future[Object]


class Connection:
    def __init__(self, connect: Connect, recorder: Recorder, listener: MessageListener) -> None:
        self.failure: Error | None = None
        """Why nothing more can be sent."""
        self.timed_out: set[str] = set()
        """The methods of the requests that timed out."""
        self._recorder = recorder
        self._listener = listener
        self._loop = asyncio.get_running_loop()
        self.lost: asyncio.Future[None] = self._loop.create_future()
        self._waiting: dict[Outgoing, None] = {}
        self._by_id: dict[Id, Outgoing] = {}
        self._abandoned: deque[_Abandoned] = deque(maxlen=_MAX_ABANDONED)
        self._notified_since_reply = False
        self._invalid_output = InvalidOutput(recorder.redactor)
        self._review_timer: Deadline | None = None
        self.transport = connect(recorder, self)

    def send(
        self, message: Any, *, timeout: float | None, headers: Headers, invalid: bool = False
    ) -> Outgoing:
        """Send a JSON value, or bytes as they are."""
        if isinstance(message, bytes):
            raw, message = message, strict_json.decode(message).value
        else:
            raw = strict_json.encode(message)
        ids = _ids_to_await(message, invalid=invalid)
        settled = self._loop.create_future()
        outgoing = Outgoing(message, raw, headers, ids, invalid, Reply(), settled)
        if self.failure:
            self._settle(outgoing, self._explained(self.failure, outgoing))
            return outgoing
        event = self._recorder.add(Message("client", raw, invalid=invalid), len(raw))
        outgoing.reply.sent = event.number
        self._waiting[outgoing] = None
        for request_id in ids:
            self._by_id[request_id] = outgoing
        self._notified_since_reply |= not ids
        self.transport.send(outgoing)
        if timeout is not None and not settled.done():
            self._set_deadline(outgoing, timeout, timeout)
        return outgoing

    async def wait(self, outgoing: Outgoing) -> Reply:
        try:
            await outgoing.settled
        except asyncio.CancelledError:
            self.abandon(outgoing)
            raise
        if outgoing.failure:
            raise outgoing.failure
        return outgoing.reply

    def abandon(
        self,
        outgoing: Outgoing,
        why: Literal["timeout", "cancelled", "unreadable"] = "cancelled",
        failure: BaseException | None = None,
        *,
        keep_reading: bool = False,
    ) -> None:
        """Stop waiting for a reply, if it has not come. A late one goes to `outgoing.late`."""
        if outgoing in self._waiting:
            self._recorder.add(GaveUp(outgoing.reply.sent, why))
            self._settle(outgoing, failure)
            self._abandoned.append(_Abandoned(outgoing.ids, outgoing.invalid, outgoing.late))
            if why == "timeout":
                self.timed_out.add(str(dig(outgoing.message, "method")))
            self._listener.on_abandoned(outgoing)
            if not keep_reading:
                self.transport.abort(outgoing)

    def interrupt(self, failure: BaseException) -> bool:
        """Fail every pending request that has a deadline. False if there is none."""
        requests = [outgoing for outgoing in self._waiting if outgoing.deadline and outgoing.ids]
        for outgoing in requests:
            self.abandon(outgoing, failure=failure)
        return bool(requests)

    async def close(self) -> None:
        self.failure = self.failure or TransportError("The client was closed.")
        for outgoing in list(self._waiting):
            if outgoing.expects_reply:
                self.abandon(outgoing, failure=self._explained(self.failure, outgoing))
        if self._review_timer:
            self._review_timer.cancel()
        try:
            await self.transport.close()
        finally:
            self.lose(self.failure)

    def describe(self, problem: str, outgoing: Outgoing | None = None) -> str:
        """A problem, with all that might explain it and without secrets."""
        redactor = self._recorder.redactor
        lines = [problem]
        if outgoing:
            lines.append(f"  while waiting for: {outgoing}")
        # What a server printed earlier may say why it is gone, but not why one request is late.
        after = outgoing.reply.sent if outgoing and not self.failure else 0
        lines += self._invalid_output.summary(after=after)
        if unfinished := self.transport.unfinished():
            lines.append(f"  it sent this, but no newline: {quoted(unfinished, redactor)}")
        if outgoing and not self.failure and (child := self.transport.stdin_holder()):
            lines.append(f"  {inherited_stdin.evidence(child)}")
        lines += self._recorder.stderr_tail(None if self.failure else TAIL_LINES)
        return redactor.text("\n".join(lines))

    # What the transport calls

    def receive(
        self, raw: bytes, *, stream: int = 0, origin: Outgoing | None = None, flaw: str = ""
    ) -> None:
        value, flaws = strict_json.decode(raw)
        is_log = type(value) is dict and value.get("method") in _LOG_METHODS
        number = self._recorder.add(Message("server", raw, stream, is_log=is_log), len(raw)).number
        if flaws:
            # A repeated key is poor JSON, but every client reads it.
            flaw = next((found.detail for found in flaws if found.kind != "duplicate"), flaw)
        for part in parts_of(value):
            kind = kind_of(part)
            if kind == "notification":
                self._listener.on_notification(part)
            elif kind == "request":
                self._listener.on_request(part)
            elif kind == "response":
                self._on_response(part, raw, number, origin, flaw)
            elif origin and origin in self._waiting and not origin.invalid:
                self._reject(origin, raw, flaw or "it is not a JSON-RPC message")
            elif raw.strip():
                self._invalid_output.add(number, raw, flaw or "it is not a JSON-RPC message")
                self._schedule_review()

    def finish(self, outgoing: Outgoing, failure: Error | None = None) -> None:
        if outgoing in self._waiting:
            self._settle(outgoing, failure and self._explained(failure, outgoing))

    def lose(self, failure: Error) -> None:
        self.failure = self.failure or failure
        if not self.lost.done():
            self.lost.set_result(None)
        for outgoing in list(self._waiting):
            self.finish(outgoing, self.failure)

    # Pairing

    def _on_response(
        self, response: Object, raw: bytes, number: int, origin: Outgoing | None, flaw: str
    ) -> None:
        given = response.get("id")
        outgoing = self._by_id.get(given) if is_id(given) else None
        if outgoing is None:
            if abandoned := self._abandoned_request(given, origin):
                self._abandoned.remove(abandoned)
                abandoned.late.set_result(response)
                return
            outgoing = self._likeliest_request(response, origin)
            if outgoing is None:
                self._invalid_output.add(number, raw, UNMATCHED_ID)
                return
            refused = "error" in response and (given is None or (outgoing.reply.status or 0) >= 400)
            if outgoing.ids and not refused:
                flaw = flaw or f"its id is {brief(given)}, not {brief(outgoing.ids[0])}"
        self._notified_since_reply = False
        reply = outgoing.reply
        reply.message, reply.raw = response, raw
        reply.flaw = flaw or jsonrpc.response_flaw(response) or ""
        self._settle(outgoing, None)

    def _abandoned_request(self, given: object, origin: Outgoing | None) -> _Abandoned | None:
        """The request that a response answers, if we have stopped waiting for it."""
        newest_first = reversed(self._abandoned)
        if origin:
            return next((sent for sent in newest_first if sent.late is origin.late), None)
        if given is not None:
            return next((sent for sent in newest_first if given in sent.ids), None)
        if any(outgoing.invalid for outgoing in self._waiting):
            return None
        return next((sent for sent in newest_first if sent.invalid), None)

    def _likeliest_request(self, response: Object, origin: Outgoing | None) -> Outgoing | None:
        """The pending request that a response with a wrong or missing id evidently answers."""
        if origin:
            return origin if origin in self._waiting else None
        for candidate in jsonrpc.lookalike_ids(response.get("id")):
            if candidate in self._by_id:
                return self._by_id[candidate]
        if response.get("id") is not None:
            return None
        if invalid := [outgoing for outgoing in self._waiting if outgoing.invalid]:
            return invalid[-1]
        # Some servers wrongly answer notifications, and those answers have no id either.
        if len(self._waiting) == 1 and not self._notified_since_reply:
            return next(iter(self._waiting))
        return None

    def _settle(self, outgoing: Outgoing, failure: BaseException | None) -> None:
        self._waiting.pop(outgoing, None)
        for request_id in outgoing.ids:
            if self._by_id.get(request_id) is outgoing:
                del self._by_id[request_id]
        if outgoing.deadline:
            outgoing.deadline.cancel()
        outgoing.failure = failure
        if not outgoing.settled.done():
            outgoing.settled.set_result(None)

    # Failures

    def _explained(self, failure: Error, outgoing: Outgoing) -> Error:
        kind = ProtocolError if isinstance(failure, ProtocolError) else TransportError
        explained = kind(self.describe(str(failure), outgoing))
        explained.__cause__ = failure.__cause__
        return explained

    def _set_deadline(self, outgoing: Outgoing, seconds: float, timeout: float) -> None:
        clock = self.transport.clock
        outgoing.deadline = clock.call_later(seconds, self._expire, outgoing, timeout)

    def _expire(self, outgoing: Outgoing, timeout: float) -> None:
        if extra := outgoing.extra_time(timeout):
            self._set_deadline(outgoing, extra, timeout)
        elif outgoing.deadline and outgoing.deadline.overloaded:
            self.abandon(outgoing, failure=Overloaded(self.describe(too_busy(timeout), outgoing)))
        else:
            problem = f"The server did not answer within {timeout:g} s."
            self.abandon(outgoing, "timeout", RequestTimeout(self.describe(problem, outgoing)))

    def _reject(self, outgoing: Outgoing, raw: bytes, flaw: str) -> None:
        failure = malformed(str(outgoing), flaw, raw, self._recorder)
        self.abandon(outgoing, "unreadable", failure)

    def _schedule_review(self) -> None:
        if not self._review_timer and not self.failure:
            review = partial(self._review_invalid_output, self._invalid_output.latest)
            self._review_timer = self.transport.clock.call_later(INVALID_OUTPUT_GRACE, review)

    def _review_invalid_output(self, until: int) -> None:
        """Fail the requests whose replies came, but broken, rather than let them time out."""
        self._review_timer = None
        for outgoing in [waiting for waiting in self._waiting if waiting.ids]:
            request_id, after = outgoing.ids[0], outgoing.reply.sent
            if broken := self._invalid_output.broken_reply(request_id, after=after, until=until):
                self._reject(outgoing, *broken)
        if self._invalid_output.latest > until:  # Later lines get their own grace.
            self._schedule_review()


def malformed(asked: str, flaw: str, raw: bytes, recorder: Recorder) -> ProtocolError:
    return ProtocolError(
        recorder.redactor.text(f"The reply to {asked} breaks the protocol: {flaw}.")
        + f"\n  the server sent: {quoted(raw, recorder.redactor, 400)}"
    )


def _ids_to_await(message: Any, *, invalid: bool) -> tuple[Id, ...]:
    if type(message) is list:
        return tuple(found for part in message for found in _ids_to_await(part, invalid=invalid))
    if type(message) is dict and is_id(message.get("id")) and (invalid or "method" in message):
        return (message["id"],)
    return ()


def connector(target: Target, *, legacy_sse: bool = False) -> Connect:
    """aiohttp and the user's SDK are slow to import, so each is imported only when needed."""
    if isinstance(target, Stdio):
        return partial(StdioTransport, target)
    if isinstance(target, InMemory):
        from mcpjig._wire.transport.memory import MemoryTransport

        return target.connect or partial(MemoryTransport, target)
    assert isinstance(target, Http)
    from mcpjig._wire.transport.http.legacy_sse import LegacySseTransport
    from mcpjig._wire.transport.http.streamable import StreamableTransport

    return partial(LegacySseTransport if legacy_sse else StreamableTransport, target)
