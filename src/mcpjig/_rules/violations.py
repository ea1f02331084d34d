"""Every place where a message departs from its shape, sorted by the rule that reports it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from mcpjig._protocol.listings import BY_METHOD
from mcpjig._protocol.quoting import excerpt, pointer
from mcpjig._protocol.shape import Violation
from mcpjig._protocol.shapes import result_violations
from mcpjig._rules.rule import Problem
from mcpjig._rules.sites import Exchange
from mcpjig._rules.traffic import Traffic

Topic = Literal["result-type", "cache", "cursor", "definition", "rest"]

_TOPICS: dict[object, Topic] = {
    "resultType": "result-type",
    "ttlMs": "cache",
    "cacheScope": "cache",
    "nextCursor": "cursor",
}


def violations(exchange: Exchange, traffic: Traffic, topic: Topic) -> Iterator[Violation]:
    if exchange.response is None or exchange.error or "result" not in exchange.response.value:
        return
    if exchange.violations is None:
        result = exchange.response.value["result"]
        exchange.violations = result_violations(
            traffic.revision, exchange.method, result, params=exchange.params
        )
    yield from (found for found in exchange.violations if _topic(exchange, found) == topic)


def _topic(exchange: Exchange, violation: Violation) -> Topic:
    path, listed = violation.path, BY_METHOD.get(exchange.method)
    if listed and len(path) > 2 and path[0] == listed.key:
        return "definition"
    about_task = exchange.method.startswith("tasks/") or exchange.result.get("resultType") == "task"
    if not path or (about_task and path[0] == "ttlMs"):
        return "rest"
    return _TOPICS.get(path[0], "rest")


def as_problem(violation: Violation, holder: str, prefix: tuple[str, ...] = ()) -> Problem:
    """`holder` names what the violation's path starts from, as in "a tools/call result"."""
    place = excerpt(pointer("*" if isinstance(step, int) else step for step in violation.path)[1:])
    if violation.missing:
        message = f"{holder} lacks {place}."
    else:
        message = f"{f'In {holder}, {place}' if place else holder} is not {violation.expected}."
    problem = Problem(message[0].upper() + message[1:], expected=violation.expected)
    return replace(problem, got=violation.got, path=(*prefix, *violation.path))
