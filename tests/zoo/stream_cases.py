"""Cases for the rules about HTTP statuses, content types and event streams."""

import secrets

from cases import Sse, defect, legal
from edits import STATELESS
from featureful import Rich, RichHttp
from reference import INVALID_REQUEST, Http, RpcError


@defect("http/content-type", "error", says="text/html")
class JsonAsHtml(Http):
    def reply(self, status, response, revision):
        self.send_body(status, self.mcp.encode(response), "text/html")


@defect("http/content-type", "error", says="none", revision=STATELESS)
class NoContentType(Http):
    def reply(self, status, response, revision):
        self.send_body(status, self.mcp.encode(response))


@defect("http/content-type", "error", says="labelled as JSON")
class EventsAsJson(Http):
    def reply(self, status, response, revision):
        self.send_body(status, self.event(response), "application/json")


@legal("http/content-type")
class ContentTypeWithCharset(Http):
    def reply(self, status, response, revision):
        self.send_body(status, self.mcp.encode(response), "Application/JSON; charset=UTF-8")


@defect("http/notification-status", "error", says="HTTP 204")
class Notification204(Http):
    def accepted(self):
        self.send_head(204, {})


@defect("http/notification-status", "error", says="HTTP 200")
class NotificationGetsResponse(Http):
    def accepted(self):
        self.send_json(200, {"jsonrpc": "2.0", "id": None, "result": {}})


@defect("http/notification-status", "warning", says="Accepted")
class AcceptedInWords(Http):
    def accepted(self):
        self.send_body(202, b"Accepted", "text/plain")


@defect("http/get-stream", "error", says="HTTP 404")
class Get404(Http):
    def on_get(self):
        self.send_body(404, b"<pre>Cannot GET /mcp</pre>", "text/html")


@defect("http/get-stream", "error", says="HTTP 400", revision="2025-03-26")
class Get400(Http):
    def on_get(self):
        raise RpcError(INVALID_REQUEST, "Only POST is supported", status=400)


@legal("http/get-stream")
class Get405(Http):
    on_get = Http.not_allowed


@defect("http/redirect", "warning", says="307 to /mcp/")
@defect("http/redirect", "warning", says="307 to /mcp/", revision=STATELESS)
class AddsSlash(Http):
    status = 307

    def check_origin(self):
        super().check_origin()
        if self.path == "/mcp":
            self.extra_headers["Location"] = "/mcp/"
            raise RpcError(INVALID_REQUEST, "Moved", status=self.status)
        self.path = self.path.removesuffix("/")

    def send_json(self, status, message):
        if status == self.status:
            return self.send_body(status)
        super().send_json(status, message)


@defect("http/redirect", "warning", says="301 to /mcp/")
class AddsSlashAndLosesThePost(AddsSlash):
    status = 301


@defect("http/event-unterminated", "error", says="stops after {")
class JsonLabelledAsEvents(Http):
    def event(self, message):
        return self.mcp.encode(message) + b"\n\n"


@defect("http/event-unterminated", "error", allow="count_shelves", revision="2025-06-18")
class EventsRunTogether(Http):
    """Only where there are several, so that the opening works."""

    def event(self, message):
        self.progressed = "method" in message or (self.streaming and self.progressed)
        return super().event(message)[: -1 if self.progressed else None]

    def open_stream(self, revision):
        self.progressed = self.streaming and self.progressed
        super().open_stream(revision)


@defect("http/event-unterminated", "error", timeout=1)
class LegacyEventUnterminated(Sse):
    def event(self, message):
        return super().event(message)[:-1]


@legal("http/event-unterminated", "http/event-name", "jsonrpc/invalid-json")
class EventsInOtherSpellings(Http):
    def event(self, message):
        keep_alive = b'event: ping\ndata: {"jsonrpc":"2.0","method":"ping"}\n\n: comment\n\n'
        data = self.mcp.encode(message).replace(b'"2.0",', b'"2.0",\r\ndata:', 1)
        return keep_alive + b"data:" + data + b"\r\n\r\n"


@defect("http/event-name", "error", says="progress", allow="count_shelves")
class ProgressEventNamed(Http):
    def event(self, message):
        name = b"progress" if "method" in message else b"message"
        return super().event(message).replace(b"message", name, 1)


@defect("http/stream-left-open", "warning")
class NeverEndsStreams(Http):
    def write_chunk(self, data):
        if data:
            super().write_chunk(data)


@defect("http/wrong-stream", "warning", says="progress", allow="count_shelves")
class ProgressOnGetStream(Http):
    def open_stream(self, revision):
        super().open_stream(revision)
        if self.command == "GET":
            self.session.listener = self

    def notify(self, call, message):
        call.session.listener.write_chunk(self.event(message))


@defect("http/event-id-repeated", "error")
class EventIdsRestart(Http):
    def event(self, message):
        return b"id: 1\n" + super().event(message)


@defect("http/resumption-hints", "warning", says="retry", allow="render_cover")
class ClosesWithoutRetry(RichHttp):
    server_class = Rich

    def parting_event(self, event_id):
        return f"id: {event_id}\ndata:\n\n".encode()


@defect("http/resumption-hints", "note", says="priming")
class NoPrimingEvent(Http):
    def open_stream(self, revision):
        super().open_stream(None)

    def event(self, message):
        return f"id: {secrets.token_hex(8)}\n".encode() + super().event(message)


@defect("http/proxy-buffering", "note", revision=STATELESS, allow="count_shelves")
class ProxiesMayBuffer(Http):
    def send_head(self, status, headers):
        super().send_head(status, {k: v for k, v in headers.items() if k != "X-Accel-Buffering"})


@defect("session/id-characters", "error", says="' '")
class SpaceInSessionId(Http):
    def open_session(self):
        session_id = f"session {secrets.token_hex(16)}"
        self.sessions[session_id] = self.session
        self.extra_headers["Mcp-Session-Id"] = session_id
