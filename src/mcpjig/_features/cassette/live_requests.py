"""Sends requests in a cassette's form to a real server."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from mcpjig._core.errors import RpcError
from mcpjig._core.protocol import revisions
from mcpjig._core.protocol.jsonrpc import METHOD_NOT_FOUND, Object
from mcpjig._core.protocol.lifecycles import Stateless
from mcpjig._core.protocol.meta import LOG_LEVELS
from mcpjig._core.protocol.revisions import Revision
from mcpjig._core.transcript.recorder import Recorder
from mcpjig._features.cassette.format.recording import bare_result, tool_of
from mcpjig._wire.client.calls import Call
from mcpjig._wire.client.input_handlers import Answers
from mcpjig._wire.client.session.negotiation import NotServed, open_session
from mcpjig._wire.client.session.requester import Requester
from mcpjig._wire.client.session.session import Session
from mcpjig._wire.transport.targets import Target, secrets_of

Answer = Callable[[str, Object], Awaitable[Object]]


@dataclass(frozen=True, kw_only=True)
class _RelayedAnswers(Answers):
    declared: Object
    relay: Answer

    def capabilities(self, revision: Revision) -> Object:
        return self.declared

    async def answer(self, method: object, params: Object) -> Object:
        return await self.relay(str(method), params)


class LiveServer:
    """Sends one request at a time, so that each of the server's questions has a known cause."""

    requester: Requester

    def __init__(
        self, target: Target, timeout: float, answer_when_idle: Answer | None = None
    ) -> None:
        self._target = target
        self._timeout = timeout
        self._answer = self._answer_when_idle = answer_when_idle or _refuse
        self._lock = asyncio.Lock()

    async def open(
        self, revision: Revision, capabilities: Object, recorder: Callable[[], Recorder] = Recorder
    ) -> None:
        """Connect in `revision` if the server still speaks it, and else in its newest."""
        answers = _RelayedAnswers(declared=capabilities, relay=lambda *args: self._answer(*args))
        for wanted in ((revision,), revisions.ALL):
            session = Session(self._target, timeout=self._timeout, answers=answers)
            session.recorder = recorder()
            session.recorder.redactor.learn(secrets_of(self._target))
            try:
                await open_session(session, wanted)
                break
            except NotServed:
                if wanted is revisions.ALL:
                    raise
        if isinstance(session.lifecycle, Stateless):
            session.lifecycle.log_level = LOG_LEVELS[0]
        self.requester = Requester(session, validate=False)

    @property
    def secrets(self) -> frozenset[str]:
        """The target's secrets, and the tokens that a sign-in has brought so far."""
        return self.requester.session.recorder.redactor.secrets

    async def close(self) -> None:
        if hasattr(self, "requester"):
            await self.requester.session.close()

    async def send(
        self,
        method: str,
        params: Object,
        answer: Answer,
        on_notification: Callable[[Object], None] = lambda notification: None,
    ) -> Object:
        """The result. Raises RpcError for an error, and other errors for no reply."""
        requester = self.requester
        async with self._lock:
            self._answer = answer
            try:
                with requester.session.callbacks.observing(on_notification):
                    if name := tool_of(method, params):
                        tool = await requester.tool(name)
                        call = Call(requester, tool, {"arguments": {}} | params, None)
                        return bare_result((await call.run(None)).raw)
                    return bare_result(await requester.request_with_input(method, params))
            finally:
                self._answer = self._answer_when_idle


async def _refuse(method: str, params: Object) -> Object:
    raise RpcError(METHOD_NOT_FOUND, "This client cannot answer that now")
