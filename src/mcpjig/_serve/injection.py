"""Choosing the requests that faults strike, and what each kind then does."""

import asyncio
import random
import threading
from collections.abc import Callable, Iterable
from copy import deepcopy
from fnmatch import fnmatchcase
from functools import partial
from http import HTTPStatus

from mcpjig._errors import UsageError
from mcpjig._protocol import meta
from mcpjig._protocol.content import error_result
from mcpjig._protocol.jsonrpc import Object, dig, object_at
from mcpjig._protocol.strict_json import decode, encode
from mcpjig._schema.violations import invalid_arguments
from mcpjig._serve.exchange import Exchange
from mcpjig._serve.faults import Fault, option

ToolLookup = Callable[[str], Object | None]

BEARER_CHALLENGE = {"WWW-Authenticate": 'Bearer error="invalid_token"'}
# Far from any id that a client counts up to, so that no other request gets the response.
_ID_OFFSET = 1_000_000_000


class _Armed:
    """A fault, with its own count of the requests that it aims at and its own dice."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault
        self._seen = 0
        self._dice = random.Random(f"{fault.kind} {fault.seed or 0}")

    def strikes(self, exchange: Exchange) -> bool:
        fault = self.fault
        if not fnmatchcase(exchange.method, fault.method or "tools/call"):
            return False
        name = str(exchange.params.get("name"))
        if fault.tool not in (None, name) and not fnmatchcase(name, str(fault.tool)):
            return False
        self._seen += 1
        chosen = [fault.nth] if isinstance(fault.nth, int) else fault.nth
        if chosen is not None and self._seen not in chosen:
            return False
        return fault.probability is None or self._dice.random() < fault.probability

    def delay(self) -> float:
        seconds: float = option(self.fault, "seconds")
        return seconds + self._dice.uniform(0, option(self.fault, "jitter"))


class Faults:
    """Of the faults that strike one request, all latencies apply, and the first of the others."""

    def __init__(self, faults: Iterable[Fault] = ()) -> None:
        self._armed: list[_Armed] = []
        self._lock = threading.Lock()
        self.add(faults)

    def add(self, faults: Iterable[Fault]) -> None:
        faults = list(faults)
        for fault in faults:
            if not isinstance(fault, Fault):
                raise UsageError(f"Expected a Fault, such as Fault('hang'), not {fault!r}.")
        self._armed = [*self._armed, *map(_Armed, faults)]

    def checkpoint(self) -> Callable[[], None]:
        """Gives what takes each fault's count and dice back to where they are now."""
        saved = deepcopy(self._armed)

        def rewind() -> None:
            self._armed = deepcopy(saved)

        return rewind

    def strike(
        self, exchange: Exchange, proceed: Callable[[Exchange], None], tool: ToolLookup
    ) -> bool:
        """Whether a fault took the request over. It calls `proceed` if the server is to see it."""
        # The later rounds of a call that needed input are not calls of their own.
        if not self._armed or "requestState" in exchange.params:
            return False
        with self._lock:
            striking = [armed for armed in self._armed if armed.strikes(exchange)]
            delays = [armed.delay() for armed in striking if armed.fault.kind == "latency"]
        others = [armed.fault for armed in striking if armed.fault.kind != "latency"][:1]
        if not striking:
            return False
        exchange.faults = (*["latency"][: len(delays)], *(fault.kind for fault in others))
        act = partial(_act, others[0], proceed, tool) if others else proceed
        if delays:
            timer = asyncio.get_running_loop().call_later(sum(delays), act, exchange)
            exchange.on_abandon = timer.cancel
        else:
            act(exchange)
        return True


def _act(
    fault: Fault, proceed: Callable[[Exchange], None], tool: ToolLookup, exchange: Exchange
) -> None:
    match fault.kind:
        case "hang":
            pass
        case "rpc_error":
            exchange.fail(option(fault, "code"), option(fault, "message"))
        case "tool_error":
            result = error_result(option(fault, "message"))
            if dig(exchange.params, "_meta", meta.PROTOCOL_VERSION):
                result["resultType"] = "complete"
            exchange.succeed(result)
        case "disconnect" | "crash":
            exchange.cut(crash=fault.kind == "crash")
        case "rate_limit" | "server_error":
            status = 429 if fault.kind == "rate_limit" else option(fault, "status")
            wait = option(fault, "retry_after")
            phrase = HTTPStatus(status).phrase if status in list(HTTPStatus) else "Server Error"
            headers = {} if wait is None else {"Retry-After": str(wait)}
            exchange.refuse(status, phrase.encode(), headers)
        case "unauthorized":
            exchange.refuse(401, b"Unauthorized", BEARER_CHALLENGE)
        case "expired_session":
            exchange.refuse(404, b"Session not found")
        case _:
            exchange.distort = partial(_distort, fault, tool, exchange)
            proceed(exchange)


def _distort(fault: Fault, tool: ToolLookup, exchange: Exchange, raw: bytes, status: int) -> None:
    if fault.kind == "truncate":
        exchange.cut(raw[: len(raw) // 2])
        return
    response, flaws = decode(raw)
    if fault.kind == "malformed_json":
        raw = raw.rstrip()[:-1] + b",}"
    elif isinstance(response, dict) and not flaws:
        if fault.kind == "wrong_id":
            given = exchange.id
            response["id"] = given + _ID_OFFSET if isinstance(given, int) else f"not-{given}"
        elif fault.kind == "oversized":
            _pad(response, "x" * option(fault, "size"))
        else:
            called = str(exchange.params.get("name")) if exchange.method == "tools/call" else ""
            schema = dig(tool(called), "outputSchema")
            broken = _broken(object_at(response, "result"), schema)
            response = {"jsonrpc": "2.0", "id": exchange.id, "result": broken}
        raw = encode(response)
    exchange.finish(raw, status)


def _pad(response: Object, padding: str) -> None:
    result = object_at(response, "result")
    if isinstance(result.get("content"), list):
        result["content"].append({"type": "text", "text": padding})
    elif isinstance(response.get("error"), dict):
        response["error"]["data"] = padding
    else:
        result["_meta"] = object_at(result, "_meta") | {"padding": padding}


def _broken(result: Object, output_schema: object) -> object:
    """A result against its tool's output schema or, without one, against the protocol's."""
    structured = result.get("structuredContent")
    if output_schema is not None and "structuredContent" in result:
        rest = {key: value for key, value in result.items() if key != "structuredContent"}
        wrong = invalid_arguments(output_schema, structured) if type(structured) is dict else []
        # Leaving it out breaks even a schema that accepts everything.
        return rest | {"structuredContent": wrong[0].arguments} if wrong else rest
    for key, value in result.items():
        if key != "_meta" and isinstance(value, list | dict):
            return result | {key: "not what the schema says"}
    return "not what the schema says"
