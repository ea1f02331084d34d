"""One reply of a stub: its conditions, its actions and its outcome."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

from mcpjig._core.documents.node import Node, shown
from mcpjig._core.errors import UsageError
from mcpjig._core.matching import templates
from mcpjig._core.matching.conflicts import conflicts, read_pattern
from mcpjig._core.matching.patterns import differences, matches
from mcpjig._core.matching.templates import Scope, Template, TemplatePath, TemplateReader
from mcpjig._core.protocol import listings
from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.protocol.listings import ListingKind
from mcpjig._core.protocol.meta import LOG_LEVELS
from mcpjig._core.protocol.quoting import counted, excerpt, suggestion
from mcpjig._core.protocol.revisions import ALL
from mcpjig._core.protocol.shapes.vocabulary import NUMBER, one_of
from mcpjig._core.schema.validation import Schema
from mcpjig._features.mock.replies import outcomes, state_changes
from mcpjig._features.mock.replies.input_requests import read_question
from mcpjig._wire.serve.dispatch.notifications import LISTS

_MAX_PROGRESS_STEPS = 10_000
_CONDITIONS = ("when", "when_state", "times")
_ACTIONS = ("ask", "declined", "logs", "progress", "delay", *state_changes.KEYS)
REPLY_KEYS = (*_CONDITIONS, *_ACTIONS, "enable", "disable", "changed")
"""A reply's keys, apart from those of its outcome."""


@dataclass(frozen=True, kw_only=True)
class EntrySpec:
    """The tool, resource, template or prompt that replies are validated against."""

    kind: ListingKind
    definition: Object
    arguments: list[str] | None
    """The argument names, or None if the definition allows others too."""
    lenient: bool = False

    # Compiled on first use, since a test calls few of a large server's tools.
    @cached_property
    def inputs(self) -> Schema | None:
        is_tool = self.kind is listings.TOOLS
        return Schema(self.definition.get("inputSchema", {})) if is_tool else None

    @cached_property
    def outputs(self) -> Schema | None:
        schema = self.definition.get("outputSchema") if self.kind is listings.TOOLS else None
        return None if schema is None else Schema(schema)

    @cached_property
    def valid_arguments(self) -> Schema | None:
        """The schema of the arguments that reach a reply. None if they are not validated."""
        if self.lenient:
            return None
        texts = {name: {"type": "string"} for name in self.arguments or ()}
        return self.inputs or Schema({"properties": texts, "additionalProperties": False})


@dataclass(kw_only=True)
class MockReply:
    node: Node
    outcome: outcomes.Outcome | None = None
    function: Callable[..., Any] | None = None
    when: Template | None = None
    when_state: list[tuple[TemplatePath, Template]] = field(default_factory=list)
    times: float = math.inf
    used: int = 0
    ask: Template | None = None
    declined: outcomes.Outcome | None = None
    logs: list[Template] = field(default_factory=list)
    progress: list[Template] = field(default_factory=list)
    delay: float = 0
    changes: list[state_changes.Change] = field(default_factory=list)
    switches: list[tuple[Node, bool]] = field(default_factory=list)
    """The name of each entry that the reply enables (True) or disables (False)."""
    changed: list[Callable[[Scope], str]] = field(default_factory=list)

    @property
    def always_applies(self) -> bool:
        return self.when is None and not self.when_state and self.times == math.inf

    def applies(self, scope: Scope) -> bool:
        if self.used >= self.times or (self.when and not matches(self.when(scope), scope["args"])):
            return False
        return all(matches(pattern(scope), path.find(scope)) for path, pattern in self.when_state)

    def why_skipped(self, scope: Scope) -> Iterator[str]:
        """Why the reply does not apply, one clause for each reason."""
        if self.when and (unmet := differences(self.when(scope), scope["args"])):
            yield from unmet
        else:
            for path, pattern in self.when_state:
                if not matches(wanted := pattern(scope), found := path.find(scope)):
                    yield f"{excerpt(path.text)} is {shown(found)}, not {shown(wanted)}"
        if self.used >= self.times:
            yield f"it is used up after {counted(self.used, 'time')}"


def read_reply(
    node: Node, spec: EntrySpec, function: Callable[..., Any] | None = None
) -> MockReply:
    outcome_keys = () if function else outcomes.KEYS[spec.kind]
    node.only((*outcome_keys, *REPLY_KEYS))
    # Conditions and questions are evaluated before there are answers to refer to.
    before = TemplateReader(spec.arguments)
    questions = {key: read_question(question) for key, question in node.members("ask")}
    reader = TemplateReader(spec.arguments, list(questions))
    reply = MockReply(
        node=node,
        outcome=None if function else _outcome(node, spec, reader),
        function=function,
        when=_when(node["when"], spec, before) if "when" in node else None,
        when_state=[
            (before.state_path(pattern.with_value(text)), before.pattern(read_pattern(pattern)))
            for text, pattern in node.members("when_state")
        ],
        times=node.count("times") or math.inf,
        ask=before.template(node["ask"].with_value(questions)) if questions else None,
        declined=_declined(node, spec, reader) if "declined" in node else None,
        logs=[_log(log, reader) for log in node.one_or_more("logs")],
        progress=_progress(node, reader),
        delay=node["delay"].as_seconds() if "delay" in node else 0,
        changes=state_changes.read_changes(node, reader),
        switches=[
            (name.with_value(name.as_a(str)), key == "enable")
            for key in ("disable", "enable")
            for name in node.one_or_more(key)
        ],
        changed=[_topic(topic, reader) for topic in node.one_or_more("changed")],
    )
    # This happens when a stray "- " separates a condition from its outcome.
    if not function and node.value.keys() <= {*_CONDITIONS}:
        hint = "For an empty result, use content: []."
        raise node.error(f"needs one of {', '.join(outcome_keys)}. {hint}")
    return reply


def check_topic(topic: str) -> None:
    if topic not in LISTS and ":" not in topic:
        raise UsageError(f"What changes is {', '.join(LISTS)} or a URI, not {excerpt(topic)!r}.")


def _topic(node: Node, reader: TemplateReader) -> Callable[[Scope], str]:
    if not templates.has_placeholders(topic := node.as_a(str)):
        try:
            check_topic(topic)
        except UsageError as error:
            raise node.error(f"is wrong. {error}") from None
    return reader.text(node)


def _outcome(node: Node, spec: EntrySpec, reader: TemplateReader) -> outcomes.Outcome:
    outcome = outcomes.read_outcome(spec.kind, node, reader, spec.definition)
    if spec.outputs and not node.value.keys() & {"result", "tool_error", "rpc_error"}:
        if "data" not in node:
            raise node.error("needs data, since the tool has an outputSchema.")
        data = node["data"]
        is_fixed = not templates.has_placeholders(data.value)
        for mismatch in spec.outputs.mismatches(data.value) if is_fixed else ():
            problem = f"does not fit the outputSchema: {mismatch.message}."
            raise data.error(f"{problem} To send it all the same, use result.", mismatch.path)
    return outcome


def _declined(node: Node, spec: EntrySpec, reader: TemplateReader) -> outcomes.Outcome:
    if "ask" not in node:
        raise node["declined"].error("does nothing without ask.")
    return _outcome(node["declined"].only(outcomes.KEYS[spec.kind]), spec, reader)


def _when(node: Node, spec: EntrySpec, reader: TemplateReader) -> Template | None:
    """Read `when`. A condition that no valid call meets is an error: it would never apply."""
    if not callable(node.value) and not node.as_a(dict):
        return None
    node = read_pattern(node)
    for name in () if callable(node.value) or spec.arguments is None else node.value:
        if not name.startswith("$") and name not in (declared := spec.arguments or ()):
            hint = suggestion(name, declared) or f" They are: {', '.join(declared) or 'none'}."
            raise node[name].error(f"is not one of the declared arguments.{hint}")
    if schema := spec.valid_arguments:
        is_tool = spec.kind is listings.TOOLS
        source = "the inputSchema says that" if is_tool else "every argument is text, and"
        for conflict in conflicts(node.value, schema, source=source):
            raise node.error(f"{conflict.problem} Or make the mock lenient.", conflict.path)
    return reader.pattern(node)


def _log(node: Node, reader: TemplateReader) -> Template:
    if isinstance(node.value, str):
        node = node.with_value({"data": node.value})
    log = {"level": "info", "data": None, **node.only(("level", "data", "logger")).value}
    node["level"].raise_first(one_of(*LOG_LEVELS).at(ALL[-1])(log["level"]))
    node.get("logger", str)
    return reader.template(node.with_value(log))


def _progress(reply: Node, reader: TemplateReader) -> list[Template]:
    """Read `progress`, which is a number of equal steps or a list of steps."""
    if type(reply["progress"].value) is int:
        total = reply.count("progress") or 1
        if total > _MAX_PROGRESS_STEPS:
            raise reply["progress"].error(f"must be at most {_MAX_PROGRESS_STEPS:,} steps.")
        steps = [{"progress": done + 1, "total": total} for done in range(total)]
        return [reader.template(reply.with_value(step)) for step in steps]
    nodes = reply.items("progress")
    for node in nodes:
        node.only(("progress", "total", "message")).get("message", str)
        for key in ("progress", "total") if "total" in node else ("progress",):
            node[key].raise_first(NUMBER.at(ALL[-1])(node[key].value))
    for earlier, later in pairwise(nodes):
        if later.value["progress"] <= earlier.value["progress"]:
            raise later["progress"].error("must be more than that of the step before.")
    return [reader.template(node) for node in nodes]
