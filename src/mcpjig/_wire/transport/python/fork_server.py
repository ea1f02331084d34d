"""A script: the parent that a Python server's processes are forked from.

`python fork_server.py CONTROL_FD MARKER_NAME [ENTRY FOLDER...]`. It imports nothing of mcpjig, so
that it runs in any interpreter, and nothing of the user's. Given a server's ENTRY, it starts with
that server's leading imports, or exits if there are none. Each child reports the modules of the SDK
that it had to import, and the parent imports those before it forks the next.

A request is one byte on the control socket with four descriptors: stdin, stdout, stderr and a
socket. On that socket, a line of JSON is answered with `pid N`. An empty line then lets the child
run, and `exit N` tells of its end.
"""

import sys

if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]  # This folder has modules named like the standard library's.

import builtins
import contextlib
import ctypes
import gc
import importlib
import importlib.machinery
import json
import os
import runpy
import select
import signal
import socket
import threading
import time
import types
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

# The first imports the second.
SDKS = ("fastmcp", "mcp")
# The SDKs, and what they import only once they serve.
SDK_PACKAGES = frozenset(
    {
        *(*SDKS, "mcp_types"),
        *("anyio", "asyncio", "beartype", "docket", "griffe", "httptools", "httpx", "httpx2"),
        *("jsonref", "jsonschema", "key_value", "opentelemetry", "pydantic", "pydantic_core"),
        *("pydantic_settings", "rich", "sse_starlette", "starlette", "uvicorn", "websockets"),
    }
)
_EARLY_PREFIXES = (
    *("PYTHON", "FASTMCP", "MCP_", "PYDANTIC", "OTEL_", "DOCKET_", "BEARTYPE", "COV", "SSL_"),
    *("LANG", "LC_", "LD_", "DYLD_", "XDG_", "PYENV_", "TERM", "TTY_"),
)
_EARLY_NAMES = ("HOME", "PATH", "TMPDIR", "COLUMNS", "NO_COLOR", "FORCE_COLOR")


def early_settings(environment: Mapping[str, str], folder: Path) -> dict[str, str]:
    """The settings that Python and the SDK read as they load, which a fork cannot change."""
    settings = {
        name: value
        for name, value in environment.items()
        if name.startswith(_EARLY_PREFIXES) or name in _EARLY_NAMES
    }
    with contextlib.suppress(OSError):
        settings[".env"] = (folder / ".env").read_text(encoding="latin-1")
    return settings | {".": str(folder)}


assert sys.platform != "win32" or not TYPE_CHECKING  # The rest runs only where there is a fork.


class _ImportReporter:
    """Tells the parent of each SDK import that would have gone the same way there."""

    def __init__(self, pipe: int, *, may_load_sdk: bool) -> None:
        self._pipe = pipe
        self._may_load_sdk = may_load_sdk
        self._pipe_identity = os.fstat(pipe)
        self._settings = early_settings(os.environ, Path.cwd())
        self._parent_sys_path = list(sys.path)
        self._matches_parent = True

    def find_spec(self, name: str, *_: object) -> None:
        if self._matches_parent and name.partition(".")[0] in SDK_PACKAGES:
            with contextlib.suppress(OSError):
                self._matches_parent = self._imports_as_parent(name)
                if self._matches_parent:
                    os.write(self._pipe, f"{name}\n".encode())

    def _imports_as_parent(self, name: str) -> bool:
        find = importlib.machinery.PathFinder.find_spec
        return (
            (self._may_load_sdk or name not in SDKS)
            and os.path.samestat(os.fstat(self._pipe), self._pipe_identity)
            and early_settings(os.environ, Path.cwd()) == self._settings
            and ("." in name or find(name) == find(name, self._parent_sys_path))
        )


class _Parent:
    def __init__(self, control: int) -> None:
        self._control = socket.socket(fileno=control)
        self._children: dict[int, socket.socket] = {}
        self._reported = b""
        self._report_reader, self.report_writer = os.pipe()
        self._wakeup_reader, self._wakeup_writer = os.pipe()
        for end in (self.report_writer, self._wakeup_writer):
            os.set_blocking(end, False)
        signal.set_wakeup_fd(self._wakeup_writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self) -> list[int]:
        """Returns only in a child, with the descriptors of its request."""
        control = self._control.fileno()
        while True:
            ready, _, _ = select.select([control, self._report_reader, self._wakeup_reader], [], [])
            if self._wakeup_reader in ready:
                os.read(self._wakeup_reader, 4096)
                self._reap()
            if self._report_reader in ready:
                self._reported += os.read(self._report_reader, 2**16)
            elif control in ready:
                request, descriptors, _, _ = socket.recv_fds(self._control, 1, 4)
                if not request:
                    os._exit(0)
                self._preload()
                if not (pid := os.fork()):
                    self._close_inherited()
                    return descriptors
                self._children[pid] = socket.socket(fileno=descriptors.pop())
                for descriptor in descriptors:
                    os.close(descriptor)

    def _preload(self) -> None:
        *names, self._reported = self._reported.split(b"\n")
        for name in names:
            with contextlib.suppress(ImportError):  # It was an optional import in the child too.
                importlib.import_module(name.decode())
        if threading.active_count() > 1:
            sys.exit("An import started a thread, which a fork would lose.")
        # Otherwise every child would walk these objects, and so copy their memory.
        gc.freeze()

    def _reap(self) -> None:
        for child in list(self._children):
            pid, status = os.waitpid(child, os.WNOHANG)
            if pid:
                with self._children.pop(pid) as channel, contextlib.suppress(OSError):
                    channel.sendall(b"exit %d\n" % os.waitstatus_to_exitcode(status))

    def _close_inherited(self) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for connection in (self._control, *self._children.values()):
            connection.close()
        for descriptor in (self._report_reader, self._wakeup_reader, self._wakeup_writer):
            os.close(descriptor)


def _become_server(descriptors: list[int], marker_name: str) -> list[str]:
    """Take on what a cold start would have given this process. Returns Python's arguments."""
    os.setsid()
    with socket.socket(fileno=descriptors.pop()) as channel, channel.makefile("rb") as lines:
        request: Any = json.loads(lines.readline())
        if _hides_loaded_module(request["folders"]):
            os._exit(1)
        for standard, descriptor in enumerate(descriptors):
            os.dup2(descriptor, standard)
            os.close(descriptor)
        _rewrite_marker(marker_name, request["env"][marker_name])
        for name in request["unset"]:
            os.environ.pop(name, None)
        os.environ.update(request["env"])
        time.tzset()
        os.chdir(request["cwd"])
        if preload := sys.modules.get("mcpjig_redirect"):  # The server has a stand-in upstream.
            preload.guard_fork()
        channel.sendall(b"pid %d\n" % os.getpid())
        if not lines.readline():  # The user's code may run only once the watchdog has our pid.
            os._exit(1)
    return list(request["arguments"])


def _hides_loaded_module(folders: list[str]) -> bool:
    """A cold start would import the server's own `secrets.py` in place of the one loaded here."""
    names = [name for name in sys.modules if "." not in name and name != "__main__"]
    specs = (importlib.machinery.PathFinder.find_spec(name, folders) for name in names)
    return any(
        spec.origin not in (None, getattr(sys.modules[spec.name], "__file__", None))
        for spec in filter(None, specs)
    )


def _exit_if_sdk_is_configured_first() -> None:
    """A library that the server imports before the SDK may change the settings it loaded with."""
    sdk = next(name for name in SDKS if name in sys.modules)
    settings, plain_import = early_settings(os.environ, Path.cwd()), builtins.__import__

    def checked_import(name: str, *arguments: Any, **options: Any) -> types.ModuleType:
        if name.partition(".")[0] == sdk:
            builtins.__import__ = plain_import
            if early_settings(os.environ, Path.cwd()) != settings:
                os._exit(1)
        return plain_import(name, *arguments, **options)

    builtins.__import__ = checked_import


def _rewrite_marker(name: str, marker: str) -> None:
    """Overwrite it in place, since /proc shows only a forked process's initial environment."""
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    if len(os.environ[name]) == len(marker):
        ctypes.memmove(getenv(name.encode()), marker.encode(), len(marker))


def _run(arguments: list[str]) -> None:
    """Do what `python SCRIPT ...` or `python -m MODULE ...` does."""
    as_module = arguments[0] == "-m"
    sys.orig_argv = [sys.executable, *arguments]
    sys.argv[:] = ["-m", *arguments[2:]] if as_module else arguments
    script = Path(arguments[0]).absolute()
    if not getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, str(Path.cwd() if as_module else script.resolve().parent))
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    try:
        if as_module:
            # What Python itself calls. `run_module` removes `__main__` once its last line has run.
            runpy._run_module_as_main(arguments[1])  # type: ignore[attr-defined]
        else:
            main.__file__ = str(script)
            exec(compile(script.read_bytes(), script, "exec", dont_inherit=True), vars(main))
    except Exception as error:
        assert error.__traceback__
        own_frames = error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(own_frames), own_frames)
        sys.exit(1)


def main(control: str, marker_name: str, entry: str = "", *folders: str) -> None:
    if entry:
        reader = runpy.run_path(str(Path(__file__).with_name("leading_imports.py")))
        if not (imports := reader["leading_imports"](entry, list(folders), SDK_PACKAGES)):
            return
        exec(imports, {})
    parent = _Parent(int(control))
    arguments = _become_server(parent.serve(), marker_name)
    # An SDK that is not among the leading imports is loaded after code that may affect it.
    sys.meta_path.insert(0, _ImportReporter(parent.report_writer, may_load_sdk=not entry))
    if entry:
        _exit_if_sdk_is_configured_first()
    _run(arguments)


if __name__ == "__main__":
    main(*sys.argv[1:])
