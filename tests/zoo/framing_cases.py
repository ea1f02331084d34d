"""Cases for the rules about stdout, JSON and the JSON-RPC envelope."""

import json
import os
import sys
import threading

from cases import defect, legal
from edits import CALL, STATELESS, as_tool, editing_response, editing_result
from launcher import die
from reference import PARSE_ERROR, RpcError, Server, Stdio, text

# The options of a case that never completes its opening.
UNOPENED = {"timeout": 1}

# stdout


@defect("stdio/stdout-noise", "error", says="listening")
class Banner(Stdio):
    def run(self):
        self.write(b"Library server listening on stdio\n")
        super().run()


@defect("stdio/stdout-noise", "error", says="Goodbye")
class FarewellWithoutNewline(Stdio):
    def on_eof(self):
        self.write(b"Goodbye")


@defect("stdio/stdout-noise", "error")
class JsonLogs(Stdio):
    def on_line(self, line):
        self.write(b'{"level":30,"time":1767225600000,"msg":"received"}\n')
        super().on_line(line)


@defect("stdio/stdout-noise", "error")
class PrintsRequests(Stdio):
    def on_line(self, line):
        self.write(f"{json.loads(line)}\n{json.dumps(json.loads(line), indent=2)}\n".encode())
        super().on_line(line)


@defect("stdio/stdout-noise", "warning", says="blank line")
class BlankLines(Stdio):
    def write(self, data):
        super().write(data + b"\n")


@legal("stdio/stdout-noise", "stdio/multi-line-message", "jsonrpc/invalid-json")
class CrlfAndSplitWrites(Stdio):
    def write(self, data):
        super().write(data[:9])
        super().write(data[9:-1] + b"\r\n")


@defect("stdio/multi-line-message", "error", **UNOPENED)
class PrettyPrints(Server):
    def encode(self, message):
        return json.dumps(message, indent=2).encode()


@defect("stdio/multi-line-message", "error", allow="search_books")
class RawNewlineInText(Server):
    def search_books(self, call, **arguments):
        return {"content": [text("One book:\nMiddlemarch")]}

    def encode(self, message):
        return super().encode(message).replace(b"\\n", b"\n")


@defect("stdio/length-prefix", "error", **UNOPENED)
class LengthPrefix(Stdio):
    def write(self, data):
        super().write(b"Content-Length: %d\r\n\r\n%b" % (len(data) - 1, data[:-1]))


@defect("stdio/length-prefix", "error")
class LengthPrefixAndNewline(Stdio):
    def write(self, data):
        head = b"Content-Type: application/json\r\ncontent-length: %d\r\n\r\n" % len(data)
        super().write(head + data)


@defect("stdio/output-held-back", "error", **UNOPENED)
class NeverFlushes(Stdio):
    held = b""

    def write(self, data):
        self.held += data

    def on_eof(self):
        super().write(self.held)


@defect("stdio/output-held-back", "error", **UNOPENED)
class ReadsAllInputFirst(Stdio):
    def run(self):
        for line in sys.stdin.buffer.readlines():
            self.on_line(line)


@defect("stdio/output-held-back", "error", revision=STATELESS, **UNOPENED)
class NoNewline(Stdio):
    def write(self, data):
        super().write(data[:-1])


@defect("stdio/no-exit-on-eof", "warning", revision=STATELESS)
class OutlivesStdin(Stdio):
    def on_eof(self):
        threading.Event().wait(60)


@legal("stdio/no-exit-on-eof", "server/crash")
class FailureCodeAtEof(Stdio):
    def on_eof(self):
        os._exit(1)


@defect("server/crash", "error", says="out of shelves")
class DiesOnPrompt(Server):
    def get_prompt(self, call):
        die("fatal: out of shelves")


# JSON


@defect("jsonrpc/invalid-json", "error", says="Infinity", **CALL)
@defect("jsonrpc/invalid-json", "error", says="Infinity", transport="sse", **CALL)
class BareInfinity(Server):
    def book_record(self, book_id):
        return super().book_record(book_id) | {"year": float("inf")}

    def encode(self, message):
        return json.dumps(message).encode()


@defect("jsonrpc/invalid-json", "error", **UNOPENED)
class PythonRepr(Server):
    def encode(self, message):
        return repr(message).encode()


@defect("jsonrpc/invalid-json", "error", transport="http")
class UnescapedQuote(Server):
    def encode(self, message):
        return super().encode(message).replace(b"a book's id", b'a book"s id')


@defect("jsonrpc/not-utf8", "error", says="not UTF-8 at byte")
class Latin1(Server):
    def encode(self, message):
        return json.dumps(message, ensure_ascii=False).encode("cp1252", "replace")


@defect("jsonrpc/not-utf8", "error", says="byte order mark", **UNOPENED)
class ByteOrderMark(Server):
    def encode(self, message):
        return b"\xef\xbb\xbf" + super().encode(message)


@defect("jsonrpc/not-utf8", "warning", says="surrogate")
class HalfAnEmoji(Server):
    def encode(self, message):
        return json.dumps(message).replace("ignoring case", "\\ud83d").encode()


@legal("jsonrpc/not-utf8")
class EscapedEmoji(Server):
    def encode(self, message):
        return json.dumps(message).replace("ignoring case", "\\ud83d\\ude42 \\\\ud83d").encode()


@defect("jsonrpc/duplicate-key", "warning", says='"jsonrpc" twice')
class KeyTwice(Server):
    def encode(self, message):
        return b'{"jsonrpc":"2.0",' + super().encode(message)[1:]


# The envelope


@defect("jsonrpc/envelope", "error", says="without the JSON-RPC envelope", **UNOPENED)
@defect("jsonrpc/envelope", "error", says="without the JSON-RPC envelope", transport="http")
class BareResults(Server):
    def encode(self, message):
        return super().encode(message.get("result", message))


@defect("jsonrpc/envelope", "error", says="without the JSON-RPC envelope", transport="http", **CALL)
class BareToolResult(Server):
    def encode(self, message):
        result = message.get("result", {})
        return super().encode(result if "content" in result else message)


@defect("jsonrpc/envelope", "error", says='lacks "jsonrpc"')
@editing_response()
def no_version(response):
    del response["jsonrpc"]


@defect("jsonrpc/envelope", "error", says="both result and error")
@editing_response("prompts/list")
def null_error_beside_result(response):
    response["error"] = None


@defect("jsonrpc/envelope", "error", says="neither result nor error")
@editing_response("ping")
def empty_result_omitted(response):
    del response["result"]


@defect("jsonrpc/envelope", "error", says="no integer code")
@editing_response("resources/read")
def error_as_string(response):
    response.pop("result", None)
    response["error"] = "not found"


@defect("jsonrpc/envelope", "warning", says='"method"')
@editing_response("tools/list")
def method_in_response(response):
    response["method"] = "tools/list"


@defect("jsonrpc/envelope", "error", says="inside an array", revision="2025-06-18")
class AnswersInArrays(Stdio):
    def send(self, message):
        super().send([message])


@defect("jsonrpc/envelope", "error", says="params are null", **CALL)
@as_tool
def null_params(server, call):
    call.notify("notifications/tools/list_changed", None)


@defect("jsonrpc/wrong-id", "error", says="wrong type")
@editing_response()
def id_as_string(response):
    response["id"] = str(response["id"])


@defect("jsonrpc/wrong-id", "error", says="wrong id", transport="http")
@editing_response("prompts/list")
def constant_id(response):
    response["id"] = 1


@defect("jsonrpc/wrong-id", "error", says="or none")
@editing_response("prompts/list")
def id_left_out(response):
    del response["id"]


@defect("jsonrpc/notification-answered", "error", says="notifications/initialized")
class AnswersNotifications(Stdio):
    def on_line(self, line):
        super().on_line(line)
        if "id" not in json.loads(line):
            self.send({"jsonrpc": "2.0", "id": None, "result": {}})


@defect("jsonrpc/stray-response", "error", says="twice")
class AnswersTwice(Stdio):
    def answer(self, call):
        response = self.server.respond(call)
        self.send(response)
        self.send(response)


@defect("jsonrpc/stray-response", "error", says="no request awaits")
class GreetsWithResponse(Stdio):
    def run(self):
        self.send({"jsonrpc": "2.0", "id": "ready", "result": {}})
        super().run()


@legal(
    "jsonrpc/stray-response",
    "jsonrpc/notification-answered",
    select=["jsonrpc/parse-error"],
)
class NullIdOnParseError(Server):
    def error_response(self, error, message=None, revision=None):
        response = super().error_response(error, message, revision)
        return response | {"id": None} if error.code == PARSE_ERROR else response


@defect("jsonrpc/notification-with-id", "error", **CALL)
@as_tool
def notification_with_null_id(server, call):
    notification = {"jsonrpc": "2.0", "id": None, "method": "notifications/tools/list_changed"}
    call.transport.notify(call, notification)


@defect("jsonrpc/server-request-id", "error", says="twice", **CALL)
@as_tool
def constant_request_id(server, call):
    call.transport.notify(call, {"jsonrpc": "2.0", "id": "server", "method": "ping"})


@defect("jsonrpc/server-request-id", "error", says="neither a string", **CALL)
@as_tool
def fractional_request_id(server, call):
    call.transport.notify(call, {"jsonrpc": "2.0", "id": 0.5, "method": "ping"})


@defect("message/method-not-in-revision", "error", says="stateless", revision=STATELESS, **CALL)
@defect("message/method-not-in-revision", "error", says="may not", revision="2025-03-26", **CALL)
@as_tool
def elicits_in_any_revision(server, call):
    form = {"type": "object", "properties": {}}
    server.send_request(call, "elicitation/create", {"message": "Sure?", "requestedSchema": form})


@legal("message/method-not-in-revision", "message/params-shape", **CALL)
@as_tool
def notification_of_its_own(server, call):
    call.notify("notifications/example.library/shelved", {"shelf": 3})


# Errors


def _failing_with(code):
    def read_resource(self, call):
        raise RpcError(code, "The resource is in the basement")

    return read_resource


@defect("errors/reserved-code", "error", says="-32002 is retired", revision=STATELESS)
class RetiredCode(Server):
    read_resource = _failing_with(-32002)


@defect("errors/reserved-code", "error", says="reserved", revision=STATELESS)
class ReservedCode(Server):
    read_resource = _failing_with(-32050)


@defect("errors/reserved-code", "note", says="legacy", revision=STATELESS)
class LegacyCode(Server):
    read_resource = _failing_with(-32000)


@defect("errors/missing-data", "error", says="-32021", revision=STATELESS)
class MissingCapabilityUnnamed(Server):
    read_resource = _failing_with(-32021)


@defect("errors/missing-data", "error", says="-32042")
class ElicitationsUnlisted(Server):
    read_resource = _failing_with(-32042)


# Shapes


@defect("message/result-shape", "error", says="lacks serverInfo/version")
@editing_result("initialize")
def no_server_version(result):
    del result["serverInfo"]["version"]


@defect("message/result-shape", "error", says="ping result is not an object")
@editing_response("ping")
def null_result(response):
    response["result"] = None


@defect("message/result-shape", "error", says="messages/*/role", revision="2024-11-05")
@editing_result("prompts/get")
def system_role(result):
    result["messages"][0]["role"] = "system"


@defect("message/result-shape", "error", says="lacks contents/*/uri", transport="sse")
@editing_result("resources/read")
def contents_without_uri(result):
    del result["contents"][0]["uri"]


@legal("message/result-shape", "listing/definition-shape", revision="2024-11-05")
@editing_result("initialize", "tools/list", "resources/read")
def unknown_and_newer_fields(result):
    for holder in (result, *result.get("tools", ())):
        holder |= {"x-vendor": None, "title": "Newer", "_meta": {"plain": 1}}


@defect("pagination/cursor-type", "error", says="null")
@editing_result("prompts/list")
def null_cursor(result):
    result["nextCursor"] = None


@defect("pagination/cursor-type", "error", says="not a string")
@editing_result("resources/templates/list")
def numeric_cursor(result):
    result["nextCursor"] = 2


@defect("message/snake-case-field", "warning", says="nextCursor")
@editing_result("resources/list")
def snake_case_cursor(result):
    result["next_cursor"] = result.pop("nextCursor")


@defect("stateless/result-type", "error", says="no resultType", revision=STATELESS)
@editing_result("prompts/get")
def untyped_prompt(result):
    del result["resultType"]


@defect("stateless/result-type", "error", says="no result", revision=STATELESS, allow="audit_stock")
@editing_result("tasks/cancel")
def empty_acknowledgement(result):
    result.clear()


@defect("stateless/result-type", "error", says="unknown", revision=STATELESS, allow="audit_stock")
@editing_result("tasks/get")
def made_up_result_type(result):
    result["resultType"] = "success"


@defect("stateless/no-server-info", "note", revision=STATELESS)
@editing_result()
def anonymous(result):
    del result["_meta"]


@defect("cache/hints", "error", says="lacks", revision=STATELESS)
@editing_result("resources/read")
def read_without_hints(result):
    del result["ttlMs"], result["cacheScope"]


@defect("cache/hints", "error", says="-1", revision=STATELESS)
@editing_result("server/discover")
def negative_ttl(result):
    result["ttlMs"] = -1


@defect("cache/scope-varies", "error", revision=STATELESS)
@editing_result("resources/list")
def private_last_page(result):
    result["cacheScope"] = "public" if "nextCursor" in result else "private"


# Servers of one era, on which the rules about the other era's clients have something to judge


@legal("discover/missing", "discover/not-survived", revision=())
class HandshakeOnly(Server):
    stateless_revisions = ()


@legal("stateless/initialize-refusal", revision=())
@legal("http/legacy-traffic", transport="http", revision=())
class StatelessOnly(Server):
    handshake_revisions = ()
