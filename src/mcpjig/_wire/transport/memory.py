"""A server object of mcp 1 or 2, or of fastmcp 2, 3 or 4, run on our own loop.

The SDK is the user's: it is imported only here, and only once we hold one of its servers.
"""

import asyncio
import contextlib
import math
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any

from mcpjig._core.errors import TransportError, UsageError
from mcpjig._core.transcript.recorder import Recorder
from mcpjig._wire.transport.interface import Outgoing, Receiver, Transport
from mcpjig._wire.transport.python.python_server import low_level, refuse_old_sdk
from mcpjig._wire.transport.python.sdk_log import recording_tracebacks
from mcpjig._wire.transport.targets import InMemory

SHUTDOWN_GRACE = 5.0

_Wait = Callable[[], Awaitable[None]]


class MemoryTransport(Transport):
    def __init__(self, target: InMemory, recorder: Recorder, receiver: Receiver) -> None:
        super().__init__(recorder, receiver)
        self._server = target.server
        self._upstream = target._upstream
        self._anyio = import_module("anyio")
        self._codec = SdkCodec()
        self.may_be_stateless = self._codec.may_be_stateless
        self._task: asyncio.Task[None] | None = None
        self._failure: TransportError | None = None

    async def open(self) -> None:
        self._recorder.transport = "memory"
        self._to_server, from_client = self._anyio.create_memory_object_stream(math.inf)
        # One task enters and leaves the lifespan, as anyio's cancel scopes demand.
        self._task = asyncio.create_task(self._serve(from_client))

    def send(self, outgoing: Outgoing) -> None:
        with contextlib.suppress(self._anyio.BrokenResourceError):
            self._to_server.send_nowait(self._codec.parse(outgoing.raw))
        if not outgoing.expects_reply:
            self._receiver.finish(outgoing)

    async def close(self) -> None:
        """Raises if the server fails while it shuts down, which would otherwise go unseen."""
        if self._task is None:
            return
        self._to_server.close()
        if self._task.done():
            return
        try:
            await self.clock.wait([self._task], SHUTDOWN_GRACE)
        finally:
            if self._task.cancel():
                await self.clock.wait([self._task], SHUTDOWN_GRACE)
        if self._failure:
            raise self._failure

    async def _serve(self, from_client: Any) -> None:
        server = low_level(self._server)
        lifespan = getattr(self._server, "_lifespan_manager", contextlib.nullcontext)
        redirect = self._upstream.in_process if self._upstream else contextlib.nullcontext
        try:
            with from_client, recording_tracebacks(self._recorder), redirect(self._recorder):
                async with lifespan():
                    outbox = self._codec.outbox(self._receiver.receive, self._wait_while_paused)
                    await server.run(from_client, outbox, server.create_initialization_options())
        except (Exception, SystemExit) as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup) and len(cause.exceptions) == 1:
                cause = cause.exceptions[0]
            if not isinstance(cause, self._anyio.ClosedResourceError):
                problem = self._recorder.redactor.text(f"The server raised {cause!r}.")
                self._failure = TransportError(problem)
                self._failure.__cause__ = cause
        finally:
            self._receiver.lose(self._failure or TransportError("The server stopped."))


class SdkCodec:
    """Each SDK's messages are read and written as its own stdio transport does it."""

    def __init__(self) -> None:
        refuse_old_sdk("A connection in memory", UsageError)
        self._envelope = import_module("mcp.shared.message").SessionMessage
        types = import_module("mcp.types")
        self.may_be_stateless = hasattr(types, "jsonrpc_message_adapter")
        if self.may_be_stateless:
            self._parse = types.jsonrpc_message_adapter.validate_json
            self._dump_options = {"by_alias": True, "exclude_unset": True}
        else:
            self._parse = types.JSONRPCMessage.model_validate_json
            self._dump_options = {"by_alias": True, "exclude_none": True}

    def parse(self, raw: bytes) -> Any:
        """What to put on the SDK's read stream: a message, or the error in its place."""
        try:
            return self._envelope(self._parse(raw))
        except ValueError as error:
            return error

    def outbox(self, deliver: Callable[[bytes], object], wait: _Wait | None = None) -> "_Outbox":
        options = self._dump_options
        return _Outbox(lambda sent: deliver(sent.message.model_dump_json(**options).encode()), wait)


class _Outbox(contextlib.AbstractAsyncContextManager["_Outbox"]):
    """The stream that an SDK writes its messages to."""

    def __init__(self, deliver: Any, wait: _Wait | None) -> None:
        self._deliver = deliver
        self._wait = wait

    async def send(self, envelope: Any) -> None:
        self._deliver(envelope)
        await asyncio.sleep(0)
        if self._wait:
            await self._wait()

    async def aclose(self) -> None:
        pass

    async def __aexit__(self, *exc_info: object) -> None:
        pass
