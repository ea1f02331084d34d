"""Serving a server object of mcp or fastmcp over HTTP, on our own loop and a free loopback port."""

import asyncio
import socket
from importlib import import_module
from typing import Any

from mcpjig._core.errors import TransportError, UsageError
from mcpjig._wire.transport.http.hosted_process import POLL_INTERVAL
from mcpjig._wire.transport.memory import SHUTDOWN_GRACE
from mcpjig._wire.transport.process.server_clock import ServerClock
from mcpjig._wire.transport.python.python_server import PATHS, refuse_old_sdk
from mcpjig._wire.transport.targets import Http


class HostedObject:
    def __init__(self, server: Any, transport: str) -> None:
        self._transport = transport
        self._clock = ServerClock()
        app, self._path = _app_of(server, transport)
        uvicorn = import_module("uvicorn")  # Every SDK depends on it.
        options = {"log_config": None, "access_log": False, "timeout_graceful_shutdown": 1}
        self._uvicorn = uvicorn.Server(uvicorn.Config(app, lifespan="on", ws="none", **options))

    async def start(self, timeout: float) -> Http:
        """Returns once the server's lifespan has begun."""
        listener = socket.create_server(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}{self._path}"
        self._task = asyncio.create_task(self._serve(listener))
        late = f"The server did not start within {timeout:g} s."
        async with self._clock.limit(timeout, lambda: TransportError(late)):
            while not self._uvicorn.started:
                if self._task.done():
                    problem = "The server failed as it started. Its log says why."
                    raise TransportError(problem) from self._task.result()
                await asyncio.wait([self._task], timeout=POLL_INTERVAL)
        return Http(url, legacy_sse=self._transport == "sse")

    async def stop(self) -> None:
        self._uvicorn.should_exit = True
        await self._clock.wait([self._task], SHUTDOWN_GRACE)
        self._task.cancel()

    async def _serve(self, listener: socket.socket) -> Exception | None:
        with listener:
            try:
                await self._uvicorn.serve([listener])
            except (Exception, SystemExit) as error:
                return error if isinstance(error, Exception) else None
        return None


def _app_of(server: Any, transport: str) -> tuple[Any, str]:
    path = PATHS[transport]
    if transport == "http":
        refuse_old_sdk("Streamable HTTP", UsageError)
    if hasattr(server, "http_app"):  # fastmcp
        return server.http_app(path=path, transport=transport), path
    if hasattr(server, "_mcp_server"):  # mcp 1, whose session manager can run only once
        server._session_manager = None
        settings = server.settings
        path = settings.sse_path if transport == "sse" else settings.streamable_http_path
    factory = "sse_app" if transport == "sse" else "streamable_http_app"
    if hasattr(server, factory):
        return getattr(server, factory)(), path
    raise UsageError(f"This low-level server has no {transport} app. Start it and give its URL.")
