"""Folding all that belongs to a request into one exchange: its rounds, its task, its progress."""

import itertools
import re
import time
from dataclasses import dataclass, field
from typing import Any

from mcpjig._cassette.recording import Recorded, bare_params, bare_result, described
from mcpjig._cassette.tape import Tape
from mcpjig._cassette.values import key_of, leaves
from mcpjig._client.answers import ARGUMENT_FOR
from mcpjig._protocol import meta
from mcpjig._protocol.jsonrpc import (
    INVALID_PARAMS,
    Object,
    dig,
    is_id,
    object_at,
    objects_at,
    response_flaw,
)
from mcpjig._protocol.shape import is_number

Step = tuple[int, Object]
"""With its number among all that the connection brought."""

# A question may hold a shorter value by chance.
_SHORTEST_QUOTE = 3
_GUESSED = (
    "The server asked while several calls were running, so which of them asked is a guess. "
    "To be sure, record over Streamable HTTP, or one call at a time."
)


@dataclass(eq=False)
class Call:
    """A request that is to be recorded, through all of its rounds."""

    method: str
    params: Object
    order: int
    began: float
    steps: list[Step] = field(default_factory=list)
    asked: Object = field(default_factory=dict)
    """The questions of the latest round, by key."""


@dataclass(eq=False)
class _Question:
    """One that the server put as a request of its own. A pipe does not say for which call."""

    number: int
    question: Object
    suspects: list[Call]


class Calls:
    """Those that are running on one connection. Each goes to the tape when it ends."""

    def __init__(self, tape: Tape) -> None:
        self.now = time.monotonic
        self._tape = tape
        self._count = itertools.count().__next__
        self._running: dict[Call, None] = {}
        self._by_token: dict[str, Call] = {}
        self._by_task: dict[str, Call] = {}
        self._by_round: dict[str, Call] = {}
        self._unanswered: dict[Any, _Question] = {}
        self._unclaimed: list[_Question] = []
        self._has_guessed = False

    # From the client

    def take_request(self, method: str, params: Object) -> Call | None:
        """The call that it begins or goes on with."""
        if method.startswith("tasks/"):
            call = self._by_task.get(str(params.get("taskId")))
        else:
            call = self._resumed(method, params) or self._begin(method, params)
        if call and (token := dig(params, "_meta", "progressToken")) is not None:
            self._by_token[key_of(token)] = call
        if call and call.asked and (answers := object_at(params, "inputResponses")):
            asked, call.asked = call.asked.items(), {}
            questions = [_question(it, answers.get(key)) for key, it in asked if is_question(it)]
            call.steps.append((self._count(), {"ask": questions}))
        return call

    def take_answer(self, response: Object) -> None:
        given = response.get("id")
        if not is_id(given) or not (open_one := self._unanswered.pop(given, None)):
            return
        open_one.question = _question(open_one.question, response.get("result"))
        if roots := objects_at(open_one.question, "answer", "roots"):
            self._tape.take_roots(roots)
        if not self._running.keys().isdisjoint(open_one.suspects):
            self._unclaimed.append(open_one)

    def _resumed(self, method: str, params: Object) -> Call | None:
        if "requestState" not in params and "inputResponses" not in params:
            return None
        name = _round_name(method, bare_params(params), params.get("requestState"))
        return self._by_round.pop(name, None)

    def _begin(self, method: str, params: Object) -> Call:
        call = Call(method, bare_params(params), self._tape.reserve(), self.now())
        self._running[call] = None
        return call

    # From the server. Only HTTP tells the `origin`, on whose response a message came.

    def take_question(self, request: Object, origin: Call | None) -> None:
        suspects = [origin] if origin else _likeliest_to_ask(request, list(self._running))
        self._unanswered[request["id"]] = _Question(self._count(), request, suspects)

    def take_notification(self, method: object, params: Object, origin: Call | None) -> None:
        likeliest = origin or next(reversed(self._running), None)
        if method == "notifications/progress" and is_number(params.get("progress")):
            call = self._by_token.get(key_of(params.get("progressToken")))
            self._add_step(call, progress=members(params, "progress", "total", "message"))
        elif method == "notifications/message" and params.get("level") in meta.LOG_LEVELS:
            self._add_step(likeliest, log=members(params, "level", "logger", "data"))
        elif method == "notifications/resources/updated" and isinstance(params.get("uri"), str):
            if likeliest:
                self._add_step(likeliest, updated=params["uri"])
            else:
                self._tape.take_update(params["uri"])

    def take_response(self, call: Call, method: str, response: Object) -> None:
        if call not in self._running:
            return
        result = object_at(response, "result")
        if method.startswith("tasks/"):
            self._take_task(call, method, response)
        elif result.get("resultType") == "input_required":
            call.asked = object_at(result, "inputRequests")
            self._by_round[_round_name(call.method, call.params, result.get("requestState"))] = call
        elif "taskId" in (task := _task_in(result)):
            self._by_task[str(task["taskId"])] = call
        else:
            self.conclude(call, response.get("result"), response.get("error"))

    def _add_step(self, call: Call | None, **step: object) -> None:
        if call:
            call.steps.append((self._count(), step))

    def _take_task(self, call: Call, method: str, response: Object) -> None:
        task = object_at(response, "result")
        if method == "tasks/result":
            # Some servers refuse, where they should wait, until the task has ended.
            if dig(response, "error", "code") != INVALID_PARAMS:
                self.conclude(call, response.get("result"), response.get("error"))
        elif isinstance(task.get("result"), dict):
            self.conclude(call, task["result"])
        elif not response_flaw({"jsonrpc": "2.0", "error": task.get("error")}):
            self.conclude(call, error=task["error"])
        elif method == "tasks/cancel" and "result" in response:
            self.conclude(call)
        else:
            call.asked = object_at(task, "inputRequests") or call.asked

    # Ending

    def conclude(self, call: Call, result: Any = None, error: Any = None) -> None:
        """With neither result nor error, the client gave up on it."""
        self._end(call)
        steps = sorted([*call.steps, *self._claim_questions(call)], key=lambda step: step[0])
        recorded = Recorded(
            method=call.method,
            params=call.params,
            during=[step for _, step in steps],
            result=None if result is None else bare_result(result),
            error=None if error is None else members(error, "code", "message", "data"),
            seconds=round(self.now() - call.began, 3),
        )
        self._tape.add(call.order, recorded)

    def lose(self, call: Call, why: str) -> None:
        """It has no outcome that could be recorded."""
        self._end(call)
        request = described(call.method, self._tape.scrubber.params(call.params))
        self._tape.on_problem(self._tape.scrubber.text(f"{request} is not recorded: {why}."))

    def _claim_questions(self, call: Call) -> list[Step]:
        """It takes the questions that no other call can have asked, or else its share of them.

        The first call to end is the likeliest to have asked first, and calls tend to take turns.
        """
        possible = [it for it in self._unclaimed if call in it.suspects]
        claimed = [it for it in possible if self._running.keys().isdisjoint(it.suspects)]
        if possible and not claimed:
            claimed = possible[:: 1 + len(self._running.keys() & possible[0].suspects)]
            if not self._has_guessed:
                self._has_guessed = True
                self._tape.on_problem(_GUESSED)
        self._unclaimed = [it for it in self._unclaimed if it not in claimed]
        return [(it.number, {"ask": [it.question]}) for it in claimed]

    def _end(self, call: Call) -> None:
        self._running.pop(call, None)
        for names in (self._by_token, self._by_task, self._by_round):
            for name in [name for name, it in names.items() if it is call]:
                del names[name]


def _likeliest_to_ask(request: Object, calls: list[Call]) -> list[Call]:
    """Those of whose arguments it quotes the most, as in "Delete a.txt?"."""
    if len(calls) < 2:
        return calls
    said = [dig(request, "params", key) for key in ("message", "messages")]
    text = "\n".join(leaf for _, leaf in leaves(said) if isinstance(leaf, str))
    quoted = {
        it: sum(_quotes(text, leaf) for _, leaf in leaves(it.params.get("arguments")))
        for it in calls
    }
    most = max(quoted.values())
    return [it for it in calls if quoted[it] == most]


def _quotes(text: str, value: object) -> bool:
    spelt = str(value)
    if type(value) not in (str, int) or len(spelt) < _SHORTEST_QUOTE or spelt not in text:
        return False
    return bool(re.search(rf"(?<!\w){re.escape(spelt)}(?!\w)", text))


def is_question(request: object) -> bool:
    return str(dig(request, "method")) in ARGUMENT_FOR


def members(value: Object, *keys: str) -> Object:
    return {key: value[key] for key in keys if value.get(key) is not None}


def _question(request: Object, answer: object) -> Object:
    """Without an answer, the client refused it."""
    question = {"method": request["method"], "params": bare_params(object_at(request, "params"))}
    return question | {"answer": bare_result(answer)} if isinstance(answer, dict) else question


def _round_name(method: str, params: Object, state: object) -> str:
    return key_of([method, params, state])


def _task_in(result: Object) -> Object:
    if result.get("resultType") == "task":
        return result
    return object_at(result, "task") or object_at(result, "_meta", "modelcontextprotocol.io/task")
