"""Ways of sending calls on a link. Each call ends in exactly one `on_end`, never during `send`.

`Channel` goes through the client, which can do anything. `DirectChannel` is the base of those that
write prepared bytes and judge each reply themselves, at a fraction of the cost.
"""

import asyncio
import contextlib
import json
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from mcpjig._bench.failures import BAD_REPLY, CONNECTION, TIMEOUT, TOOL_ERROR, Failure, failure_of
from mcpjig._bench.load.link import Link
from mcpjig._bench.load.mix import Entry
from mcpjig._errors import ProtocolError
from mcpjig._protocol import jsonrpc, strict_json
from mcpjig._protocol.content import text_of
from mcpjig._protocol.jsonrpc import Object, dig, objects_at
from mcpjig._protocol.quoting import brief
from mcpjig._transport.stdio import StdioTransport

LATE = Failure(TIMEOUT, "No reply came in time.")

_scan = json.JSONDecoder().raw_decode


def parsed(raw: bytes) -> Any:
    """None for what is not JSON."""
    try:
        text = raw.decode().strip()
        value, end = _scan(text)
    except (ValueError, RecursionError):
        return None
    return value if end == len(text) else None


class Channel:
    on_end: Callable[["Channel", int, float, Failure | None], None]
    """Takes the channel, the entry's index, the time that the call began, and how it failed."""

    def __init__(self, link: Link, entries: Sequence[Entry]) -> None:
        self.link = link
        self.on_lost: Callable[[str], None] = lambda why: None
        self._entries = entries
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False
        link.connection.lost.add_done_callback(self._note_loss)
        definitions = {name: link.definition(name) for name in {it.tool for it in entries}}
        self._tools = [definitions[entry.tool] for entry in entries]
        for tool in definitions.values():
            # This compiles its output schema, which would otherwise slow its first call.
            with contextlib.suppress(ProtocolError):
                link.requester.check_output(tool, {})

    def send(self, entry: int, began: float) -> None:
        self._send_through_client(entry, began)

    def expire(self, before: float) -> None:
        """Give up on the calls that began before this time. The client does so by itself."""

    async def close(self) -> None:
        self._closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _send_through_client(self, entry: int, began: float) -> None:
        self._spawn(self._call(entry, began))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _call(self, entry: int, began: float) -> None:
        self.on_end(self, entry, began, await self._ask_client(entry))

    async def _ask_client(self, entry: int) -> Failure | None:
        call = self._entries[entry]
        try:
            result = await self.link.call_tool(call.tool, call.arguments)
        except Exception as error:
            return failure_of(error)
        return Failure(TOOL_ERROR, result.text) if result.is_error else None

    def _note_loss(self, _: object) -> None:
        if not self._closed:
            self.on_lost(self.link.connection.describe(str(self.link.connection.failure)))


class DirectChannel(Channel):
    def __init__(self, link: Link, entries: Sequence[Entry]) -> None:
        super().__init__(link, entries)
        self._indirect = {
            index
            for index, tool in enumerate(self._tools)
            if dig(tool, "execution", "taskSupport") == "required"
        }
        """The entries that take more than one request, and so go through the client."""

    def _params(self, entry: int) -> Object | None:
        call = self._entries[entry]
        return self.link.lifecycle.stamp({"name": call.tool, "arguments": call.arguments})

    def _template(self, entry: int) -> bytes:
        """A request with `%d` for its id."""
        params = strict_json.encode(self._params(entry)).replace(b"%", b"%%")
        return b'{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":' + params + b"}"

    def _judge(self, entry: int, began: float, response: Object) -> None:
        result, failure = response.get("result"), None
        if flaw := jsonrpc.response_flaw(response):
            failure = Failure(BAD_REPLY, f"The reply breaks the protocol: {flaw}.")
        elif type(result) is dict and type(result.get("content")) is list:
            if result.get("isError") is True:
                failure = Failure(TOOL_ERROR, text_of(objects_at(result, "content")))
            else:
                try:
                    self.link.requester.check_output(self._tools[entry], result)
                except ProtocolError as error:
                    failure = failure_of(error)
        elif _asks_for_more(response):
            self._indirect.add(entry)
            self._send_through_client(entry, began)
            return
        elif error_member := response.get("error"):
            failure = Failure(f"JSON-RPC {error_member['code']}", error_member["message"])
        else:
            failure = Failure(BAD_REPLY, f"The result has no list of content: {brief(result)}")
        self.on_end(self, entry, began, failure)

    def _cancel(self, request_id: int) -> None:
        notice = jsonrpc.notification("notifications/cancelled", {"requestId": request_id})
        self.link.post(notice, timeout=self.link.timeout)


def _asks_for_more(response: Object) -> bool:
    """Whether the tool has not run to its end, and will only for a request that offers more."""
    return bool(
        dig(response, "result", "resultType") == "input_required"
        or dig(response, "error", "code") == jsonrpc.MISSING_CAPABILITY
    )


class StdioChannel(DirectChannel):
    def __init__(self, link: Link, entries: Sequence[Entry]) -> None:
        super().__init__(link, entries)
        assert isinstance(link.connection.transport, StdioTransport)
        self._write = link.connection.transport.process.write
        self._lines = [self._template(index) + b"\n" for index in range(len(entries))]
        self._waiting: dict[int, tuple[int, float]] = {}
        link.take = self._take

    def send(self, entry: int, began: float) -> None:
        if entry in self._indirect:
            self._send_through_client(entry, began)
            return
        request_id = self.link.next_id()
        self._waiting[request_id] = entry, began
        self._write(self._lines[entry] % request_id)

    def expire(self, before: float) -> None:
        if late := [key for key, (_, began) in self._waiting.items() if began < before]:
            # The reply may have come as something else, which the connection has kept.
            failure = Failure(TIMEOUT, self.link.connection.describe(LATE.detail))
            for request_id in late:
                self._cancel(request_id)
                self.on_end(self, *self._waiting.pop(request_id), failure)

    def _take(self, raw: bytes) -> bool:
        message = parsed(raw)
        if type(message) is not dict or "method" in message or type(message.get("id")) is not int:
            return False
        if waiting := self._waiting.pop(message["id"], None):
            self._judge(waiting[0], waiting[1], message)
        return waiting is not None

    def _note_loss(self, _: object) -> None:
        super()._note_loss(_)
        waiting, self._waiting = self._waiting, {}
        failure = Failure(CONNECTION, str(self.link.connection.failure))
        for entry, began in waiting.values():
            self.on_end(self, entry, began, failure)
