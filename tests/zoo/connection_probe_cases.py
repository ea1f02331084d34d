"""Servers that fail the rules about versions, capabilities, sessions and HTTP headers."""

import itertools
import threading

from cases import Sse, defect, legal
from featureful import MISSING_CAPABILITY, Rich, RichHttp
from launcher import die
from reference import (
    HEADER_MISMATCH,
    INTERNAL_ERROR,
    INVALID_PARAMS,
    INVALID_REQUEST,
    META_CAPABILITIES,
    META_VERSION,
    METHOD_NOT_FOUND,
    UNSUPPORTED_VERSION,
    Http,
    RpcError,
    Server,
)
from request_probe_cases import BRIEF, STATELESS

# With no revision named, the newest of each era is tried.
BOTH_ERAS = {"revision": ()}
STATELESS_HTTP = {"revision": STATELESS, "transport": "http"}


class OnlyHandshake(Server):
    stateless_revisions = ()


class OnlyStateless(Server):
    handshake_revisions = ()


# Openings


@defect("revisions/not-served", "error", says=f"not speak {STATELESS}", revision=STATELESS)
@defect("revisions/not-served", "error", says="not speak 2025-11-25")
@legal("revisions/not-served", "discover/not-survived", **BOTH_ERAS)
class OnlyJune2025(OnlyHandshake):
    handshake_revisions = ("2025-06-18",)


@defect("revisions/not-served", "error", says="no known revision", **BOTH_ERAS)
class SpeaksVersionOne(OnlyHandshake):
    handshake_revisions = ("1.0",)


@defect("discover/false-versions", "warning", says="2025-11-25", **BOTH_ERAS)
class ClaimsHandshake(OnlyStateless):
    def discover(self, call):
        return super().discover(call) | {"supportedVersions": [STATELESS, "2025-11-25"]}


@defect("discover/false-versions", "error", says="exited", **BOTH_ERAS)
class InitializeKills(Server):
    def initialize(self, call):
        die("fatal: no session store")


@defect("discover/false-versions", "error", says="does not agree", **BOTH_ERAS)
class InitializeNamesNoVersion(Server):
    def initialize(self, call):
        return super().initialize(call) | {"protocolVersion": None}


@defect("stateless/initialize-refusal", "warning", says="does not name", **BOTH_ERAS)
class RefusesInitializeMutely(OnlyStateless):
    def choose_revision(self, call):
        if call.method == "initialize":
            raise RpcError(METHOD_NOT_FOUND, "Method not found")
        super().choose_revision(call)


@defect("discover/not-survived", "warning", says="exited", **BOTH_ERAS)
class EarlyRequestKills(OnlyHandshake):
    def dispatch(self, call):
        if call.revision is None and call.method != "initialize":
            die("expected initialize")
        return super().dispatch(call)


@defect("discover/not-survived", "note", says="ignores", timeout=BRIEF, **BOTH_ERAS)
class EarlyRequestIgnored(OnlyHandshake):
    def respond(self, call):
        early = call.session.revision is None and call.method != "initialize"
        return None if early else super().respond(call)


@defect("lifecycle/handshake-unfinished", "error", says="after initialize", timeout=BRIEF)
class InitializedHangs(Http):
    def accepted(self):
        threading.Event().wait(120)


@defect("discover/missing", "error", says="cannot be discovered", **BOTH_ERAS)
class NoDiscovery(Server):
    def discover(self, call):
        return self.unknown_method(call)


# Versions and capabilities


@defect("capabilities/undeclared", "error", says="lists prompts")
class PromptsUndeclared(Server):
    def capabilities(self, call):
        return {"tools": {}, "resources": {}}


@defect("lifecycle/version-negotiation", "error", says="made-up", transport="http")
class EchoesAnyVersion(Server):
    def initialize(self, call):
        return super().initialize(call) | {"protocolVersion": call.params["protocolVersion"]}


@defect("lifecycle/version-negotiation", "warning", says="refused")
@defect("lifecycle/version-negotiation", "warning", says="refused", transport="http")
class RefusesUnknownVersion(Server):
    def initialize(self, call):
        if call.params["protocolVersion"] not in self.handshake_revisions:
            raise RpcError(INVALID_PARAMS, "Unsupported protocol version", status=400)
        return super().initialize(call)


@defect("lifecycle/version-negotiation", "warning", says="refused", **BOTH_ERAS)
class OldAndRefusesNewer(RefusesUnknownVersion):
    stateless_revisions, handshake_revisions = (), ("2025-03-26",)


@defect("lifecycle/version-negotiation", "warning", says="no JSON-RPC response")
class UnknownVersionIsBare400(Http):
    server_class = RefusesUnknownVersion

    def reply(self, status, response, revision):
        if status == 400 and self.message["method"] == "initialize":
            return self.send_body(400)
        super().reply(status, response, revision)


@defect("lifecycle/version-negotiation", "warning", says="older version")
class OffersTheOldest(Server):
    handshake_revisions = Server.handshake_revisions[::-1]


@defect("stateless/meta-not-required", "error", says="was served", revision=STATELESS)
class MetaIsOptional(Server):
    def check_meta(self, meta):
        super().check_meta({META_CAPABILITIES: {}} | meta)


@defect("stateless/meta-not-required", "error", says="protocolVersion", revision=STATELESS)
class VersionIsOptional(Server):
    def check_meta(self, meta):
        meta.setdefault(META_VERSION, STATELESS)
        super().check_meta(meta)


@defect("stateless/meta-not-required", "error", says="wrong way", **STATELESS_HTTP)
class MissingMetaIsInternalError(Server):
    def check_meta(self, meta):
        if META_CAPABILITIES not in meta:
            raise RpcError(INTERNAL_ERROR, "KeyError")
        super().check_meta(meta)


@defect("stateless/unknown-version", "error", says="was served", **STATELESS_HTTP)
class ServesAnyVersion(Server):
    def check_revision(self, requested):
        return STATELESS


@defect("stateless/unknown-version", "error", says="wrong way", revision=STATELESS)
class UnknownVersionWithoutData(Server):
    def check_revision(self, requested):
        if requested not in self.revisions:
            raise RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", status=400)
        return requested


@defect("stateless/depends-on-connection", "error", says="no server/discover", revision=STATELESS)
class NeedsDiscoveryFirst(Server):
    discovered = False

    def dispatch(self, call):
        self.discovered |= call.method == "server/discover"
        if call.stateless and not self.discovered:
            raise RpcError(INVALID_REQUEST, "Not initialized")
        return super().dispatch(call)


@defect("stateless/depends-on-connection", "error", says="other prompts", **STATELESS_HTTP)
class PromptsOnlyForTheFirstClient(Server):
    """It knows a later client by its lower request ids."""

    highest = 0

    def dispatch(self, call):
        if type(call.id) is int and call.id < 10_000:
            self.highest = max(self.highest, call.id)
        return super().dispatch(call)

    def list_prompts(self, call):
        return {"prompts": []} if call.id < self.highest - 8 else super().list_prompts(call)


@defect("lifecycle/client-without-capabilities", "error", says="exited")
class AssumesSampling(Rich):
    def suggest_book(self, call):
        if "sampling" not in self.client_capabilities(call):
            die("KeyError: 'sampling'")
        return super().suggest_book(call)


@defect("lifecycle/client-without-capabilities", "warning", says="400", revision=STATELESS)
class MissingCapabilityIs200(RichHttp):
    class server_class(Rich):
        def suggest_book(self, call):
            if call.stateless and "sampling" not in self.client_capabilities(call):
                needed = {"requiredCapabilities": {"sampling": {}}}
                raise RpcError(MISSING_CAPABILITY, "This tool needs sampling", needed)
            return super().suggest_book(call)

    def reply(self, status, response, revision):
        if response and response.get("error", {}).get("code") == MISSING_CAPABILITY:
            return self.send_json(200, response)
        super().reply(status, response, revision)


# Origins and sessions


@defect("http/origin-unchecked", "error", says="served")
class SseFromAnyOrigin(Sse):
    def check_origin(self):
        pass


@defect("http/origin-unchecked", "warning", says="checks Host")
class ChecksOnlyHost(Http):
    def check_origin(self):
        del self.headers["Origin"]
        super().check_origin()


@defect("http/origin-unchecked", "error", says="another status")
@legal("http/origin-unchecked", revision="2025-06-18")
class ForeignOriginIs400(Http):
    def check_origin(self):
        if "Origin" in self.headers:
            raise RpcError(INVALID_REQUEST, "Origin is not allowed", status=400)


@defect("http/version-header", "error", says="did not get 400")
class VersionHeaderUnchecked(Http):
    def check_version_header(self):
        pass


@defect("http/version-header", "warning", says="without MCP-Protocol-Version")
class VersionHeaderRequired(Http):
    def find_session(self):
        if "MCP-Protocol-Version" not in self.headers:
            raise RpcError(INVALID_REQUEST, "MCP-Protocol-Version is required", status=400)
        return super().find_session()


@defect("session/missing-id", "warning", says="404")
class MissingSessionIs404(Http):
    def find_session(self):
        if "Mcp-Session-Id" not in self.headers:
            raise RpcError(INVALID_REQUEST, "Session not found", status=404)
        return super().find_session()


@defect("session/second-client", "error", says="refused a second client's initialize")
class OnlyOneSession(Http):
    def open_session(self):
        if self.sessions:
            raise RpcError(INVALID_REQUEST, "Server already initialized", status=400)
        super().open_session()


@defect("session/second-client", "error", says="ended the session")
class NewSessionEndsTheOld(Http):
    def open_session(self):
        self.sessions.clear()
        super().open_session()


@defect("session/second-client", "error", says="refused a second client's request")
class OnlyTheFirstSessionIsServed(Http):
    def find_session(self):
        session = super().find_session()
        if self.command == "POST" and "id" in self.message and session is not self.oldest():
            raise RpcError(INTERNAL_ERROR, "Already connected to a transport")
        return session

    def oldest(self):
        return next(iter(self.sessions.values()))


@defect("session/second-client", "warning", says="easy to guess")
class CountedSessionIds(Http):
    numbers = itertools.count(1)

    def open_session(self):
        self.extra_headers["Mcp-Session-Id"] = session_id = f"session-{next(self.numbers):012}"
        self.sessions[session_id] = self.session


@defect("session/ended-not-404", "error", says="HTTP 200")
class DeleteEndsNothing(Http):
    def on_delete(self):
        self.send_body(204)


@defect("http/legacy-traffic", "warning", says="DELETE", revision=STATELESS)
class StatelessDeleteIs404(Http):
    server_class = OnlyStateless

    def on_delete(self):
        self.send_body(404)


@defect("http/legacy-traffic", "warning", says="session id", revision=STATELESS)
class StatelessEchoesSession(Http):
    server_class = OnlyStateless

    def on_post(self):
        if session_id := self.headers.get("Mcp-Session-Id"):
            self.extra_headers["Mcp-Session-Id"] = session_id
        super().on_post()


# Mirrored headers


def not_checking(unchecked):
    class Lax(Http):
        def check_header(self, name, expected):
            if name != unchecked:
                super().check_header(name, expected)

    return Lax


@defect("headers/mismatch", "error", says="another Mcp-Method: served", revision=STATELESS)
class MethodHeaderUnchecked(not_checking("Mcp-Method")):
    pass


@defect("headers/mismatch", "error", says="another Mcp-Name: served", revision=STATELESS)
class NameHeaderUnchecked(not_checking("Mcp-Name")):
    pass


@defect("headers/mismatch", "error", says="another MCP-Protocol-Version", revision=STATELESS)
class VersionHeaderIgnored(not_checking("MCP-Protocol-Version")):
    pass


@defect("headers/mismatch", "error", says="wrong status or code", revision=STATELESS)
class MismatchHasDraftCode(Http):
    code, status = -32001, 400

    def check_header(self, name, expected):
        try:
            super().check_header(name, expected)
        except RpcError as error:
            raise RpcError(self.code, error.message, status=self.status) from None


@defect("headers/mismatch", "error", says="HTTP 200", revision=STATELESS)
class MismatchIs200(MismatchHasDraftCode):
    code, status = HEADER_MISMATCH, 200


@defect("headers/valid-refused", "error", says="lower-case", revision=STATELESS)
class HeaderNamesAreCaseSensitive(Http):
    def check_header(self, name, expected):
        if name not in list(self.headers):
            raise RpcError(HEADER_MISMATCH, f"The {name} header is missing", status=400)
        super().check_header(name, expected)


@defect("headers/valid-refused", "error", says="Base64", revision=STATELESS)
class NameIsNotDecoded(Http):
    def check_header(self, name, expected):
        if self.headers.get(name, "").startswith("=?base64?"):
            raise RpcError(HEADER_MISMATCH, f"The {name} header does not match", status=400)
        super().check_header(name, expected)


@defect("headers/argument-mismatch", "error", says="no Mcp-Param-Branch", revision=STATELESS)
class ArgumentHeaderUnchecked(Http):
    server_class = Rich


@defect("headers/argument-mismatch", "error", says="another Mcp-Name", revision=STATELESS)
class ToolNameHeaderUnchecked(Http):
    named_by = {"prompts/get": "name", "resources/read": "uri"}


@defect("headers/argument-mismatch", "error", says="right headers", revision=STATELESS)
class ExpectsHeaderForAbsentArgument(Http):
    class server_class(Server):
        def setup(self):
            properties = self.tool("search_books")["inputSchema"]["properties"]
            properties["limit"]["x-mcp-header"] = "Limit"

    def check_mirrored_headers(self, call):
        super().check_mirrored_headers(call)
        if call.params.get("name") == "search_books" and "Mcp-Param-Limit" not in self.headers:
            raise RpcError(HEADER_MISMATCH, "Mcp-Param-Limit is missing", status=400)
