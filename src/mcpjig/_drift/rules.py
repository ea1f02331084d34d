"""Every kind of change. The ids are permanent, and docs/drift.md lists them."""

from dataclasses import dataclass
from typing import Any

from mcpjig._report.model import Finding, Level


@dataclass(frozen=True)
class Rule:
    id: str
    level: Level
    fix: str
    needs: tuple[str, ...]
    """The parts of a snapshot, of which both sides must hold one for the rule to apply."""


@dataclass(frozen=True)
class Change:
    """A finding that does not know its subject yet."""

    rule: Rule
    message: str
    where: str = ""
    witness: Any = None

    def about(self, subject: str) -> Finding:
        return Finding(
            rule=self.rule.id,
            level=self.rule.level,
            subject=subject,
            message=self.message,
            fix=self.rule.fix,
            where=self.where,
            witness=self.witness,
        )


def _rule(name: str, level: Level, needs: str, fix: str = "") -> Rule:
    fix = fix or "Nothing breaks. Take a new snapshot to accept the change."
    return Rule(f"drift/{name}", level, fix, tuple(needs.split()))


_CALLED = "tools prompts"
_READ = "resources resourceTemplates"
_LISTED = f"{_CALLED} {_READ}"
_KEEP = "Keep the old one beside its successor until its users have moved."
_REVIEW = "Read it as the model will, then take a new snapshot to accept it."
_APPROVAL = "Hosts may run it without asking the user. Give the new behaviour a new tool."
_PROMISE = "Keep results within the old schema, or give the new ones a new tool."

NO_LONGER_READ_ONLY = _rule("no-longer-read-only", "error", "tools", _APPROVAL)
NOW_DESTRUCTIVE = _rule("now-destructive", "error", "tools", _APPROVAL)
REVISION_REMOVED = _rule(
    "revision-removed", "error", "revisions", "Serve it for as long as clients speak it."
)
CAPABILITY_REMOVED = _rule(
    "capability-removed", "error", "capabilities", "Declare it for as long as clients rely on it."
)
TOOL_REMOVED = _rule("tool-removed", "error", "tools", _KEEP)
RESOURCE_REMOVED = _rule("resource-removed", "error", "resources", _KEEP)
TEMPLATE_REMOVED = _rule("template-removed", "error", "resourceTemplates", _KEEP)
PROMPT_REMOVED = _rule("prompt-removed", "error", "prompts", _KEEP)
SCHEMA_BROKEN = _rule(
    "schema-broken", "error", "tools", "Repair the schema. `mcpjig check` says what is wrong."
)
ARGUMENT_REMOVED = _rule(
    "argument-removed", "error", _CALLED, "Keep it as an optional argument until callers move."
)
ARGUMENT_REQUIRED = _rule(
    "argument-required", "error", _CALLED, "Leave it out of `required`, and give it a default."
)
INPUT_NARROWED = _rule(
    "input-narrowed", "error", "tools", "Go on accepting the old values until callers have moved."
)
INPUT_CLOSED = _rule(
    "input-closed", "error", "tools", "Leave the object open, and ignore what is not declared."
)
OUTPUT_SCHEMA_REMOVED = _rule("output-schema-removed", "error", "tools", _PROMISE)
OUTPUT_FIELD_REMOVED = _rule("output-field-removed", "error", "tools", _PROMISE)
OUTPUT_FIELD_OPTIONAL = _rule("output-field-optional", "error", "tools", _PROMISE)
OUTPUT_WIDENED = _rule("output-widened", "error", "tools", _PROMISE)
TASK_SUPPORT_NARROWED = _rule(
    "task-support-narrowed", "error", "tools", 'Use "optional", which serves both kinds of call.'
)
MIME_TYPE_CHANGED = _rule(
    "mime-type-changed", "error", _READ, "Serve the new type under a new URI."
)

INSTRUCTIONS_CHANGED = _rule("instructions-changed", "warning", "instructions", _REVIEW)
DESCRIPTION_CHANGED = _rule("description-changed", "warning", _LISTED, _REVIEW)
DEFAULT_CHANGED = _rule(
    "default-changed", "warning", "tools", "Check the calls that leave it out: they may differ now."
)
FORMAT_CHANGED = _rule(
    "format-changed", "warning", "tools", "Treat it as breaking if the format is enforced."
)
ANNOTATION_CHANGED = _rule("annotation-changed", "warning", "tools", _REVIEW)
HINT_WEAKENED = _rule(
    "hint-weakened", "warning", "tools", "Check the hosts that retry or approve calls by this hint."
)
UNDECIDED = _rule("undecided", "warning", "tools", "Compare the two schemas by hand.")

REVISION_ADDED = _rule("revision-added", "note", "revisions")
CAPABILITY_ADDED = _rule("capability-added", "note", "capabilities")
TOOL_ADDED = _rule("tool-added", "note", "tools")
RESOURCE_ADDED = _rule("resource-added", "note", "resources")
TEMPLATE_ADDED = _rule("template-added", "note", "resourceTemplates")
PROMPT_ADDED = _rule("prompt-added", "note", "prompts")
ARGUMENT_ADDED = _rule("argument-added", "note", _CALLED)
ARGUMENT_OPTIONAL = _rule("argument-optional", "note", _CALLED)
INPUT_WIDENED = _rule("input-widened", "note", "tools")
OUTPUT_SCHEMA_ADDED = _rule("output-schema-added", "note", "tools")
OUTPUT_FIELD_ADDED = _rule("output-field-added", "note", "tools")
OUTPUT_NARROWED = _rule("output-narrowed", "note", "tools")
SCHEMA_RESPELT = _rule("schema-respelt", "note", "tools")
TITLE_CHANGED = _rule("title-changed", "note", _LISTED)
METADATA_CHANGED = _rule("metadata-changed", "note", f"{_LISTED} capabilities")

RULES = tuple(value for value in list(globals().values()) if isinstance(value, Rule))
"""In the order in which a reviewer should meet them."""
