"""Cases for the rules about progress, logs, subscriptions, requests for input and tasks."""

import itertools
import os

from cases import defect, legal
from edits import CALL, STATELESS, as_tool, editing_result
from featureful import FORM, SAMPLING, SIGN_IN, Rich
from reference import META_SUBSCRIPTION, Server, Stdio, meta_of, text

TASK = {"allow": "audit_stock"}

# Progress


def report(server, call, *values):
    for value in values:
        server.report_progress(call, value, 100)


@defect("progress/unknown-token", "error", **CALL)
@as_tool
def request_id_as_token(server, call):
    call.notify("notifications/progress", {"progressToken": call.id, "progress": 1})


@defect("message/params-shape", "error", says="null for progressToken", **CALL)
@as_tool
def progress_without_token(server, call):
    token = meta_of(call.params).get("progressToken")
    call.notify("notifications/progress", {"progressToken": token, "progress": 1})


@defect("progress/not-increasing", "error", says="more than 50", **CALL)
@defect("progress/not-increasing", "error", revision=STATELESS, transport="http", **CALL)
@as_tool
def progress_repeats(server, call):
    report(server, call, 50, 50, 100)


@defect("progress/not-increasing", "error", transport="sse", revision="2024-11-05", **CALL)
@as_tool
def progress_restarts(server, call):
    report(server, call, 0, 100, 0, 100)


@legal("progress/not-increasing", "progress/unknown-token", "progress/after-response", **CALL)
@as_tool
def progress_in_fractions(server, call):
    report(server, call, 0, 0.25, 0.5, 101)


@defect("progress/after-response", "error", **CALL)
class LateProgress(Stdio):
    def answer(self, call):
        response = self.server.encode(self.server.respond(call)) + b"\n"
        if token := meta_of(call.params).get("progressToken"):
            params = {"progressToken": token, "progress": 100}
            late = {"jsonrpc": "2.0", "method": "notifications/progress", "params": params}
            response += self.server.encode(late) + b"\n"
        self.write(response)


@defect("cancel/not-its-own", "error", **CALL)
@as_tool
def cancels_the_call(server, call):
    call.notify("notifications/cancelled", {"requestId": call.id})


# Logs


def log(call, level="info", data="Looking it up."):
    call.notify("notifications/message", {"level": level, "data": data})


@defect("logging/undeclared", "error", **CALL)
@defect("logging/undeclared", "error", revision=STATELESS, transport="http", **CALL)
class LogsInTool(Server):
    def get_book(self, call, book_id):
        log(call)
        return super().get_book(call, book_id)


@defect("logging/undeclared", "error", revision="2024-11-05")
class LogsAtStart(Server):
    def initialize(self, call):
        log(call, "error", "The cover cache is cold.")
        return super().initialize(call)


@defect("logging/undeclared", "warning", **CALL)
class LogsAsThePythonSdkDoes(LogsInTool):
    def capabilities(self, call):
        still = {"listChanged": False}
        return {"tools": still, "prompts": still, "resources": still | {"subscribe": False}}


@legal("logging/undeclared", "logging/below-level")
class LogsBeforeAnyLevel(Rich):
    def initialize(self, call):
        log(call, "debug")
        return super().initialize(call)


@defect("message/params-shape", "error", says="level is not one of", **CALL)
@as_tool
def level_of_python(server, call):
    log(call, "WARN")


@defect("logging/unrequested", "error", revision=STATELESS, **CALL)
@defect("logging/unrequested", "error", revision=STATELESS, transport="http", **CALL)
@as_tool
def always_logs(server, call):
    log(call)


@defect("logging/below-level", "warning", says="info or above", **CALL)
@defect("logging/below-level", "warning", transport="http", **CALL)
@defect("logging/below-level", "warning", revision=STATELESS, **CALL)
@as_tool
def level_ignored(server, call):
    if meta_of(call.params).get("progressToken"):
        log(call, "debug")


@defect("logging/secret", "warning", **CALL)
@as_tool
def logs_its_key(server, call):
    log(call, data={"connecting with": os.environ.get("LIBRARY_API_KEY")})


# Subscriptions


class Listening(Rich):
    def listen(self, call):
        for method, params in self.news({"_meta": {META_SUBSCRIPTION: call.id}}):
            call.notify(f"notifications/{method}", params)
        call.cancelled.wait()


def acknowledgement(tag, **granted):
    return "subscriptions/acknowledged", tag | {"notifications": granted}


@defect("listen/subscription-id", "error", revision=STATELESS)
class UntaggedAcknowledgement(Listening):
    def news(self, tag):
        yield acknowledgement({})


@defect("listen/subscription-id", "error", revision=STATELESS, **CALL)
@as_tool
def pushes_changes(server, call):
    call.notify("notifications/tools/list_changed", {})


@defect("listen/not-asked-for", "error", says="did not ask", revision=STATELESS)
class FilterIgnored(Listening):
    def news(self, tag):
        yield acknowledgement(tag, toolsListChanged=True)
        yield "prompts/list_changed", tag


@defect("listen/not-asked-for", "error", says="before its", revision=STATELESS, transport="http")
class NewsBeforeAcknowledgement(Listening):
    def news(self, tag):
        yield "tools/list_changed", tag
        yield acknowledgement(tag, toolsListChanged=True)


@defect("listen/not-asked-for", "warning", says="promptsListChanged", revision=STATELESS)
class GrantsEverything(Listening):
    def news(self, tag):
        yield acknowledgement(tag, toolsListChanged=True, promptsListChanged=True)


@defect("resources/update-not-subscribed", "warning")
class UpdatesEveryone(Rich):
    def list_prompts(self, call):
        call.notify("notifications/resources/updated", {"uri": "library://info/hours"})
        return super().list_prompts(call)


@defect(
    "listing/silent-change",
    "warning",
    says="prompts",
    select=["jsonrpc/overlapping-requests"],
)
class ChangesSilently(Rich):
    editions = itertools.count()

    def capabilities(self, call):
        return super().capabilities(call) | {"prompts": {"listChanged": True}}

    def list_prompts(self, call):
        return {"prompts": [{"name": f"pick_of_the_day_{next(self.editions)}"}]}


@legal("listing/silent-change", select=["jsonrpc/overlapping-requests"])
class AnnouncesChanges(ChangesSilently):
    def list_prompts(self, call):
        call.notify("notifications/prompts/list_changed", {})
        return super().list_prompts(call)


# Requests for input


def elicit(server, call, params):
    server.ask(call, "elicitation/create", params)


def form(**properties):
    return FORM | {"requestedSchema": {"type": "object", "properties": properties}}


@defect("lifecycle/undeclared-client-capability", "error", says="roots", **CALL)
@defect("lifecycle/undeclared-client-capability", "warning", revision="2025-03-26", **CALL)
@defect("lifecycle/undeclared-client-capability", "error", revision=STATELESS, **CALL)
@as_tool
def asks_for_roots(server, call):
    server.ask(call, "roots/list", {})


@defect("lifecycle/undeclared-client-capability", "warning", says="context", **CALL)
@as_tool
def asks_for_context(server, call):
    server.ask(call, "sampling/createMessage", SAMPLING | {"includeContext": "thisServer"})


@defect("lifecycle/early-request", "warning", says="sampling/createMessage")
class AsksDuringHandshake(Rich):
    def initialize(self, call):
        self.send_request(call, "sampling/createMessage", SAMPLING)
        return super().initialize(call)


@legal("lifecycle/early-request", "jsonrpc/server-request-id", "jsonrpc/stray-response")
class PingsDuringHandshake(Rich):
    def initialize(self, call):
        call.transport.notify(call, {"jsonrpc": "2.0", "id": call.id, "method": "ping"})
        return super().initialize(call)


@defect("input/misplaced", "error", says="prompts/list", revision=STATELESS)
@editing_result("prompts/list")
def listing_asks_for_input(result):
    result |= {"resultType": "input_required", "requestState": "later"}


@defect("input/misplaced", "error", says="neither", revision=STATELESS, **CALL)
@as_tool
def asks_for_nothing(server, call):
    return {"resultType": "input_required"}


@defect("message/params-shape", "error", says="address/type", **CALL)
@as_tool
def nested_form(server, call):
    elicit(server, call, form(address={"type": "object", "properties": {}}))


@defect("elicitation/asks-for-secret", "warning", says="password", **CALL)
@defect("elicitation/asks-for-secret", "warning", revision=STATELESS, **CALL)
@as_tool
def asks_for_password(server, call):
    elicit(server, call, form(password={"type": "string"}))


@legal("elicitation/asks-for-secret", **CALL)
@as_tool
def asks_for_project_key(server, call):
    elicit(server, call, form(project_key={"type": "string"}, reset_password={"type": "boolean"}))


@defect("elicitation/url", "error", says="no valid URL", revision=STATELESS, **CALL)
@as_tool
def relative_url(server, call):
    elicit(server, call, SIGN_IN | {"url": "/sign-in"})


@defect("elicitation/url", "warning", says="HTTPS", revision=STATELESS, **CALL)
@as_tool
def plain_http_url(server, call):
    elicit(server, call, SIGN_IN | {"url": "http://library.example/sign-in"})


@defect("elicitation/unknown-completion", "error", **CALL)
@as_tool
def completes_for_another_client(server, call):
    call.notify("notifications/elicitation/complete", {"elicitationId": "someone-else"})


def after_tool_use(*blocks):
    use = {"type": "tool_use", "id": "use-1", "name": "look", "input": {}}
    messages = [{"role": "assistant", "content": use}, {"role": "user", "content": list(blocks)}]
    return SAMPLING | {"messages": SAMPLING["messages"] + messages}


TOOL_RESULT = {"type": "tool_result", "toolUseId": "use-1", "content": []}


@defect("sampling/unpaired-tool-use", "error", **CALL)
@as_tool
def text_beside_tool_result(server, call):
    server.ask(call, "sampling/createMessage", after_tool_use(TOOL_RESULT, text("Go on.")))


@legal("sampling/unpaired-tool-use", **CALL)
@as_tool
def paired_tool_use(server, call):
    server.ask(call, "sampling/createMessage", after_tool_use(TOOL_RESULT))


# Tasks


@defect("stateless/result-type", "error", says="tasks extension", revision=STATELESS, **TASK)
class TaskForEveryone(Rich):
    def declares_tasks(self, call):
        return True


@defect("tasks/bad-history", "error", says="createdAt", **TASK)
@editing_result("tasks/get")
def timestamp_in_words(result):
    result["createdAt"] = "Thu, 01 Jan 2026 00:00:00 GMT"


@defect("tasks/bad-history", "error", says="final status", **TASK)
class TaskComesBack(Rich):
    statuses = itertools.cycle(["failed", "completed"])

    def get_task(self, call):
        return super().get_task(call) | {"status": next(self.statuses)}


@defect("tasks/result-without-task", "error", **TASK)
@editing_result("tasks/result")
def unrelated_result(result):
    del result["_meta"]


@defect("tasks/input-key-reused", "error", revision=STATELESS, **TASK)
class OneKeyForAllQuestions(Rich):
    def task_state(self, call, task_id, status):
        question = FORM | {"message": f"A question during {call.method}."}
        asked = {"answer": {"method": "elicitation/create", "params": question}}
        return super().task_state(call, task_id, "input_required") | {"inputRequests": asked}
