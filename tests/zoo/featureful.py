"""A correct server that uses every optional feature, so that most rules have something to judge.

Beyond the reference it has logs, completion, subscriptions, icons, every kind of content,
elicitation, sampling, tasks, a mirrored argument and a stream that must be resumed. Nothing in
this file is wrong on purpose.
"""

import hmac
import itertools
import json
import queue
import secrets

import catalogue
from reference import (
    HEADER_MISMATCH,
    INVALID_PARAMS,
    LOG_LEVELS,
    META_CAPABILITIES,
    META_LOG_LEVEL,
    META_SUBSCRIPTION,
    METHOD_NOT_FOUND,
    Http,
    RpcError,
    Server,
    Stdio,
    meta_of,
    text,
)

MISSING_CAPABILITY = -32021
TASKS_EXTENSION = "io.modelcontextprotocol/tasks"
RELATED_TASK = "io.modelcontextprotocol/related-task"
ICONS = [{"src": f"data:image/png;base64,{catalogue.PNG}", "mimeType": "image/png"}]
STAMP = "2026-01-01T00:00:00Z"

FORM = {
    "message": "Which name shall go on the card?",
    "requestedSchema": {"type": "object", "properties": {"name": {"type": "string"}}},
}
SAMPLING = {"messages": [{"role": "user", "content": text("Suggest a book.")}], "maxTokens": 50}
SIGN_IN = {"mode": "url", "message": "Sign in.", "url": "https://library.example/sign-in"}


def definition(name, description, properties=None, **fields):
    return {
        "name": name,
        "title": name.replace("_", " ").capitalize(),
        "description": description,
        "inputSchema": catalogue.object_schema(properties or {}, properties or ()),
        "annotations": dict(catalogue.READ_ONLY),
        **fields,
    }


class InputRequired(Exception):
    """Carries the result by which a stateless server asks for input."""


class RichStdio(Stdio):
    def on_eof(self):
        for call in list(self.session.in_flight.values()):
            call.cancelled.set()


class RichHttp(Http):
    parked = {}
    """The responses that wait for their stream to be resumed, by the id of its last event."""

    def check_mirrored_headers(self, call):
        super().check_mirrored_headers(call)
        if call.method == "tools/call" and call.params.get("name") == "describe_branch":
            arguments = call.params.get("arguments")
            branch = arguments.get("branch") if isinstance(arguments, dict) else None
            if branch in ("north", "south") and self.headers.get("Mcp-Param-Branch") != branch:
                message = "The Mcp-Param-Branch header is missing or does not match the body"
                raise RpcError(HEADER_MISMATCH, message, status=400)

    def reply(self, status, response, revision):
        params = self.message.get("params") if isinstance(self.message, dict) else None
        slow = isinstance(params, dict) and params.get("name") == "render_cover"
        if not (slow and revision == "2025-11-25" and status == 200 and self.can_stream()):
            return super().reply(status, response, revision)
        self.open_stream(revision)
        self.parked[event_id := secrets.token_hex(8)] = response
        self.write_chunk(self.parting_event(event_id))
        self.write_chunk(b"")

    def parting_event(self, event_id):
        return f"id: {event_id}\nretry: 1\ndata:\n\n".encode()

    def on_get(self):
        if self.headers.get("Last-Event-ID") not in self.parked:
            return super().on_get()
        self.session = self.find_session()
        super().reply(200, self.parked.pop(self.headers["Last-Event-ID"]), None)


class Rich(Server):
    stdio_class, http_class = RichStdio, RichHttp

    def __init__(self):
        self.request_ids = itertools.count(1)
        self.answers, self.tasks, self.key = {}, {}, secrets.token_bytes(16)
        super().__init__()

    def setup(self):
        """Subclasses that override this call it first."""
        branch = {
            "type": "string",
            "enum": ["north", "south"],
            "description": "Which branch to describe.",
            "x-mcp-header": "Branch",
        }
        added = [
            definition(
                "describe_branch",
                "Describe one branch of the library, with its rules and its logo.",
                {"branch": branch},
                icons=ICONS,
                _meta={"example.library/since": "1.4"},
            ),
            definition("order_card", "Ask the reader for a name, and preview a library card."),
            definition("suggest_book", "Have the host's model suggest something to read."),
            definition("show_loans", "Have the reader sign in on the web, and list their loans."),
            definition(
                "audit_stock",
                "Compare the shelves with the catalogue, as a task if the client wants one.",
                execution={"taskSupport": "optional"},
            ),
        ]
        self.tools += added
        self.tool_handlers |= {tool["name"]: getattr(self, tool["name"]) for tool in added}

    # Lifecycle

    def capabilities(self, call):
        declared = {
            "tools": {"listChanged": True},
            "resources": {"subscribe": True},
            "prompts": {},
            "logging": {},
            "completions": {},
        }
        if call.stateless:
            declared["extensions"] = {TASKS_EXTENSION: {}}
        elif call.revision == "2025-11-25":
            declared["tasks"] = {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}
        return declared

    def initialize(self, call):
        result = super().initialize(call)
        call.session.client = call.params["capabilities"]
        return result | {"serverInfo": catalogue.SERVER_INFO | {"icons": ICONS}}

    def client_capabilities(self, call):
        return meta_of(call.params)[META_CAPABILITIES] if call.stateless else call.session.client

    def methods(self, call):
        added = {"completion/complete": self.complete}
        if not call.stateless:
            added |= {
                "logging/setLevel": self.set_level,
                "resources/subscribe": self.subscribe,
                "resources/unsubscribe": lambda call: {},
            }
        if call.stateless or call.revision == "2025-11-25":
            added |= {"tasks/get": self.get_task, "tasks/cancel": self.cancel_task}
        if call.revision == "2025-11-25":
            added |= {"tasks/result": self.task_result, "tasks/list": self.list_tasks}
        return super().methods(call) | added

    def finish_stateless(self, call, result):
        if trace := meta_of(call.params).get("traceparent"):
            result = result | {"_meta": result.get("_meta", {}) | {"traceparent": trace}}
        return super().finish_stateless(call, result)

    # Logs, completion and subscriptions

    def set_level(self, call):
        if call.params.get("level") not in LOG_LEVELS:
            raise RpcError(INVALID_PARAMS, f"level must be one of {', '.join(LOG_LEVELS)}")
        call.session.level = call.params["level"]
        return {}

    def log(self, call, level, data):
        chosen = getattr(call.session, "level", "info")
        if call.stateless:
            chosen = meta_of(call.params).get(META_LOG_LEVEL)
        if chosen and LOG_LEVELS.index(level) >= LOG_LEVELS.index(chosen):
            call.notify("notifications/message", {"level": level, "data": data})

    def complete(self, call):
        name = self.param(call, "ref", dict).get("name")
        if name not in [prompt["name"] for prompt in catalogue.PROMPTS]:
            raise RpcError(INVALID_PARAMS, "Unknown prompt")
        return {"completion": {"values": list(catalogue.GENRES), "hasMore": False}}

    def subscribe(self, call):
        call.notify("notifications/resources/updated", {"uri": self.param(call, "uri", str)})
        return {}

    def listen(self, call):
        wanted = self.param(call, "notifications", dict).get("toolsListChanged") is True
        tag = {"_meta": {META_SUBSCRIPTION: call.id}}
        granted = {"toolsListChanged": True} if wanted else {}
        call.notify("notifications/subscriptions/acknowledged", tag | {"notifications": granted})
        if wanted:
            call.notify("notifications/tools/list_changed", tag)
        while not call.cancelled.wait(5):
            call.transport.keep_alive(call)
        return tag

    # Asking the client

    def accept(self, message, session, transport):
        call = super().accept(message, session, transport)
        if "method" not in message and (waiting := self.answers.get(str(message.get("id")))):
            waiting.put(message.get("result", {}))
        return call

    def send_request(self, call, method, params):
        request = {"jsonrpc": "2.0", "id": next(self.request_ids), "method": method}
        self.answers[str(request["id"])] = queue.SimpleQueue()
        call.transport.notify(call, request | {"params": params})
        return request["id"]

    def ask(self, call, method, params):
        """The client's result, in either era."""
        if call.stateless:
            return self.ask_by_retry(call, method, params)
        waiting = self.answers[str(self.send_request(call, method, params))]
        while not call.cancelled.is_set():
            try:
                return waiting.get(timeout=0.1)
            except queue.Empty:
                pass
        return {}

    def ask_by_retry(self, call, method, params):
        state = hmac.new(self.key, call.params["name"].encode(), "sha256").hexdigest()
        responses = self.param(call, "inputResponses", dict, default={})
        if "answer" not in responses:
            asked = {"answer": {"method": method, "params": params}}
            raise InputRequired(
                {"resultType": "input_required", "inputRequests": asked, "requestState": state}
            )
        if call.params.get("requestState") != state or not isinstance(responses["answer"], dict):
            raise RpcError(INVALID_PARAMS, "The requestState or an answer is not valid")
        return responses["answer"]

    def can_elicit(self, call, mode):
        modes = self.client_capabilities(call).get("elicitation")
        introduced = "2025-11-25" if mode == "url" else "2025-06-18"
        return call.revision >= introduced and modes is not None and mode in (modes or ["form"])

    # Tools

    def call_tool(self, call):
        if self.runs_as_task(call):
            return self.start_task(call, super().call_tool(call))
        try:
            return super().call_tool(call)
        except InputRequired as interim:
            return interim.args[0]

    def describe_branch(self, call, branch):
        self.log(call, "debug", "Looking the branch up.")
        self.log(call, "info", {"branch": branch})
        rules, logo = catalogue.RESOURCES[0], catalogue.RESOURCES[2]
        embedded = {"uri": logo["uri"], "mimeType": logo["mimeType"], "blob": catalogue.PNG}
        content = [text(f"The {branch} branch."), {"type": "resource", "resource": embedded}]
        if call.revision >= "2025-06-18":
            content.append({"type": "resource_link", **rules})
        return {"content": content}

    def order_card(self, call):
        able = self.can_elicit(call, "form")
        answer = self.ask(call, "elicitation/create", FORM) if able else {}
        return {"content": [text(f"A card for {json.dumps(answer.get('content', 'a guest'))}.")]}

    def suggest_book(self, call):
        if "sampling" not in self.client_capabilities(call):
            return {"content": [text("Middlemarch is always a good choice.")]}
        if not call.stateless:
            given_up = self.send_request(call, "ping", {})
            call.notify("notifications/cancelled", {"requestId": given_up})
        answer = self.ask(call, "sampling/createMessage", SAMPLING)
        return {"content": [text(f"The model {answer.get('model')} made a suggestion.")]}

    def show_loans(self, call):
        if self.can_elicit(call, "url"):
            named = {} if call.stateless else {"elicitationId": secrets.token_hex(8)}
            self.ask(call, "elicitation/create", SIGN_IN | named)
            if named:
                call.notify("notifications/elicitation/complete", named)
        return {"content": [text("A guest has no loans.")]}

    def audit_stock(self, call):
        return {"content": [text("Every book is on its shelf.")]}

    # Tasks. The work is done at once, so a task is `working` only in the reply that creates it.

    def declares_tasks(self, call):
        return TASKS_EXTENSION in self.client_capabilities(call).get("extensions", {})

    def runs_as_task(self, call):
        able = call.params.get("name") == "audit_stock"
        if call.stateless:
            return able and self.declares_tasks(call)
        asked = call.revision == "2025-11-25" and "task" in call.params
        if asked and not able:
            raise RpcError(METHOD_NOT_FOUND, "This tool does not run as a task")
        return asked

    def task_state(self, call, task_id, status):
        stamps = {"createdAt": STAMP, "lastUpdatedAt": STAMP}
        return {"taskId": task_id, "status": status, **stamps} | {
            "ttlMs" if call.stateless else "ttl": 60_000
        }

    def start_task(self, call, result):
        self.tasks[task_id := secrets.token_hex(16)] = result
        task = self.task_state(call, task_id, "working")
        return {"resultType": "task", **task} if call.stateless else {"task": task}

    def known_task(self, call):
        if call.stateless and not self.declares_tasks(call):
            needed = {"requiredCapabilities": {"extensions": {TASKS_EXTENSION: {}}}}
            raise RpcError(MISSING_CAPABILITY, "Declare the tasks extension", needed, status=400)
        if (task_id := self.param(call, "taskId", str)) not in self.tasks:
            raise RpcError(INVALID_PARAMS, "Unknown task")
        return task_id

    def get_task(self, call):
        task = self.task_state(call, task_id := self.known_task(call), "completed")
        if call.stateless:
            task["result"] = {"resultType": "complete", **self.tasks[task_id]}
        return task

    def task_result(self, call):
        task_id = self.known_task(call)
        return self.tasks[task_id] | {"_meta": {RELATED_TASK: {"taskId": task_id}}}

    def list_tasks(self, call):
        if "cursor" in call.params:
            raise RpcError(INVALID_PARAMS, "Invalid cursor: list again without one")
        return {"tasks": [self.task_state(call, task_id, "completed") for task_id in self.tasks]}

    def cancel_task(self, call):
        self.known_task(call)
        if not call.stateless:
            raise RpcError(INVALID_PARAMS, "The task has already ended")
        return {}
