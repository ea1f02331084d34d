"""Finding in a transcript how an HTTP server turned a connection away."""

from mcpjig._client.session import Session
from mcpjig._transcript.events import HttpRequest, HttpResponse, StreamEnd
from mcpjig._transport.seam import Reply

REFUSED = (401, 403)


def refusal_in(session: Session) -> Reply | None:
    """The first 401, or else the first 403, that a message of ours or an opening GET met."""
    is_open = hasattr(session, "greeting")
    needed = {
        event.number
        for event in session.recorder
        if isinstance(event, HttpRequest) and (event.carries or not is_open)
    }
    refusals = [it for it in _responses(session) if it.status in REFUSED and it.sent in needed]
    return min(refusals, key=lambda reply: reply.status or 0, default=None)


def first_failure(session: Session) -> Reply:
    failed = [reply for reply in _responses(session) if (reply.status or 0) >= 400]
    return (failed or _responses(session)[:1] or [Reply()])[0]


def _responses(session: Session) -> list[Reply]:
    events = list(session.recorder)
    bodies = {it.stream: it.leftover for it in events if isinstance(it, StreamEnd)}
    return [
        Reply(raw=bodies.get(it.stream, b""), status=it.status, headers=it.headers, sent=it.stream)
        for it in events
        if isinstance(it, HttpResponse)
    ]
