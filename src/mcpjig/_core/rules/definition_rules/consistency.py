"""Definitions that contradict themselves."""

import re
from collections.abc import Iterator

from mcpjig._core.protocol.jsonrpc import dig
from mcpjig._core.protocol.quoting import brief, excerpt
from mcpjig._core.rules.definition_rules import validity
from mcpjig._core.rules.rule import Problem, rule
from mcpjig._core.rules.scopes import EACH_TOOL
from mcpjig._core.rules.traffic import Traffic
from mcpjig._core.rules.traffic_items import Definition
from mcpjig._core.schema.contradictions import Contradiction, contradictions
from mcpjig._core.schema.walking import types_of
from mcpjig._core.secrets.lazy_patterns import lazy
from mcpjig._core.secrets.names import in_snake_case
from mcpjig._core.values.paths import JsonPath, pointer

_VALIDATION = "https://json-schema.org/draft/2020-12/json-schema-validation"
_NOUNS = {"enum": "An enum member", "default": "A default"}

_READS = (
    "get|list|read|search|find|fetch|show|check|query|describe|view|preview|validate|count|is|can"
    "|return|retrieve|look|plan|estimate|simulate|explain|suggest|wait|report|give|say|tell"
)
_WRITES = "delete|insert|save|update|upsert|upload|overwrite|rename|purge|destroy|revoke|persist"
# These also name pure functions, as in "add two numbers", so they need something that is stored.
_MAY_WRITE = (
    "add|append|create|remove|replace|set|write|edit|modify|move|drop|clear|send|post|publish|put"
    "|patch|store|cancel|close|merge|archive|reset|mark|assign|change|erase"
)
_STORED = (
    "file|folder|director(?:y|ie)|record|row|table|database|page|document|note|issue|ticket|task"
    "|user|account|e?mail|message|comment|event|entr(?:y|ie)|item|order|branch|commit|setting"
    "|config|cache|project|contact|memor(?:y|ie)|entit(?:y|ie)|job|todo|bookmark|customer"
)
_WRITING = lazy(
    rf"(?:^|\b(?:and|then) )(?:this tool |permanently )?(?:(?:{_WRITES})s? "
    rf"|(?:{_MAY_WRITE})(?:e?s)? (?:[\w'-]+ ){{0,4}}?(?:{_STORED})s?\b(?! (?:list|summary|report)))"
)
_READING = lazy(rf"(?:this tool )?(?:{_READS})(?:e?s)?\b")
_DISCLAIMER = lazy(
    r"\b(?:dry.run|preview|read.only|no (?:changes|side.effects)|nothing is|would"
    r"|(?:not|never|without) (?:\w+ )?(?:sav|writ|chang|modif|stor|send|appl|persist|execut))"
)


def _contradictions(tool: Definition, traffic: Traffic) -> Iterator[tuple[str, Contradiction]]:
    for key, schema in validity.schemas_of(tool, traffic):
        yield from ((key, found) for found in traffic.analysed(contradictions, schema))


def _got(found: Contradiction) -> str:
    return f"at {excerpt(pointer(found.path)) or 'the root'}, {found.reason}"


def _is_unavoidable(schema: object, path: JsonPath) -> bool:
    """Whether every value has a part that the subschema at this path must accept."""
    for keyword, name in zip(path[::2], path[1::2], strict=False):
        required = dig(schema, "required")
        if keyword != "properties" or not isinstance(required, list) or name not in required:
            return False
        schema = dig(schema, "properties", str(name))
        if len(types_of(schema)) > 1:
            return False
    return len(path) % 2 == 0


@rule(
    "tools/unsatisfiable-schema",
    "error",
    EACH_TOOL,
    spec=_VALIDATION,
    fix="Make the keywords agree: give enum members the declared type, put the lower bound below "
    "the upper, and allow each property that is required.",
)
def unsatisfiable_schema(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """No value fits a tool's schema, or a part of it.

    An example is `"type": "string"` with an enum of numbers. A client that validates refuses
    whatever is sent there. If the part can be left out, this is a warning.
    """
    reported = {problem.path for problem in validity.required_undefined.logic(tool, traffic)}
    for key, found in _contradictions(tool, traffic):
        path = (key, *found.path, found.keyword)
        if found.admits_nothing and path not in reported:
            is_fatal = _is_unavoidable(tool.value[key], found.path)
            yield Problem(
                f"No value fits {'' if is_fatal else 'a part of '}the {key}.",
                got=_got(found),
                path=path,
                level=None if is_fatal else "warning",
            )


@rule(
    "tools/value-breaks-schema",
    "warning",
    EACH_TOOL,
    spec=f"{_VALIDATION}#section-9.2",
    fix="Correct the value, or widen the schema so that it fits.",
)
def value_breaks_schema(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A default, an example or an enum member does not fit the schema that names it.

    Models copy such values and forms are filled in with them, and the call is then refused. Null
    is not judged, since SDKs write it for any optional argument. In an output schema, a default or
    an example is a note.
    """
    for key, found in _contradictions(tool, traffic):
        if not found.admits_nothing:
            yield Problem(
                f"{_NOUNS.get(found.keyword, 'An example')} in the {key} breaks its own schema.",
                got=_got(found),
                path=(key, *found.path, found.keyword),
                level="note" if key == "outputSchema" and found.keyword != "enum" else None,
            )


@rule(
    "tools/doubtful-read-only",
    "note",
    EACH_TOOL,
    spec="server/tools#tool",
    fix="If the tool changes anything, set readOnlyHint to false. If not, say so in its "
    "description.",
)
def doubtful_read_only(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A tool is marked read-only, but is named or described as one that writes.

    Hosts run such a tool without asking, and so does `--allow-read-only`. Words prove nothing, so
    this is a note.
    """
    if dig(tool.value, "annotations", "readOnlyHint") is not True:
        return
    description = " ".join(str(tool.value.get("description") or "").lower().split())
    if _DISCLAIMER.search(description):
        return
    summary, path = description.partition(". ")[0], ("annotations", "readOnlyHint")
    if _WRITING.search(summary):
        message = "The tool is marked read-only, but is described as writing."
        yield Problem(message, got=brief(tool.value["description"]), path=path)
    elif not _READING.match(summary) and _is_named_as_writing(tool.name):
        message = "The tool is marked read-only, but is named as writing."
        yield Problem(message, got=brief(tool.name), path=path)


def _is_named_as_writing(name: str) -> bool:
    words = re.findall("[a-z]+", in_snake_case(name).lower())
    if any(map(_READING.fullmatch, words)):
        return False
    return any(_WRITING.match(" ".join([*words[start:], ""])) for start in range(3))
