"""Following one connection's messages, and telling a tape what they amount to.

Rounds of input, pages of a listing and the polling of a task each fold into one outcome.
"""

import itertools
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mcpjig._cassette.recording import Recorded, bare_params, bare_result
from mcpjig._cassette.tape import Tape
from mcpjig._cassette.values import key_of
from mcpjig._client.answers import ARGUMENT_FOR
from mcpjig._protocol import listings, meta, revisions
from mcpjig._protocol.jsonrpc import (
    INVALID_PARAMS,
    UNSUPPORTED_VERSION,
    Object,
    dig,
    is_id,
    is_sound_request,
    kind_of,
    object_at,
    objects_at,
    parts_of,
    response_flaw,
)
from mcpjig._protocol.lifecycles import offered_versions, server_info
from mcpjig._protocol.quoting import excerpt
from mcpjig._protocol.shape import is_number
from mcpjig._serve.peer import CANCELLED, LISTEN

OPENINGS = ("initialize", "server/discover")
# A replay answers these by itself.
HOUSEKEEPING = ("ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe", LISTEN)

Step = tuple[int, Object]


@dataclass(eq=False)
class _Call:
    """A request that is to be recorded, through all of its rounds."""

    method: str
    params: Object
    order: int
    began: float
    steps: list[Step] = field(default_factory=list)
    """Each with its number among all that the connection brought."""
    asked: Object = field(default_factory=dict)
    """The questions of the latest round, by key."""


@dataclass(eq=False)
class Asked:
    """A request that awaits its response."""

    request: Object
    call: _Call | None = None
    answered: bool = False


class Observer:
    def __init__(self, tape: Tape) -> None:
        self.now = time.monotonic
        self._tape = tape
        self._secrets: frozenset[str] = frozenset()
        self._count = itertools.count().__next__
        self._by_id: dict[Any, Asked] = {}
        self._running: dict[_Call, None] = {}
        self._by_token: dict[str, _Call] = {}
        self._by_task: dict[str, _Call] = {}
        self._pages: dict[tuple[str, str], list[Object]] = {}
        self._questions: dict[Any, tuple[Step, list[_Call]]] = {}
        self._unclaimed: list[tuple[Step, list[_Call]]] = []

    def sent(self, message: object) -> Asked | None:
        """Take what the client sent. A request gives the `origin` of what answers it."""
        asked = None
        for part in parts_of(message):
            if is_sound_request(part):
                self._by_id[part["id"]] = asked = Asked(part, self._call_of(part))
            elif kind_of(part) == "response":
                self._take_answer(part)
            elif dig(part, "method") == CANCELLED and is_id(it := dig(part, "params", "requestId")):
                self.cancelled(self._by_id.get(it))
        return None if isinstance(message, list) else asked

    def received(self, message: object, origin: Asked | None = None) -> None:
        """Take what the server sent. Only HTTP tells the request that it belongs to."""
        for part in parts_of(message):
            kind, call = kind_of(part), origin.call if origin else None
            if kind == "notification":
                self._take_notification(part["method"], object_at(part, "params"), call)
            elif kind == "request" and is_id(part["id"]) and str(part["method"]) in ARGUMENT_FOR:
                step = self._count(), {"ask": [_question(part)]}
                self._questions[part["id"]] = step, [call] if call else list(self._running)
            elif kind == "response" and (asked := origin or self._awaiting(part.get("id"))):
                self._take_response(asked, part)

    def saw_headers(self, headers: Mapping[str, str]) -> None:
        self._tape.saw_headers(headers)

    def saw_secrets(self, secrets: frozenset[str]) -> None:
        """Such as the tokens that a sign-in has brought."""
        if secrets is not self._secrets:
            self._secrets = secrets
            with self._tape.lock:
                self._tape.scrubber.know(secrets)

    def cancelled(self, asked: Asked | None) -> None:
        call = asked.call if asked and not asked.answered else None
        if asked and call and call.method == asked.request["method"]:
            self._forget(asked)
            self._conclude(call)

    def dropped(self, asked: Asked | None) -> None:
        """The request got no JSON-RPC response, so there is nothing to record."""
        if asked and not asked.answered:
            self._forget(asked)
            if asked.call and asked.call.method == asked.request["method"]:
                self._end(asked.call)

    # From the client

    def _call_of(self, request: Object) -> _Call | None:
        method, params = request["method"], object_at(request, "params")
        if method in OPENINGS or method in HOUSEKEEPING or method in listings.BY_METHOD:
            return None
        if method.startswith("tasks/"):
            call = self._by_task.get(str(params.get("taskId")))
        else:
            call = self._resumed(method, params) or self._begin(method, params)
        if call and (token := dig(params, "_meta", "progressToken")) is not None:
            self._by_token[key_of(token)] = call
        if call and call.asked and (answers := object_at(params, "inputResponses")):
            questions = [_question(call.asked[key], answers.get(key)) for key in call.asked]
            call.steps.append((self._count(), {"ask": questions}))
            call.asked = {}
        return call

    def _resumed(self, method: str, params: Object) -> _Call | None:
        if "requestState" not in params and "inputResponses" not in params:
            return None
        name = key_of([method, bare_params(params), params.get("requestState")])
        return self._by_task.pop(name, None)

    def _begin(self, method: str, params: Object) -> _Call:
        call = _Call(method, bare_params(params), self._tape.reserve(), self.now())
        self._running[call] = None
        return call

    def _take_answer(self, response: Object) -> None:
        if is_id(response.get("id")) and (found := self._questions.pop(response["id"], None)):
            (number, step), candidates = found
            question = _question(step["ask"][0], response.get("result"))
            if roots := objects_at(question, "answer", "roots"):
                self._tape.take_roots(roots)
            waiting = [call for call in candidates if call in self._running]
            if waiting:
                self._unclaimed.append(((number, {"ask": [question]}), waiting))

    # From the server

    def _take_notification(self, method: object, params: Object, call: _Call | None) -> None:
        step: Object = {}
        if method == "notifications/progress" and is_number(params.get("progress")):
            call = self._by_token.get(key_of(params.get("progressToken")))
            step = {"progress": _members(params, "progress", "total", "message")}
        elif method == "notifications/message" and params.get("level") in meta.LOG_LEVELS:
            step = {"log": _members(params, "level", "logger", "data")}
        elif method == "notifications/resources/updated" and isinstance(params.get("uri"), str):
            step = {"updated": params["uri"]}
        for kind in listings.KINDS:
            if method == f"notifications/{kind.capability}/list_changed":
                self._tape.doubt(kind)
        if "progress" not in step:
            call = call or next(reversed(self._running), None)
        if call and step:
            call.steps.append((self._count(), step))

    def _take_response(self, asked: Asked, response: Object) -> None:
        if asked.answered:
            return
        self._forget(asked)
        method, params = asked.request["method"], object_at(asked.request, "params")
        result = response.get("result")
        flaw = response_flaw(response)
        if not flaw and "result" in response and not isinstance(result, dict):
            flaw = "its result is not an object"
        if flaw:
            if asked.call:
                self._end(asked.call)
                self._tape.on_problem(f"A reply to {excerpt(method)} is not recorded: {flaw}.")
        elif method in OPENINGS:
            self._take_greeting(params, response)
        elif method in listings.BY_METHOD:
            self._introduce_by(params, response)
            self._take_page(listings.BY_METHOD[method], params.get("cursor"), response)
        elif asked.call is None or asked.call not in self._running:
            return
        elif method.startswith("tasks/"):
            self._take_task(asked.call, method, response)
        else:
            self._introduce_by(params, response)
            self._take_outcome(asked.call, response)

    def _take_greeting(self, params: Object, response: Object) -> None:
        result = object_at(response, "result")
        wanted = dig(params, "_meta", meta.PROTOCOL_VERSION)
        agreed = wanted if wanted in offered_versions(response) else result.get("protocolVersion")
        if result and (revision := revisions.find(agreed)):
            client = params.get("capabilities") or dig(params, "_meta", meta.CLIENT_CAPABILITIES)
            self._tape.introduce(revision, server_info(result), result, client)

    def _introduce_by(self, params: Object, response: Object) -> None:
        """A stateless client need not ask who the server is."""
        stamp, result = object_at(params, "_meta"), object_at(response, "result")
        revision = revisions.find(stamp.get(meta.PROTOCOL_VERSION))
        if revision and dig(response, "error", "code") != UNSUPPORTED_VERSION:
            client = stamp.get(meta.CLIENT_CAPABILITIES)
            self._tape.introduce(revision, server_info(result), {}, client)

    def _take_page(self, kind: listings.Listed, cursor: object, response: Object) -> None:
        earlier = [] if cursor is None else self._pages.pop((kind.key, str(cursor)), None)
        if earlier is None:
            return
        if "error" in response:
            if cursor is None:
                self._tape.take_listing(kind, _members(response["error"], "code", "message"))
            return
        earlier += objects_at(response, "result", kind.key)
        if isinstance(following := dig(response, "result", "nextCursor"), str):
            self._pages[kind.key, following] = earlier
        else:
            self._tape.take_listing(kind, earlier)

    def _take_outcome(self, call: _Call, response: Object) -> None:
        result = object_at(response, "result")
        if result.get("resultType") == "input_required":
            call.asked = object_at(result, "inputRequests")
            self._by_task[key_of([call.method, call.params, result.get("requestState")])] = call
        elif "taskId" in (task := _task_in(result)):
            self._by_task[str(task["taskId"])] = call
        else:
            self._conclude(call, response.get("result"), response.get("error"))

    def _take_task(self, call: _Call, method: str, response: Object) -> None:
        task = object_at(response, "result")
        if method == "tasks/result":
            # Some servers refuse, where they should wait, until the task has ended.
            if dig(response, "error", "code") != INVALID_PARAMS:
                self._conclude(call, response.get("result"), response.get("error"))
        elif isinstance(task.get("result"), dict):
            self._conclude(call, task["result"])
        elif not response_flaw({"jsonrpc": "2.0", "error": task.get("error")}):
            self._conclude(call, None, task["error"])
        elif method == "tasks/cancel" and "result" in response:
            self._conclude(call)
        else:
            call.asked = object_at(task, "inputRequests") or call.asked

    def _conclude(self, call: _Call, result: Any = None, error: Any = None) -> None:
        self._end(call)
        steps = sorted([*call.steps, *self._claim_questions(call)], key=lambda step: step[0])
        recorded = Recorded(
            method=call.method,
            params=call.params,
            during=[step for _, step in steps],
            result=None if result is None else bare_result(result),
            error=None if error is None else _members(error, "code", "message", "data"),
            seconds=round(self.now() - call.began, 3),
        )
        self._tape.add(call.order, recorded)

    def _claim_questions(self, call: _Call) -> list[Step]:
        """A pipe does not say which call asked. The first to end after the answer is the likeliest.

        It takes one such question, and all that no other call can have asked.
        """
        possible = [it for it in self._unclaimed if call in it[1]]
        certain = [it for it in possible if self._running.keys().isdisjoint(it[1])]
        claimed = certain or possible[:1]
        self._unclaimed = [it for it in self._unclaimed if it not in claimed]
        return [step for step, _ in claimed]

    def _awaiting(self, request_id: object) -> Asked | None:
        return self._by_id.get(request_id) if is_id(request_id) else None

    def _forget(self, asked: Asked) -> None:
        asked.answered = True
        if self._by_id.get(asked.request["id"]) is asked:
            del self._by_id[asked.request["id"]]

    def _end(self, call: _Call) -> None:
        self._running.pop(call, None)
        self._by_token = {token: it for token, it in self._by_token.items() if it is not call}
        self._by_task = {name: it for name, it in self._by_task.items() if it is not call}


def _question(request: object, answer: object = None) -> Object:
    """Without an answer, the client refused it."""
    question = {
        "method": dig(request, "method"),
        "params": bare_params(object_at(request, "params")),
    }
    return question | {"answer": bare_result(answer)} if isinstance(answer, dict) else question


def _task_in(result: Object) -> Object:
    if result.get("resultType") == "task":
        return result
    return object_at(result, "task") or object_at(result, "_meta", "modelcontextprotocol.io/task")


def _members(value: Object, *keys: str) -> Object:
    return {key: value[key] for key in keys if value.get(key) is not None}
