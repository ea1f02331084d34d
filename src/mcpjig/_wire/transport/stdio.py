"""One message a line, on a child's stdin and stdout."""

import asyncio
from pathlib import Path

from mcpjig._core.errors import ProtocolError, TransportError
from mcpjig._core.protocol.framing import LineSplitter, MessageTooLarge
from mcpjig._core.protocol.jsonrpc import dig, kind_of
from mcpjig._core.protocol.limits import MAX_MESSAGE_BYTES
from mcpjig._core.transcript.recorder import Recorder
from mcpjig._wire.transport.interface import Outgoing, Receiver, Transport
from mcpjig._wire.transport.process.child import Process
from mcpjig._wire.transport.process.cpu_usage import ticks_since_boot
from mcpjig._wire.transport.targets import Stdio


class StdioTransport(Transport):
    def __init__(self, target: Stdio, recorder: Recorder, receiver: Receiver) -> None:
        super().__init__(recorder, receiver)
        self._target = target
        self._lines = LineSplitter()
        self._overflowed = False
        self._unread_answer_bytes = 0
        self._first_call_at: int | None = None
        self.process = Process(recorder, on_stdout=self._read, on_end=self._end)
        self.clock = self.process.clock

    async def open(self) -> None:
        self._recorder.transport = "stdio"
        await self.process.start(self._target)

    def send(self, outgoing: Outgoing) -> None:
        if self._first_call_at is None and dig(outgoing.message, "method") == "tools/call":
            self._first_call_at = ticks_since_boot()
        self.process.write(outgoing.raw + b"\n")
        if not outgoing.expects_reply:
            self._receiver.finish(outgoing)
        if self.process.writable.is_set():
            self._unread_answer_bytes = 0
        elif kind_of(outgoing.message) == "response":
            self._count_unread_answer(len(outgoing.raw))

    def _count_unread_answer(self, size: int) -> None:
        """Fail at a limit. Backpressure in its place would block a server that is only slow."""
        self._unread_answer_bytes += size
        if self._unread_answer_bytes > MAX_MESSAGE_BYTES:
            self._overflowed = True
            limit = MAX_MESSAGE_BYTES // 2**20
            problem = f"The server sends requests, and has left {limit} MiB of our answers unread."
            self._receiver.lose(ProtocolError(problem))

    @property
    def tmp(self) -> Path | None:
        return self.process.tmp

    def has_unread_input(self) -> bool:
        return self.process.has_unread_input()

    def stdin_holder(self) -> str:
        return self.process.stdin_holder(self._first_call_at) if self._first_call_at else ""

    async def drain(self) -> None:
        await self.process.writable.wait()

    def pause_reading(self, stream: int, until: asyncio.Future[None]) -> None:
        super().pause_reading(stream, until)
        self.process.pause_stdout()

    def _resume_reading(self, stream: int) -> None:
        super()._resume_reading(stream)
        self.process.resume_stdout()

    def unfinished(self) -> bytes:
        return self._lines.unfinished

    async def close(self) -> None:
        await self.process.stop(by_eof=not self._overflowed)

    def _read(self, chunk: bytes) -> None:
        if self._overflowed:
            return
        try:
            lines = self._lines.feed(chunk)
        except MessageTooLarge as error:
            self._overflowed = True
            self._receiver.lose(error)
            return
        for line in lines:
            self._receiver.receive(line.removesuffix(b"\r"))

    def _end(self, how: str) -> None:
        if rest := self._lines.unfinished:
            self._lines = LineSplitter()
            self._receiver.receive(rest, flaw="its line was never ended")
        self._receiver.lose(TransportError(f"{how}."))
