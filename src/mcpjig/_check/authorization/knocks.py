"""Coming to a server as a new client with some token, or with none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from mcpjig._check.prober import BOGUS_CALL
from mcpjig._client.refusals import REFUSED, first_failure, refusal_in
from mcpjig._client.session import Session
from mcpjig._errors import Error
from mcpjig._protocol.headers import SESSION
from mcpjig._protocol.jsonrpc import dig
from mcpjig._protocol.revisions import Span
from mcpjig._transport.seam import Reply
from mcpjig._transport.targets import Http, secrets_of

_CALL = "tools/call"


@dataclass(frozen=True)
class Knock:
    session: Session
    reply: Reply
    """The first refusal, or else the last answer. Empty if nothing came."""
    was_served: bool
    method: str = ""
    """That of the request which got the reply. Empty for the opening."""
    had_a_token: bool = False
    is_doubtful: bool = False
    """Whether the call of an unknown tool may be let through only since that needs no guard."""


@dataclass(frozen=True)
class Knocker:
    target: Http
    wanted: Span
    timeout: float
    harmless_method: str = ""
    """One that the server has served to us."""
    has_tools: bool = False

    async def knock(self, authorization: str | None) -> Knock:
        """A server may leave its opening and its lists public, so this goes on to a call."""
        session, method = self._session(authorization), ""
        try:
            await session.open(self.wanted)
            reply = session.greeting
            if method := self.harmless_method:
                reply = await session.ask(method)
            if self.has_tools and reply.result is not None:
                called = await session.ask(method := _CALL, BOGUS_CALL)
                if called.status in REFUSED:
                    return Knock(session, called, was_served=False, method=method)
            return Knock(session, reply, reply.result is not None, self.harmless_method)
        except Error:
            reply = refusal_in(session) or first_failure(session)
            return Knock(session, reply, was_served=False, method=method)
        finally:
            await session.close()

    async def slip_in(self, ours: str, others: Sequence[str | None], refused: str) -> Knock | None:
        """Make requests with our token, and each again with the others. None if ours fails.

        `refused` is the request at which a stranger was stopped. What comes before it is public.
        """
        session = self._session(ours)
        try:
            await session.open(self.wanted)
            knock = None
            for method in self._guarded(session, refused):
                params = BOGUS_CALL if method == _CALL else None
                proper = await session.ask(method, params)
                for other in others:
                    request = session.build(method, params)
                    reply = await session.send(request, headers={"Authorization": other})
                    was_served = reply.result is not None
                    if method == _CALL:
                        was_served = _is_answered_alike(reply, proper)
                    knock = Knock(session, reply, was_served, method, had_a_token=bool(other))
                    if was_served:
                        return replace(knock, is_doubtful=await _is_open(session, method, refused))
            return knock
        except Error:
            return None
        finally:
            await session.close()

    def _guarded(self, session: Session, refused: str) -> list[str]:
        # Without a session, only the request that a stranger was refused proves anything.
        opening = session.lifecycle.opening_method if session.revision.stateless else ""
        first = refused or opening or self.harmless_method
        return [it for it in dict.fromkeys([first, _CALL * self.has_tools]) if it]

    def _session(self, authorization: str | None) -> Session:
        target = self.target
        headers = {k: v for k, v in target.headers.items() if k.lower() != "authorization"}
        headers |= {"Authorization": authorization} if authorization else {}
        secrets = tuple(secrets_of(target))
        parts = urlsplit(target.url)
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        bare = replace(target, url=url, headers=headers, token=None, auth=None, _secrets=secrets)
        return Session(bare, timeout=self.timeout)


async def _is_open(session: Session, method: str, refused: str) -> bool:
    """Whether a call was served that needs no token outside the session either."""
    if method != _CALL or refused == _CALL:
        return False
    request = session.build(_CALL, BOGUS_CALL)
    reply = await session.send(request, headers={"Authorization": None, SESSION: None})
    return reply.status not in REFUSED


def _is_answered_alike(reply: Reply, proper: Reply) -> bool:
    """No such tool is there to succeed, so a call got through if it fails as ours does."""
    if proper.message is None or proper.status in REFUSED:
        return False
    return (reply.status, _gist(reply)) == (proper.status, _gist(proper))


def _gist(reply: Reply) -> object:
    return dig(reply.message, "error", "message") or dig(reply.result, "content")
