"""Starting Python servers by forking a parent that has the SDK loaded already.

Whenever a fork is not possible, the caller starts the process cold, so forking only saves time.
Windows and macOS always start cold, and never reach the POSIX calls whose types are ignored here.
"""

import asyncio
import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from mcpjig._wire.transport import targets
from mcpjig._wire.transport.process.read_size import limit_read_size
from mcpjig._wire.transport.process.tree import MARKER, SPAWN_OPTIONS, ProcessTree, new_marker
from mcpjig._wire.transport.python import fork_server, python_server
from mcpjig._wire.transport.targets import Hosted, Launched, Stdio, Target
from mcpjig._wire.transport.tmp_folder import mentions_tmp

# macOS aborts a forked child that uses a system framework, as HTTP clients do to find a proxy.
CAN_FORK = hasattr(os, "fork") and sys.platform != "darwin"
# Each parent holds an SDK in memory, so idle ones beyond these few are ended.
MAX_PARENTS = 4
_PYTHON = re.compile(r"python[\d.]*")
_PYTHON_SHEBANG = re.compile(rb"#!(/\S*/python[\d.]*)\n")


class ForkPool:
    """A parent process for each script, interpreter and set of early settings. Close after use."""

    def __init__(self) -> None:
        self._parents: dict[str, _ParentProcess] = {}
        self._lock = threading.Lock()

    def speed_up(self, target: Target) -> Target:
        """The same target, forked if it runs a Python script or module."""
        if isinstance(target, Hosted) and isinstance(run := self.speed_up(target.process), Stdio):
            return replace(target, process=run)
        if isinstance(target, Stdio) and CAN_FORK and _can_share_parent(target):
            members: Any = vars(target)
            return Launched(**(members | {"launch": self._launch}))
        return target

    def preload(self, target: Target) -> None:
        """Begin to load a server's SDK in a parent, which runs none of the user's code.

        The parent exits unless the target is a Python server that begins by importing the SDK.
        """
        if not (CAN_FORK and type(target) is Stdio and (words := _python_command(target))):
            return
        if target._upstream or targets.has_clean_state(target):
            return  # Its environment is known only when it starts.
        folder = Path(target.cwd or "").absolute()
        environment = targets.environment_of(target) | {MARKER: new_marker()}
        with contextlib.suppress(OSError, ValueError):
            entry = _entry(words, target, folder)
            self._parent_for(_program(words, target), environment, folder, entry)

    @property
    def has_parent(self) -> bool:
        return any(parent.is_running for parent in self._parents.values())

    def close(self) -> None:
        while self._parents:
            self._parents.popitem()[1].close()

    async def _launch(
        self, protocol: asyncio.SubprocessProtocol, target: Stdio, environment: dict[str, str]
    ) -> bool:
        folder = Path(target.cwd or "").absolute()
        if not (words := _python_command(target)):
            return False
        try:
            parent = self._parent_for(_program(words, target), environment, folder)
            _, *first_in_path = _entry(words, target, folder)
            await parent.fork(protocol, words[1:], environment, folder, first_in_path)
        except OSError:
            return False
        return True

    def _parent_for(
        self,
        program: list[str],
        environment: dict[str, str],
        folder: Path,
        entry: Sequence[str | Path] = (),
    ) -> "_ParentProcess":
        settings = fork_server.early_settings(environment, folder)
        key = json.dumps([program, settings], sort_keys=True)
        with self._lock:
            parent = self._parents.pop(key, None)
            idle = [key for key, other in self._parents.items() if not other.children]
            if not parent and idle and len(self._parents) >= MAX_PARENTS:
                self._parents.pop(idle[0]).close()
            self._parents[key] = parent or _ParentProcess(program[0], environment, folder, entry)
            return self._parents[key]


def _program(words: list[str], target: Stdio) -> list[str]:
    """The words that decide what is imported. The rest are the server's own arguments."""
    return words[: 3 if words[1] == "-m" or targets.python_reference(target) else 2]


def _entry(words: list[str], target: Stdio, folder: Path) -> list[str | Path]:
    """The script or module that runs first, then the folders that come first in `sys.path`."""
    if words[1] == "-m":
        return [f"{words[2]}.__main__", folder]
    if not (reference := targets.python_reference(target)):
        return [script := folder / words[1], script.resolve().parent]
    source, _ = python_server.split(reference)
    if not source.endswith(".py"):
        return [source, folder]
    root, module = python_server.as_module(path := (folder / source).resolve())
    return [path if root == path.parent else module, root, folder]


def _can_share_parent(target: Stdio) -> bool:
    """No two starts share an early setting that has `{tmp}` in it."""
    given = {name: os.fspath(value) for name, value in target.env.items()}
    early = fork_server.early_settings(given, Path(target.cwd or ""))
    return bool(_python_command(target)) and not mentions_tmp(early)


def _python_command(target: Stdio) -> list[str]:
    """A command as `python SCRIPT ...` or `python -m MODULE ...`. Empty if it is neither."""
    program, *arguments = words = targets.words_of(target)
    folder = Path(target.cwd or "")
    if _PYTHON.fullmatch(Path(program).name):
        is_module = arguments[:1] == ["-m"] and arguments[1:]
        is_script = arguments and arguments[0].endswith(".py") and (folder / arguments[0]).is_file()
        return words if is_module or is_script else []
    # The commands that a Python package installs are scripts that name their interpreter.
    path = targets.environment_of(target).get("PATH")
    script = shutil.which(folder.absolute() / program if os.sep in program else program, path=path)
    with contextlib.suppress(OSError), Path(script or os.devnull).open("rb") as file:
        if shebang := _PYTHON_SHEBANG.fullmatch(file.readline(512)):
            return [os.fsdecode(shebang[1]), str(script), *arguments]
    return []


class _ParentProcess:
    def __init__(
        self, python: str, environment: dict[str, str], folder: Path, entry: Sequence[str | Path]
    ) -> None:
        self.children: set[_Child] = set()
        marker = new_marker()
        self._environment = environment | {MARKER: marker}
        control, theirs = socket.socketpair()
        with theirs, contextlib.ExitStack() as on_failure:
            self._control = on_failure.enter_context(control)
            # Pipes, because Python's streams remember what kind of file they started on.
            self._process = subprocess.Popen(
                [python, fork_server.__file__, str(theirs.fileno()), MARKER, *entry],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=self._environment,
                cwd=folder,
                **SPAWN_OPTIONS,
            )
            on_failure.pop_all()
        self._tree = ProcessTree(marker)
        self._tree.adopt(self._process.pid)
        self._printed = {1: b"", 2: b""}

    @property
    def is_running(self) -> bool:
        """`poll` would reap it, and so free its id for another process before we kill its tree."""
        options = os.WEXITED | os.WNOHANG | os.WNOWAIT  # type: ignore[attr-defined, unused-ignore]
        return not os.waitid(os.P_PID, self._process.pid, options)  # type: ignore[attr-defined, unused-ignore]

    async def fork(
        self,
        protocol: asyncio.SubprocessProtocol,
        arguments: list[str],
        environment: dict[str, str],
        folder: Path,
        first_in_path: Sequence[str | Path],
    ) -> None:
        request = {
            "arguments": arguments,
            "env": environment,
            "unset": list(self._environment.keys() - environment.keys()),
            "cwd": str(folder),
            "folders": list(map(str, first_in_path)),
        }
        child = _Child(protocol, self.children)
        try:
            await child.start(self._control, request)
            # What the imports printed is part of what a cold start would have printed.
            for fd, pipe in ((1, self._process.stdout), (2, self._process.stderr)):
                assert pipe
                os.set_blocking(pipe.fileno(), False)  # type: ignore[attr-defined, unused-ignore]
                self._printed[fd] += pipe.read() or b""
            await child.connect(self._printed)
        except BaseException:
            child.close()
            raise

    def close(self) -> None:
        with self._process, self._control:
            self._tree.kill()


class _Child(asyncio.SubprocessTransport):
    """A forked process, as asyncio presents one that it started."""

    def __init__(self, protocol: asyncio.SubprocessProtocol, siblings: set["_Child"]) -> None:
        super().__init__()
        self._protocol = protocol
        self._siblings = siblings
        self._loop = asyncio.get_running_loop()
        self._resources = contextlib.ExitStack()
        self._pipes: dict[int, IO[bytes]] = {}
        self._transports: dict[int, asyncio.BaseTransport] = {}
        self._received = b""
        self._returncode: int | None = None
        siblings.add(self)

    async def start(self, control: socket.socket, request: dict[str, Any]) -> None:
        with contextlib.ExitStack() as sent:
            theirs = []
            for fd in range(3):
                read, write = os.pipe()
                ours, other, mode = (read, write, "rb") if fd else (write, read, "wb")
                sent.callback(os.close, other)
                self._pipes[fd] = self._resources.enter_context(os.fdopen(ours, mode, 0))
                theirs.append(other)
            channel, their_channel = socket.socketpair()
            self._channel = self._resources.enter_context(channel)
            theirs.append(sent.enter_context(their_channel).fileno())
            socket.send_fds(control, [b"!"], theirs)  # type: ignore[attr-defined, unused-ignore]
        self._channel.setblocking(False)
        await self._loop.sock_sendall(self._channel, json.dumps(request).encode() + b"\n")
        self._pid = await self._next_number(b"pid")

    async def connect(self, printed: dict[int, bytes]) -> None:
        writer = partial(_Pipe, self._protocol, 0)
        self._stdin, _ = await self._loop.connect_write_pipe(writer, self._pipes[0])
        self._transports[0] = self._stdin
        self._resources.callback(self._drop_stdin)
        self._protocol.connection_made(self)
        with contextlib.suppress(OSError):  # If it has died, `_await_exit` says so.
            self._channel.send(b"\n")
        for fd in (1, 2):
            if printed[fd]:
                self._protocol.pipe_data_received(fd, printed[fd])
            reader = partial(_Pipe, self._protocol, fd)
            transport, _ = await self._loop.connect_read_pipe(reader, self._pipes[fd])
            limit_read_size(transport)
            self._transports[fd] = transport
            self._resources.callback(transport.close)
        self._resources.callback(asyncio.create_task(self._await_exit()).cancel)

    def get_pid(self) -> int:
        return self._pid

    def get_returncode(self) -> int | None:
        return self._returncode

    def get_pipe_transport(self, fd: int) -> asyncio.BaseTransport | None:
        return self._transports.get(fd)

    def close(self) -> None:
        self._siblings.discard(self)
        self._resources.close()

    def _drop_stdin(self) -> None:
        if not self._stdin.is_closing() or self._stdin.get_write_buffer_size():
            self._stdin.abort()

    async def _await_exit(self) -> None:
        try:
            self._returncode = await self._next_number(b"exit")
        except OSError:
            # Its parent is gone, so nobody can report its end. The protocol now kills it.
            self._returncode = -signal.SIGKILL  # type: ignore[attr-defined, unused-ignore]
        self._protocol.process_exited()

    async def _next_number(self, label: bytes) -> int:
        while b"\n" not in self._received:
            if not (more := await self._loop.sock_recv(self._channel, 64)):
                raise ChildProcessError
            self._received += more
        line, self._received = self._received.split(b"\n", 1)
        if not line.startswith(label):
            raise ChildProcessError
        return int(line.removeprefix(label))


class _Pipe(asyncio.Protocol):
    def __init__(self, protocol: asyncio.SubprocessProtocol, fd: int) -> None:
        self._protocol, self._fd = protocol, fd

    def data_received(self, data: bytes) -> None:
        self._protocol.pipe_data_received(self._fd, data)

    def pause_writing(self) -> None:
        self._protocol.pause_writing()

    def resume_writing(self) -> None:
        self._protocol.resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self._protocol.pipe_connection_lost(self._fd, exc)
