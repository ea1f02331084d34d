"""Requests that end in a valid result or an exception."""

import asyncio
import json
from collections.abc import Awaitable
from functools import partial
from typing import TYPE_CHECKING

from mcpjig._core.errors import ProtocolError, RequestTimeout, RpcError, TransportError
from mcpjig._core.protocol import meta
from mcpjig._core.protocol.headers import SESSION, annotation_flaws, mirrored_arguments
from mcpjig._core.protocol.jsonrpc import HEADER_MISMATCH, METHOD_NOT_FOUND, Object, dig, object_at
from mcpjig._core.protocol.limits import MAX_INPUT_ROUNDS
from mcpjig._core.protocol.listings import TOOLS, ListingKind
from mcpjig._core.protocol.quoting import brief, excerpt
from mcpjig._core.protocol.shapes.messages import result_violations
from mcpjig._core.protocol.shapes.vocabulary import Violation
from mcpjig._core.schema.walking import subschemas
from mcpjig._wire.client.input_handlers import ARGUMENT_FOR
from mcpjig._wire.client.interception import InterceptedRequest, Interceptor
from mcpjig._wire.client.session.connection import malformed
from mcpjig._wire.client.session.session import Session
from mcpjig._wire.transport.interface import Reply, label

if TYPE_CHECKING:
    from mcpjig._core.schema.validation import Schema

# The specification tells clients how to read a result without these, so they are left to `check`.
_TOLERATED_IF_MISSING = (("resultType",), ("ttlMs",), ("cacheScope",))
_MAY_ASK_FOR_INPUT = ("tools/call", "prompts/get", "resources/read")


class Requester:
    def __init__(self, session: Session, *, validate: bool) -> None:
        self.session = session
        self.validate = validate
        self.interceptor: Interceptor | None = None
        self._tools: dict[str, Object] | None = None
        self._listing = asyncio.Lock()
        self._output_schemas: dict[str, Schema] = {}
        self._unfit_for_http: dict[str, str] = {}

    async def request(
        self, method: str, params: Object | None = None, *, timeout: float | None = None
    ) -> Object:
        reply = await self.session.send(self.session.build(method, params), timeout=timeout)
        return self.result_of(reply, method, params)

    def intercepted(
        self, method: str, params: Object, tool: Object | None = None, timeout: float | None = None
    ) -> Awaitable[Object]:
        """`request_with_input`, through the interceptor if there is one."""
        if self.interceptor is None:
            return self.request_with_input(method, params, tool=tool, timeout=timeout)
        send = partial(self.request_with_input, method, tool=tool, timeout=timeout)
        return self.interceptor(InterceptedRequest(self.session, method, params, tool, send))

    async def request_with_input(
        self,
        method: str,
        params: Object,
        *,
        tool: Object | None = None,
        timeout: float | None = None,
    ) -> Object:
        """A request, repeated with our answers for as long as the server asks for input.

        `tool` is the definition of the tool that it calls.
        """
        session, sent, rounds, headers = self.session, params, 0, None
        while True:
            request = session.build(method, sent)
            if tool and session.mirrors_headers:
                arguments = object_at(request, "params", "arguments")
                headers = mirrored_arguments(tool.get("inputSchema"), arguments)
            reply = await session.send(request, timeout=timeout, headers=headers)
            result = self.result_of(reply, method, sent)
            if result.get("resultType") != "input_required":
                return result
            if (rounds := rounds + 1) > MAX_INPUT_ROUNDS:
                raise ProtocolError(
                    f"{label(method, params)} still asks for input after {MAX_INPUT_ROUNDS} "
                    "rounds, which is the limit."
                )
            sent = dict(params)
            if asked := object_at(result, "inputRequests"):
                sent["inputResponses"] = await self._answer_in_time(asked, timeout)
            if result.get("requestState") is not None:
                sent["requestState"] = result["requestState"]

    async def answer_all(self, input_requests: Object) -> Object:
        responses = {}
        for key, asked in input_requests.items():
            method = str(dig(asked, "method"))
            try:
                responses[key] = await self.session.answer(method, object_at(asked, "params"))
            except RpcError as error:
                if error.code != METHOD_NOT_FOUND:
                    raise
                hint = f" Give Client {ARGUMENT_FOR[method]}=." if method in ARGUMENT_FOR else ""
                problem = f"The server asked for {excerpt(method)}, which we did not declare."
                raise ProtocolError(problem + hint) from None
        return responses

    async def list_all(self, kind: ListingKind) -> list[Object]:
        pages = await self.session.list_pages(kind)
        undeclared = kind.capability not in self.session.capabilities
        if undeclared and pages.replies[0].error:
            return []
        for reply in pages.replies:
            self.result_of(reply, kind.method)
        if pages.endless:
            raise ProtocolError(f"{kind.method} does not end: {pages.endless}.")
        if kind is TOOLS:
            self._cache_tools(pages.items)
            if self._unfit_for_http:
                raise ProtocolError(next(iter(self._unfit_for_http.values())))
        return pages.items

    async def tool(self, name: str, *, timeout: float | None = None) -> Object | None:
        """A tool's definition, which says how to call it and how to read its result."""
        if name not in (self._tools or ()):
            async with self._listing:
                if name not in (self._tools or ()):
                    self._cache_tools((await self.session.list_pages(TOOLS, timeout=timeout)).items)
        if name in self._unfit_for_http:
            raise ProtocolError(self._unfit_for_http[name])
        return (self._tools or {}).get(name)

    def check_output(self, tool: Object | None, result: Object) -> None:
        """Raise if a tool's successful result breaks its output schema."""
        if not (self.validate and tool and "outputSchema" in tool) or result.get("isError"):
            return
        if not self.session.revision.structured_output:
            return
        name = tool["name"]
        if name not in self._output_schemas:
            from mcpjig._core.schema.validation import Schema

            self._output_schemas[name] = Schema(tool["outputSchema"])
        schema = self._output_schemas[name]
        if "structuredContent" not in result and schema.usable:
            flaw = "the tool has an outputSchema, but the result has no structuredContent"
        elif mismatches := schema.mismatches(result.get("structuredContent")):
            flaw = f"its structuredContent does not fit the tool's outputSchema: {mismatches[0]}"
        else:
            return
        sent = json.dumps(result, ensure_ascii=False).encode(errors="backslashreplace")
        raise malformed(f"tools/call {brief(name)}", flaw, sent, self.session.recorder)

    def result_of(self, reply: Reply, method: str, params: Object | None = None) -> Object:
        self.session.callbacks.raise_unclaimed()
        flaw = reply.flaw if self.validate else ""
        result = reply.result
        if result is not None and not flaw:
            flaw = self._shape_flaw(result, method, params) if self.validate else ""
            if not flaw:
                return result
        elif reply.message is None or reply.sign_in_problem or self.session.has_expired(reply):
            raise self._no_response(reply, label(method, params))
        elif reply.error and not flaw:
            code, message = reply.error.get("code", 0), str(reply.error.get("message"))
            if code == HEADER_MISMATCH:
                self._tools = None  # A tool may have changed which of its arguments are mirrored.
            redacted = self.session.recorder.redactor.text(message)
            raise RpcError(code, redacted, reply.error.get("data"))
        flaw = flaw or "its result is not an object"
        raise malformed(label(method, params), flaw, reply.raw, self.session.recorder)

    async def _answer_in_time(self, input_requests: Object, timeout: float | None) -> Object:
        timeout = self.session.resolve_timeout(timeout)
        try:
            async with asyncio.timeout(timeout) as deadline:
                return await self.answer_all(input_requests)
        except TimeoutError:
            if not deadline.expired():
                raise
            raise RequestTimeout(f"A callback gave no answer within {timeout:g} s.") from None

    def _shape_flaw(self, result: Object, method: str, params: Object | None) -> str:
        revision = self.session.revision
        kind = result.get("resultType")
        if revision.stateless and not _is_allowed_result_type(kind, method, params):
            return f"its resultType {brief(kind)} is not one that this request allows"
        # The only tasks that a client starts are tool calls.
        judged_as = "tools/call" if method == "tasks/result" else method
        for violation in result_violations(revision, judged_as, result, params=params):
            if not _is_tolerated(violation, result):
                return f"/result{violation}"
        return ""

    def _no_response(self, reply: Reply, asked: str) -> TransportError | ProtocolError:
        problem = f"{asked} got {reply}, and no JSON-RPC response."
        if advice := self.session.advice_on(reply):
            problem = f"{asked} got {str(reply).rstrip('.')}.{advice}"
        elif self.session.has_expired(reply):
            problem = f"{asked} got {reply}: the server no longer knows our {SESSION}. Reconnect."
        kind = ProtocolError if reply.status and reply.status < 300 else TransportError
        return kind(self.session.connection.describe(problem))

    def _cache_tools(self, tools: list[Object]) -> None:
        self._tools = {tool["name"]: tool for tool in tools if isinstance(tool.get("name"), str)}
        self._output_schemas.clear()
        # Only now, since many requesters make one call in a long session, and list nothing.
        if self._forget_changed_tools not in self.session.callbacks.observers:
            self.session.callbacks.observers.append(self._forget_changed_tools)
        if self.validate and self.session.mirrors_headers:
            self._unfit_for_http = {
                name: f"Clients over HTTP must drop the tool {brief(name)}: {flaw}."
                for name, tool in self._tools.items()
                if (flaw := next(annotation_flaws(subschemas(tool.get("inputSchema"))), ""))
            }

    def _forget_changed_tools(self, notification: Object) -> None:
        if notification["method"] == "notifications/tools/list_changed":
            self._tools = None


def _is_allowed_result_type(result_type: object, method: str, params: Object | None) -> bool:
    if result_type == "input_required":
        return method in _MAY_ASK_FOR_INPUT
    if result_type == "task":
        declared = object_at(params, "_meta", meta.CLIENT_CAPABILITIES, "extensions")
        return meta.TASKS_EXTENSION in declared
    return result_type in (None, "complete")


def _is_tolerated(violation: Violation, result: Object) -> bool:
    if violation.path == ("nextCursor",):
        return result["nextCursor"] is None
    if violation.missing and violation.path[-1:] == ("ttl",):
        return True  # mcp 1 leaves out every null, including an unlimited task's ttl.
    return violation.missing and violation.path in _TOLERATED_IF_MISSING
