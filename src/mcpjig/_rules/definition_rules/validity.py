"""Definitions that break the specification."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from mcpjig._protocol import headers
from mcpjig._protocol.jsonrpc import Object, dig, object_at
from mcpjig._protocol.listings import KINDS, RESOURCES, TEMPLATES, TOOLS
from mcpjig._protocol.quoting import brief, excerpt, pointer
from mcpjig._protocol.revisions import R2025_06_18, STATELESS, since
from mcpjig._protocol.shape import Violation
from mcpjig._report.model import Level
from mcpjig._rules.rule import Problem, Scope, rule
from mcpjig._rules.scopes import DEFINITIONS, EACH_TOOL, definitions
from mcpjig._rules.sites import Definition, Listing
from mcpjig._rules.traffic import Traffic
from mcpjig._rules.violations import as_problem, violations
from mcpjig._schema import defects
from mcpjig._schema.walking import subschemas, types_of
from mcpjig._transcript.redaction import is_secret_name

LEGAL_TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")

_SCHEMAS = ("inputSchema", "outputSchema")
_URI = re.compile(
    r"[A-Za-z][A-Za-z0-9+.-]*:(?:[\w\-.~:/?#\[\]@!$&'()*+,;=]|%[0-9A-Fa-f]{2})*", re.A
)
_VARIABLE = r"(?:[\w.]|%[0-9A-Fa-f]{2})+(?:\*|:[1-9]\d{0,3})?"
_EXPRESSION = re.compile(rf"\{{[+#./;?&]?{_VARIABLE}(?:,{_VARIABLE})*\}}", re.ASCII)
_JSON_SCHEMA_PAGE = "basic#json-schema-usage"


def _violations(definition: Definition, traffic: Traffic) -> Iterator[Violation]:
    """With paths that start at the definition."""
    for found in violations(definition.page, traffic, "definition"):
        if found.path[1] == definition.index:
            yield replace(found, path=found.path[2:])


def _is_about_root(violation: Violation, schema: str) -> bool:
    return violation.path in ((schema,), (schema, "type"))


def _schemas(tool: Definition, traffic: Traffic) -> Iterator[tuple[str, Object]]:
    for key in _SCHEMAS if traffic.revision.structured_output else _SCHEMAS[:1]:
        if isinstance(schema := tool.value.get(key), dict):
            yield key, schema


def _defects(
    tool: Definition, traffic: Traffic, find: Callable[[Object], list[defects.Defect]]
) -> Iterator[Problem]:
    for key, schema in _schemas(tool, traffic):
        for defect in find(schema):
            message = f"In the {key}, {defect.message.removesuffix('.')}."
            yield Problem(message, got=brief(defect.value), path=(key, *defect.path))


@rule(
    "listing/definition-shape",
    "error",
    DEFINITIONS,
    spec="schema",
    fix="Give the definition the fields and types that the schema defines. Leave an optional "
    "field out rather than send null.",
)
def definition_shape(definition: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A tool, resource, template or prompt lacks a field, or holds one of the wrong type.

    Strict clients refuse the whole listing for one bad entry.
    """
    for violation in _violations(definition, traffic):
        if violation.path[0] not in _SCHEMAS:
            yield as_problem(violation, f"a {definition.kind.noun}")


@rule(
    "tools/input-schema-root",
    "error",
    EACH_TOOL,
    spec="server/tools#tool",
    fix='Give every tool an inputSchema with "type": "object". For a tool without arguments: '
    '{"type": "object", "properties": {}}.',
)
def input_schema_root(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A tool's input schema is missing, or does not describe an object.

    Strict clients refuse the whole listing, and others show the model a tool without arguments.
    """
    schema = tool.value.get("inputSchema")
    if any(_is_about_root(found, "inputSchema") for found in _violations(tool, traffic)):
        hollow = isinstance(schema, dict) and schema.keys() == {"$schema"}
        yield Problem(
            'The inputSchema does not have "type": "object".'
            if isinstance(schema, dict)
            else "The inputSchema is missing, or is not an object.",
            expected='{"type": "object", "properties": {...}}',
            got=brief(schema) if "inputSchema" in tool.value else "nothing",
            path=("inputSchema",),
            sdk="A schema with nothing but $schema is what zod-to-json-schema makes of a zod 4 "
            "schema. Pin zod 3, or use zod's own z.toJSONSchema."
            if hollow
            else "",
        )


@rule(
    "tools/output-schema-root",
    "error",
    Scope(
        "output schema", lambda t: (d for d in t.definitions[TOOLS] if "outputSchema" in d.value)
    ),
    revisions=since(R2025_06_18),
    spec="server/tools#output-schema",
    fix='Wrap the value in an object, such as {"result": ...}, or leave outputSchema out.',
)
def output_schema_root(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A tool's output schema has a root that the revision forbids.

    Before 2026-07-28 it must describe an object, and strict clients refuse the whole listing.
    """
    if any(_is_about_root(found, "outputSchema") for found in _violations(tool, traffic)):
        yield Problem(
            "The outputSchema has a root that this revision does not allow.",
            expected="a schema object" if traffic.revision.stateless else '"type": "object"',
            got=brief(tool.value["outputSchema"]),
            path=("outputSchema",),
        )


@rule(
    "tools/invalid-schema",
    "error",
    EACH_TOOL,
    spec=_JSON_SCHEMA_PAGE,
    fix="Correct the keyword. A schema without $schema is read as JSON Schema 2020-12.",
)
def invalid_schema(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A tool's schema is not valid JSON Schema.

    Providers refuse every request that includes the tool. Revisions before 2025-11-25 name no
    dialect, so there any common one will do, and a defect below the root is a warning.
    """
    named = traffic.revision.names_schema_dialect
    shape_paths = [found.path for found in _violations(tool, traffic)]

    def find(schema: Object) -> list[defects.Defect]:
        found = defects.dialect_defects(schema, any_dialect=not named)
        return [*found, *defects.broken_patterns(schema)]

    for problem in _defects(tool, traffic, find):
        if problem.path[1:] != ("type",) or problem.path not in shape_paths:
            breaks_shape = any(path[:2] == problem.path[:2] for path in shape_paths)
            yield problem if named or breaks_shape else replace(problem, level="warning")


@rule(
    "tools/dangling-ref",
    "error",
    EACH_TOOL,
    spec=_JSON_SCHEMA_PAGE,
    fix="Put the definition under $defs at the root of this same schema, or inline it.",
)
def dangling_ref(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A `$ref` in a tool's schema points at nothing.

    No validator can compile the schema. It happens when a nested model's schema is copied without
    its `$defs`.
    """
    yield from _defects(tool, traffic, defects.dangling_refs)


@rule(
    "tools/external-schema",
    "warning",
    EACH_TOOL,
    spec="basic#ref-resolution",
    fix="Make the schema self-contained, in JSON Schema 2020-12 or draft 7.",
)
def external_schema(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A tool's schema refers to another document, or to an unknown dialect.

    Clients must not fetch it, so they cannot use the schema.
    """
    yield from _defects(tool, traffic, defects.external_refs)
    for key, schema in _schemas(tool, traffic):
        if dialect := defects.unknown_dialect(schema):
            message = f"The {key} names a dialect that clients do not know."
            yield Problem(message, got=brief(dialect), path=(key, "$schema"))


@rule(
    "tools/name-format",
    "warning",
    EACH_TOOL,
    spec="server/tools#tool-names",
    fix="Use letters, digits and underscores, and put the readable name in title.",
)
def name_format(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A tool's name is not 1 to 128 letters, digits, underscores, hyphens and dots.

    Every provider refuses such a name, whatever the revision.
    """
    if isinstance(tool.value.get("name"), str) and not LEGAL_TOOL_NAME.fullmatch(tool.name):
        message = "The tool's name has characters or a length that MCP and all providers rule out."
        yield Problem(message, got=brief(tool.name), path=("name",))


@rule(
    "listing/duplicate-name",
    "warning",
    Scope("listing", lambda t: (w for kind in KINDS if (w := t.listing(kind)) and w.is_complete)),
    spec="server/tools#tool-names",
    fix="Give each tool and prompt a name, and each resource a URI, of its own.",
)
def duplicate_name(listing: Listing, traffic: Traffic) -> Iterator[Problem]:
    """Two tools or prompts share a name, or two resources a URI.

    Only one of them can be reached, and providers refuse two tools of one name. Pages may overlap
    while data moves, so the duplicate must be in every listing that was made.
    """
    walks = [w for w in traffic.listings if w.kind is listing.kind and w.is_complete]
    counts = [Counter(found.name for found in walk.definitions) for walk in walks[-3:]]
    for name, found in {found.name: found for found in listing.definitions}.items():
        if name and all(count[name] > 1 for count in counts):
            message = f"Two {listing.kind.noun}s have the same {listing.kind.identity}."
            yield Problem(message, got=brief(name), at=found.site)


@rule(
    "tools/header-annotation",
    "error",
    Scope(
        headers.ANNOTATION,
        lambda t: (d for d in t.definitions[TOOLS] if headers.ANNOTATION in str(d.value)),
    ),
    revisions=STATELESS,
    spec="server/tools#x-mcp-header",
    fix="Annotate only string, integer and boolean properties that are reached through properties "
    "alone, each with its own header name, and never a secret.",
)
def header_annotation(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """An `x-mcp-header` annotation is invalid.

    HTTP clients must leave such a tool out of their list. Mirroring what looks like a secret is a
    warning, since every proxy on the way may log it.
    """
    taken = set()
    for path, schema in subschemas(tool.value.get("inputSchema")):
        if headers.ANNOTATION not in schema:
            continue
        name, place = schema[headers.ANNOTATION], ("inputSchema", *path, headers.ANNOTATION)
        flaw = _annotation_flaw(name, path, schema)
        if not flaw and name.lower() in taken:
            flaw = "repeats another's name"
        taken.add(str(name).lower())
        if flaw:
            yield Problem(f"An x-mcp-header annotation {flaw}.", got=brief(name), path=place)
        elif is_secret_name(str(path[-1])) and path[-1] != "key":
            message = "An argument that looks like a secret is mirrored into a header."
            yield Problem(message, got=brief(path[-1]), path=place, level="warning")


def _annotation_flaw(name: Any, path: tuple[str | int, ...], schema: Object) -> str:
    if not headers.is_token(name):
        return "is not a valid header name"
    if not path or len(path) % 2 or set(path[::2]) != {"properties"}:
        return "is on a schema that is not reached through properties alone"
    if not types_of(schema) - {"null"} <= {"string", "integer", "boolean"}:
        return "is on a property that is no string, integer or boolean"
    return ""


@rule(
    "resources/invalid-uri",
    "error",
    definitions(RESOURCES),
    spec="server/resources#custom-uri-schemes",
    fix="Give the URI a scheme, and percent-encode spaces and other characters outside RFC 3986.",
)
def invalid_uri(resource: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A resource's URI does not follow RFC 3986.

    Clients that parse URIs refuse the listing, or ask for another spelling than the server knows.
    Before 2025-06-18 this is a warning.
    """
    if isinstance(resource.value.get("uri"), str) and not _URI.fullmatch(resource.name):
        level: Level | None = None if traffic.revision in since(R2025_06_18) else "warning"
        message = "A resource's uri is not a valid URI."
        yield Problem(message, got=brief(resource.name), path=("uri",), level=level)


@rule(
    "resources/invalid-template",
    "error",
    definitions(TEMPLATES),
    spec="server/resources#resource-templates",
    fix="Write variables as RFC 6570 does: {name}, {+path} or {?query}.",
)
def invalid_template(template: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A resource template does not follow RFC 6570.

    Unbalanced braces are an error. An odd variable name is a warning, as most clients expand it.
    """
    rest = _EXPRESSION.sub("", template.name)
    if "{" in rest or "}" in rest:
        balanced = not re.search(r"[{}]", re.sub(r"\{[^{}]+\}", "", rest))
        yield Problem(
            "A uriTemplate is not a valid URI template.",
            got=brief(template.name),
            path=("uriTemplate",),
            level="warning" if balanced else None,
        )


@rule(
    "tools/required-undefined",
    "warning",
    EACH_TOOL,
    spec="https://github.com/moltis-org/moltis/issues/747",
    fix="Define the property, or take its name out of required.",
)
def required_undefined(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """`required` names a property that the input schema does not define.

    The model is not told what to send for it, and Gemini refuses the tool.
    """
    for path, schema in subschemas(tool.value.get("inputSchema")):
        required = schema.get("required")
        # A branch of a combinator may require what its parent or a sibling defines.
        stands_alone = not schema.keys() & {"allOf", "anyOf", "oneOf", "$ref", "patternProperties"}
        is_whole = not path or path[-1] == "items" or path[-2:-1] in (("properties",), ("$defs",))
        has_properties = isinstance(dig(schema, "properties"), dict) or "properties" not in schema
        if isinstance(required, list) and stands_alone and is_whole and has_properties:
            for name in required:
                if isinstance(name, str) and name not in object_at(schema, "properties"):
                    place = f" at {excerpt(pointer(path))}" if path else ""
                    message = (
                        f"The inputSchema requires {brief(name)}{place}, but never defines it."
                    )
                    yield Problem(message, path=("inputSchema", *path, "required"))
