"""Sending a step's request, and what came back in the form that `expect` and `save` name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mcpjig._core.errors import RpcError
from mcpjig._core.protocol.content import text_of
from mcpjig._core.protocol.jsonrpc import Object, dig, objects_at
from mcpjig._core.protocol.strict_json import decode
from mcpjig._core.values.paths import ABSENT
from mcpjig._features.scenarios.format.model import Action
from mcpjig._features.scenarios.format.steps import LISTINGS
from mcpjig._wire.client.client import Client
from mcpjig._wire.client.interception import Outcome, has_failed, without_folder
from mcpjig._wire.client.tool_result import ToolResult
from mcpjig._wire.client.views import Content
from mcpjig._wire.transport.tmp_folder import with_placeholder


@dataclass(frozen=True)
class StepReply:
    action: Action
    outcome: Outcome
    """The result as it was on the wire. That of a listing holds its `items`."""
    tool: Object | None = None
    progress: Sequence[Object] = ()
    logs: Sequence[Object] = ()
    asked: Sequence[Object] = ()
    may_lack_logs: bool = False
    """Whether some came that may equally belong to a parallel step."""

    @property
    def has_failed(self) -> bool:
        return has_failed(self.outcome)

    def without_folder(self, tmp: Path | None) -> "StepReply":
        """With `{tmp}` in place of the server's folder, as a test writes it."""
        lists = (list(self.progress), list(self.logs), list(self.asked))
        progress, logs, asked = with_placeholder(list(lists), tmp)
        outcome = without_folder(self.outcome, tmp)
        return replace(self, outcome=outcome, progress=progress, logs=logs, asked=asked)

    @cached_property
    def as_tool_result(self) -> ToolResult:
        return ToolResult(
            content=list(map(Content, self._blocks())),
            structured_content=dig(self.outcome, "structuredContent"),
            is_error=self.has_failed,
            _tool=self.tool,
        )

    @cached_property
    def parts(self) -> dict[str, Any]:
        text = text_of(self._blocks())
        key = {"read": "contents", "prompt": "messages"}.get(self.action, "content")
        parts = {
            "data": self._data(text),
            "text": text,
            "content": objects_at(self.outcome, key),
            "error": {"message": text} if self.has_failed else ABSENT,
            **{
                name: list(map(dict, getattr(self, name))) for name in ("progress", "logs", "asked")
            },
        }
        if isinstance(error := self.outcome, RpcError):
            parts["error"] = {"code": error.code, "message": error.message, "data": error.data}
        return parts

    def _blocks(self) -> list[Object]:
        """Its content, as the blocks of a tool's result."""
        if isinstance(self.outcome, RpcError):
            return [{"type": "text", "text": self.outcome.message}]
        if self.action == "read":
            return [{**part, "type": "text"} for part in objects_at(self.outcome, "contents")]
        if self.action == "prompt":
            contents = (message.get("content") for message in objects_at(self.outcome, "messages"))
            return [content for content in contents if isinstance(content, dict)]
        return objects_at(self.outcome, "content")

    def _data(self, text: str) -> Any:
        """Many servers, and all in the older revisions, give their data only as JSON text."""
        if isinstance(self.outcome, dict) and self.action == "list":
            return self.outcome["items"]
        if (structured := dig(self.outcome, "structuredContent")) is not None:
            blocks = self.as_tool_result.content
            options: Object = {"raw": self.outcome, "_tool": self.tool}
            return ToolResult(content=blocks, structured_content=structured, **options).data
        value, flaws = decode(text.encode(errors="replace"))
        return ABSENT if flaws else value


async def send(
    client: Client, action: Action, name: str, arguments: Object, tool: Object | None
) -> StepReply:
    if action == "call":
        return await _call(client, name, arguments, tool)
    try:
        if action == "read":
            return StepReply(
                action, {"contents": list(map(dict, await client.read_resource(name)))}
            )
        if action == "prompt":
            return StepReply(action, dict(await client.get_prompt(name, arguments)))
        return StepReply(action, {"items": await client._requester.list_all(LISTINGS[name])})
    except RpcError as error:
        return StepReply(action, error, tool)


async def _call(client: Client, name: str, arguments: Object, tool: Object | None) -> StepReply:
    """Not `call_tool`, which keeps no progress or logs of a call that ends in a JSON-RPC error."""
    call = await client._prepare(name, arguments, None, None, None)
    outcome: Outcome
    try:
        result = await call.run(None)
        outcome = result.raw
    except RpcError as error:
        outcome, result = error, call.with_notifications({})
    may_lack_logs = bool(call.uncertain)
    return StepReply("call", outcome, tool, result.progress, result.logs, (), may_lack_logs)
