"""Finding the server object in a user's Python file or module, and running it.

Also a script: `python python_server.py REFERENCE [http|sse PORT] [-- ARGUMENT...]`. It imports
nothing of mcpjig, so that it runs in any interpreter that has the user's SDK.
"""

from __future__ import annotations

import sys

if __name__ == "__main__":
    # This folder has modules named like the standard library's. The user's project takes its place.
    sys.path[:] = ["", *sys.path[0 if getattr(sys.flags, "safe_path", False) else 1 :]]

import atexit
import contextlib
import importlib
import importlib.util
import os
import re
import runpy
import select
from pathlib import Path
from types import CoroutineType, FunctionType, ModuleType
from typing import Any

PATHS = {"http": "/mcp", "sse": "/sse"}

_USUAL_NAMES = ("mcp", "server", "app")
_SERVER_CLASSES = {"FastMCP", "MCPServer", "Server"}
_OPENING = re.compile(rb'"method": ?"(?:server/discover|initialize)"')
_FILE = re.compile(r"(.+\.py)(?::(\w+))?", re.DOTALL)
_MODULE = re.compile(r"((?!\d)\w+(?:\.\w+)*):((?!\d)\w+)")


class NoServer(Exception):
    """A reference names no server object."""


def is_reference(text: str) -> bool:
    return bool(_FILE.fullmatch(text) or _MODULE.fullmatch(text))


def split(reference: str) -> tuple[str, str | None]:
    """The file or module, and the attribute if one is named."""
    match = _FILE.fullmatch(reference) or _MODULE.fullmatch(reference)
    return (match[1], match[2]) if match else (reference, None)


def low_level(server: Any) -> Any:
    """The low-level server inside a high-level one of mcp 1, mcp 2 or fastmcp."""
    return getattr(server, "_lowlevel_server", None) or getattr(server, "_mcp_server", server)


def is_server(value: object) -> bool:
    packages = {ancestor.__module__.partition(".")[0] for ancestor in type(value).__mro__}
    is_from_sdk = bool(packages & {"mcp", "fastmcp"})
    return is_from_sdk and hasattr(low_level(value), "create_initialization_options")


def refuse_old_sdk(what: str, error: type[Exception]) -> None:
    """That module came in the same release as Streamable HTTP."""
    if importlib.util.find_spec("mcp.shared.message") is None:
        version = importlib.import_module("importlib.metadata").version("mcp")
        raise error(
            f"{what} needs mcp 1.8 or newer, and {version} is installed. "
            "Upgrade it, or run the server over stdio, which works with any version."
        )


def load(reference: str, folder: Path) -> Any:
    """The server object that a reference names. A named function is called to make it."""
    source, name = split(reference)
    module = import_source(source, folder.absolute())
    servers = {key: value for key, value in vars(module).items() if is_server(value)}
    if name is None:
        name = next((usual for usual in _USUAL_NAMES if usual in servers), None)
    if name is None and len(servers) == 1:
        (name,) = servers
    if name is None or not hasattr(module, name):
        raise NoServer(_why_not_found(source, name, list(servers), module))
    server = getattr(module, name)
    if callable(server) and not is_server(server):
        server = server()
    if isinstance(server, CoroutineType):
        server = importlib.import_module("asyncio").run(server)
    if not is_server(server):
        raise NoServer(f"{reference} is a {type(server).__name__}, not an mcp or fastmcp server.")
    return server


def _why_not_found(source: str, name: str | None, servers: list[str], module: ModuleType) -> str:
    found = "several MCP server objects" if servers else "no MCP server object"
    problem = f"{source} has {f'nothing named {name}' if name else found}."
    if choices := servers or _factories(module):
        options = " or ".join(f"{source}:{choice}" for choice in choices)
        return f"{problem} Name {'one' if servers else 'the function that makes it'}: {options}"
    return f"{problem} If a function returns the server, name it: {source}:FUNCTION"


def _factories(module: ModuleType) -> list[str]:
    """The functions that take no arguments, use a server class, and do not run the server."""
    known = vars(module)
    classes = {key for key, value in known.items() if _is_server_class(value)}
    return [
        key
        for key, value in known.items()
        if isinstance(value, FunctionType)
        and value.__code__.co_argcount == len(value.__defaults__ or ())
        and (classes | _SERVER_CLASSES).intersection(value.__code__.co_names)
        and not any(used.startswith("run") for used in value.__code__.co_names)
    ]


def _is_server_class(kind: object) -> bool:
    return isinstance(kind, type) and any(base.__name__ in _SERVER_CLASSES for base in kind.__mro__)


def as_module(path: Path) -> tuple[Path, str]:
    """The folder that a file is imported from, and its name there.

    A file in a package is imported as part of it, so that its relative imports work.
    """
    root = next(parent for parent in path.parents if not (parent / "__init__.py").exists())
    return root, ".".join(path.relative_to(root).with_suffix("").parts)


def import_source(source: str, folder: Path) -> ModuleType:
    if not source.endswith(".py"):
        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
        try:
            return importlib.import_module(source)
        except ModuleNotFoundError as error:
            if not f"{source}.".startswith(f"{error.name}."):
                raise
            raise NoServer(f"There is no module {source}.") from None
    path = (folder / source).resolve()
    root, name = as_module(path)
    if sys.path[:1] != [str(root)]:
        sys.path.insert(0, str(root))
    if root != path.parent:
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))
        return importlib.import_module(name)
    loaded = sys.modules.get(name)
    if loaded and getattr(loaded, "__file__", None) == str(path):
        return loaded
    spec = importlib.util.spec_from_file_location(f"{name}_under_test" if loaded else name, path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _serve_stdio(server: Any) -> None:
    if hasattr(server, "http_app"):
        server.run("stdio", show_banner=False)
    elif low_level(server) is not server:
        server.run("stdio")
    else:
        importlib.import_module("anyio").run(_serve_low_level, server)


async def _serve_low_level(server: Any) -> None:
    async with importlib.import_module("mcp.server.stdio").stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


def _serve_http(server: Any, transport: str, port: int) -> None:
    if transport == "http":
        refuse_old_sdk("Streamable HTTP", NoServer)
    address = {"host": "127.0.0.1", "port": port}
    sdk_transport = "sse" if transport == "sse" else "streamable-http"
    if hasattr(server, "http_app"):  # fastmcp
        server.run(sdk_transport, show_banner=False, path=PATHS[transport], **address)
    elif hasattr(server, "_lowlevel_server"):  # mcp 2
        server.run(sdk_transport, **address)
    elif hasattr(server, "_mcp_server"):  # mcp 1
        path = {"sse_path" if transport == "sse" else "streamable_http_path": PATHS[transport]}
        for name, value in (address | path).items():
            setattr(server.settings, name, value)
        server.run(sdk_transport)
    elif transport == "http" and hasattr(server, "streamable_http_app"):
        importlib.import_module("uvicorn").run(server.streamable_http_app(), **address)
    else:
        raise NoServer(f"This low-level server has no {transport} app. Start it and give its URL.")


def _report_unless_served(problem: str) -> None:
    """A script that leaves the client's first request unread has served nothing."""
    with contextlib.suppress(OSError):  # stdin is closed, or is a pipe on Windows.
        if select.select([0], [], [], 0)[0] and _OPENING.search(os.read(0, 4096)):
            print(f"{problem}\nRun as a script, it ended without serving.", file=sys.stderr)  # noqa: T201


def _print_without_our_frames(error: Exception) -> None:
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename.startswith((__file__, "<frozen ")):
        trace = trace.tb_next
    sys.excepthook(type(error), error.with_traceback(trace), trace)


def main(arguments: list[str], reference: str, transport: str = "stdio", port: str = "") -> None:
    source, name = split(reference)
    sys.argv[:] = [source, *arguments]
    try:
        server = load(reference, Path())
    except NoServer as problem:
        if name or transport != "stdio":
            raise
        # No server object: a script that builds its server in main(), or needs no SDK.
        atexit.register(_report_unless_served, str(problem))
        try:
            runpy.run_path(source, run_name="__main__")
        except Exception:
            atexit.unregister(_report_unless_served)
            raise
        return
    if transport == "stdio":
        _serve_stdio(server)
    else:
        _serve_http(server, transport, int(port))


if __name__ == "__main__":
    separator = [*sys.argv, "--"].index("--")
    try:
        main(sys.argv[separator + 1 :], *sys.argv[1:separator])
    except NoServer as error:
        sys.exit(str(error))
    except Exception as error:
        _print_without_our_frames(error)
        sys.exit(1)
