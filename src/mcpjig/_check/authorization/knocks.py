"""Coming to a server as a new client with some token, or with none."""

from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from mcpjig._check.prober import BOGUS
from mcpjig._client.refusals import REFUSED, first_failure, refusal_in
from mcpjig._client.session import Session
from mcpjig._errors import Error
from mcpjig._protocol.revisions import Span
from mcpjig._transport.seam import Reply
from mcpjig._transport.targets import Http, secrets_of


@dataclass(frozen=True)
class Knock:
    session: Session
    reply: Reply
    """The first refusal, or else the last answer. Empty if nothing came."""
    was_served: bool

    @property
    def was_refused_at_once(self) -> bool:
        return self.reply.status in REFUSED and not hasattr(self.session, "greeting")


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
        session = self._session(authorization)
        try:
            await session.open(self.wanted)
            reply = session.greeting
            if self.harmless_method:
                reply = await session.ask(self.harmless_method)
            if self.has_tools and reply.result is not None:
                called = await session.ask("tools/call", {"name": BOGUS, "arguments": {}})
                if called.status in REFUSED:
                    return Knock(session, called, was_served=False)
            return Knock(session, reply, was_served=reply.result is not None)
        except Error:
            return Knock(session, refusal_in(session) or first_failure(session), was_served=False)
        finally:
            await session.close()

    async def slip_in(self, authorization: str) -> Knock | None:
        """Open with a sound token, and then leave it out. None if that token does not work."""
        session = self._session(authorization)
        try:
            await session.open(self.wanted)
            # Without a session, only the request that a stranger was refused proves anything.
            again = session.lifecycle.opening_method
            request = session.build(again if session.revision.stateless else self.harmless_method)
            reply = await session.send(request, headers={"Authorization": None})
            return Knock(session, reply, was_served=reply.result is not None)
        except Error:
            return None
        finally:
            await session.close()

    def _session(self, authorization: str | None) -> Session:
        target = self.target
        headers = {k: v for k, v in target.headers.items() if k.lower() != "authorization"}
        headers |= {"Authorization": authorization} if authorization else {}
        secrets = tuple(secrets_of(target))
        parts = urlsplit(target.url)
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        bare = replace(target, url=url, headers=headers, token=None, auth=None, _secrets=secrets)
        return Session(bare, timeout=self.timeout)
