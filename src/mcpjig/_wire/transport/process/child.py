"""A server's process: starting it, reading its output and ending it."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from mcpjig._core.errors import TransportError
from mcpjig._core.transcript.events import Exit, StdinClosed
from mcpjig._core.transcript.formatting import exit_phrase
from mcpjig._core.transcript.recorder import Recorder
from mcpjig._wire.transport.process.clean_state import CleanState
from mcpjig._wire.transport.process.command_line import UnpassableWord, spawnable
from mcpjig._wire.transport.process.cpu_usage import late_reader_of
from mcpjig._wire.transport.process.read_size import limit_read_size
from mcpjig._wire.transport.process.server_clock import Deadline, ServerClock
from mcpjig._wire.transport.process.tree import MARKER, ProcessTree, new_marker
from mcpjig._wire.transport.targets import (
    Launched,
    Stdio,
    environment_of,
    has_clean_state,
    words_of,
)
from mcpjig._wire.transport.upstream_hook import ProcessLink

# Enough for most shutdowns. No verdict rests on it: see `ExitLimit`.
EOF_GRACE = 3.0
# Time enough to flush, or to close connections that answer slowly.
EXIT_LIMIT = 10.0
# For a server that is already known not to exit.
_REPEAT_GRACE = 0.5
TERMINATE_GRACE = 1.0
# The time between the end of a process and the end of its output, in either order.
SETTLE_GRACE = 1.0
# How much may be buffered for a server's stdin before `writable` is cleared.
_INPUT_BUFFER_BYTES = 16 * 1024 * 1024


@dataclass
class ExitLimit:
    """The longer wait for an exit that a verdict needs.

    All processes of a server share the limit, so a server that never exits is waited for only once.
    """

    seconds: float
    was_exceeded: bool = False


class Process(asyncio.SubprocessProtocol):
    """`on_end` is called when no more output will come, with the cause as an unended sentence."""

    def __init__(
        self,
        recorder: Recorder,
        *,
        on_stdout: Callable[[bytes], None],
        on_end: Callable[[str], None],
    ) -> None:
        self.eof_grace = EOF_GRACE
        self.exit_limit: ExitLimit | None = None
        # Until the server is forked, the fork server, which is our child, does the work.
        self.clock = ServerClock(lambda: [self.pid if self._child else os.getpid()])
        self.writable = asyncio.Event()
        self.writable.set()
        self._recorder = recorder
        self._on_stdout = on_stdout
        self._on_end = on_end
        self._loop = asyncio.get_running_loop()
        self._child: asyncio.SubprocessTransport | None = None
        self._state: CleanState | None = None
        self._link: ProcessLink | None = None
        self._marker = new_marker()
        self._open_pipes = {1, 2}
        self._end_timers: list[Deadline] = []
        self._exit = Exit(0, "own")
        self._exited: asyncio.Future[None] = self._loop.create_future()
        self._ended: asyncio.Future[None] = self._loop.create_future()

    async def start(self, target: Stdio) -> None:
        self._recorder.process_began = self._recorder.count
        self._tree = ProcessTree(self._marker)
        try:
            if has_clean_state(target):
                self._state = CleanState(target)
                await asyncio.to_thread(self._state.prepare)
            await self._spawn(self._state.target if self._state else target)
        except BaseException:
            self._tree.kill()
            self._release()
            raise

    def _release(self) -> None:
        if self._link:
            self._link.close()
        if self._state:
            self._state.close()

    async def _spawn(self, target: Stdio) -> None:
        environment = environment_of(target) | {MARKER: self._marker}
        if target._upstream:
            self._link = target._upstream.link(self._recorder)
            environment = self._link.environment(environment)
        if isinstance(target, Launched) and await target.launch(self, target, environment):
            return
        before_exec = self._link and self._link.before_exec
        options: dict[str, Any] = ProcessTree.spawn_options | {"preexec_fn": before_exec}
        try:
            words, environment = spawnable(words_of(target), environment, target.cwd)
            spawning = self._loop.subprocess_exec(
                lambda: self, *words, env=environment, cwd=target.cwd, **options
            )
            await _await_spawn(asyncio.create_task(spawning))
        except (OSError, ValueError) as error:
            why = _why_not_started(target, error)
            raise TransportError(self._recorder.redactor.text(why)) from None

    @property
    def pid(self) -> int:
        assert self._child
        return self._child.get_pid()

    @property
    def tmp(self) -> Path | None:
        return self._state.folder if self._state else None

    def write(self, data: bytes) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(data)

    def end_input(self) -> None:
        self._stdin.close()

    def pause_stdout(self) -> None:
        # What an ended process left in the pipe must be read before `on_end` is called.
        if not self._exited.done() and (stdout := self._stdout()):
            stdout.pause_reading()

    def resume_stdout(self) -> None:
        if stdout := self._stdout():
            stdout.resume_reading()

    def _stdout(self) -> asyncio.ReadTransport | None:
        pipe = self._child.get_pipe_transport(1) if self._child else None
        return cast(asyncio.ReadTransport, pipe) if pipe and not pipe.is_closing() else None

    def has_unread_input(self) -> bool:
        """False if the system cannot tell."""
        if sys.platform == "win32":
            return False
        import fcntl
        import termios

        if pipe := self._stdin.get_extra_info("pipe"):
            with contextlib.suppress(OSError, ValueError):
                return any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))
        return False

    def stdin_holder(self, since: int) -> str:
        """The name of a descendant, started at that tick or later, that inherited stdin."""
        pipe = self._stdin.get_extra_info("pipe")
        is_open = pipe and not self._stdin.is_closing()
        return late_reader_of(pipe.fileno(), self.pid, since) if is_open else ""

    async def stop(self, *, by_eof: bool = True) -> None:
        """Close stdin, then signal, then kill. Each step waits for the process to exit."""
        if self._child is None:
            return
        try:
            if self._link:
                self._link.look()
            if by_eof and not self._exited.done():
                await self._close_stdin()
            if not self._exited.done():
                self._exit.cause = "forced"
                self._tree.terminate()
                await self.clock.wait([self._exited], TERMINATE_GRACE)
        finally:
            self._tree.kill()
            try:
                await self.clock.wait([self._ended], 2 * SETTLE_GRACE)
            finally:
                self._child.close()
                self._release()

    async def _close_stdin(self) -> None:
        self._recorder.add(StdinClosed(self.has_unread_input()))
        self._exit.cause = "asked"
        self._stdin.close()
        limit = self.exit_limit
        if limit is None or limit.was_exceeded:
            await self.clock.wait([self._exited], _REPEAT_GRACE if limit else self.eof_grace)
            return
        deadline = await self.clock.wait([self._exited], limit.seconds)
        if not (self._exited.done() or deadline.overloaded):
            limit.was_exceeded, self._exit.overstayed = True, limit.seconds

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._child = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport, self._child.get_pipe_transport(0))
        if not self._stdin.is_closing():  # uvloop refuses the pipe of a process that has ended.
            self._stdin.set_write_buffer_limits(_INPUT_BUFFER_BYTES)
        limit_read_size(self._stdout())
        # uvloop passes on what it has already read in its next turn, and nothing may overtake that.
        self._loop.call_soon(self._read_promptly, self._child)
        self._tree.adopt(self._child.get_pid())
        if self._link:
            self._link.watch(self._child.get_pid())

    def _read_promptly(self, child: asyncio.SubprocessTransport) -> None:
        for fd in (1, 2):
            if (pipe := child.get_pipe_transport(fd)) and not pipe.is_closing():
                pipe.set_protocol(_PromptReader(self, fd, pipe.get_protocol()))

    def pause_writing(self) -> None:
        self.writable.clear()

    def resume_writing(self) -> None:
        self.writable.set()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1:
            self._on_stdout(data)
        else:
            self._recorder.add_stderr(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._open_pipes.discard(fd)
        if fd == 0:
            self.resume_writing()
        if not self._open_pipes and self._exited.done():
            self._end()
        elif fd == 1 and self._exit.cause == "own":
            self._end_timers.append(self.clock.call_later(SETTLE_GRACE, self._on_stdout_closed))

    def process_exited(self) -> None:
        self._exited.set_result(None)
        self.resume_writing()
        self.resume_stdout()
        # Descendants that live on would hold the pipes open.
        self._tree.kill()
        if self._open_pipes:
            self._end_timers.append(self.clock.call_later(SETTLE_GRACE, self._end))
        else:
            self._end()

    def _on_stdout_closed(self) -> None:
        if not self._exited.done():
            self._on_end("The server closed its stdout")

    def _end(self) -> None:
        if not self._ended.done():
            assert self._child
            self._ended.set_result(None)
            for deadline in self._end_timers:
                deadline.cancel()
            self._exit.code = self._child.get_returncode() or 0
            self._on_end(f"The server {exit_phrase(self._exit.code)}")
            self._recorder.add(self._exit)


class _PromptReader(asyncio.Protocol):
    """Passes a child's output on at once. asyncio's own reader takes another turn of the loop."""

    def __init__(self, process: Process, fd: int, replaced: asyncio.BaseProtocol) -> None:
        self._process, self._fd, self._replaced = process, fd, replaced

    def data_received(self, data: bytes) -> None:
        self._process.pipe_data_received(self._fd, data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._replaced.connection_lost(exc)


async def _await_spawn(spawning: asyncio.Task[Any]) -> None:
    """On cancellation, keep cancelling the task until it has ended.

    A loop that shuts down also cancels the opening of the pipes, and asyncio then waits for ever.
    """
    try:
        await asyncio.shield(spawning)
    finally:
        while spawning.cancel():
            with contextlib.suppress(asyncio.CancelledError):  # The first one is still raised.
                await asyncio.wait([spawning], timeout=SETTLE_GRACE)


def _why_not_started(target: Stdio, error: Exception) -> str:
    program = words_of(target)[0]
    if target.cwd is not None and not Path(target.cwd).is_dir():
        why = f"there is no folder {os.fspath(target.cwd)} to run it in"
    elif isinstance(error, FileNotFoundError) and Path(target.cwd or "", program).is_file():
        why = "it is not on PATH, or the interpreter in its first line is missing"
    elif isinstance(error, FileNotFoundError) and " " in program:
        why = "there is no such command. Give the program and each argument as separate words"
    elif isinstance(error, FileNotFoundError):
        why = "there is no such command. Check its spelling and PATH"
    elif isinstance(error, UnpassableWord):
        why = str(error)
    else:
        why = f"{getattr(error, 'strerror', error)}. A script needs its interpreter in front of it"
    return f"Cannot start {program!r}: {why}."
