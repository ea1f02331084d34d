"""Definitions that break the specification."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from mcpjig._core.protocol import headers
from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.protocol.listings import KINDS, TOOLS
from mcpjig._core.protocol.quoting import brief, excerpt
from mcpjig._core.protocol.revisions import R2025_06_18, STATELESS, since
from mcpjig._core.protocol.shapes.vocabulary import Violation
from mcpjig._core.report.model import Level
from mcpjig._core.rules.affected_hosts import refusing_schema, refusing_shape
from mcpjig._core.rules.hosts import in_order
from mcpjig._core.rules.rule import Problem, Scope, rule
from mcpjig._core.rules.scopes import DEFINITIONS, EACH_RESOURCE, EACH_TEMPLATE, EACH_TOOL
from mcpjig._core.rules.shape_violations import violation_problems, violations
from mcpjig._core.rules.traffic import Traffic
from mcpjig._core.rules.traffic_items import Definition, Listing
from mcpjig._core.schema import defects
from mcpjig._core.schema.walking import subschemas
from mcpjig._core.secrets.names import surely_names_secret
from mcpjig._core.values.paths import JsonPath, pointer

LEGAL_TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")

_SCHEMAS = ("inputSchema", "outputSchema")
_URI = re.compile(
    r"[A-Za-z][A-Za-z0-9+.-]*:(?:[\w\-.~:/?#\[\]@!$&'()*+,;=]|%[0-9A-Fa-f]{2})*", re.A
)
_VARIABLE = r"(?:[\w.]|%[0-9A-Fa-f]{2})+(?:\*|:[1-9]\d{0,3})?"
_EXPRESSION = re.compile(rf"\{{[+#./;?&]?{_VARIABLE}(?:,{_VARIABLE})*\}}", re.ASCII)
_JSON_SCHEMA_PAGE = "basic#json-schema-usage"
_ZOD_MISMATCH = (
    "A schema with nothing but $schema is what zod-to-json-schema makes of a zod 4 schema. Pin "
    "zod 3, or use zod's own z.toJSONSchema."
)


def _tools_with(noun: str, has: Callable[[Object], bool]) -> Scope[Definition]:
    return Scope(noun, lambda t: (tool for tool in t.definitions[TOOLS] if has(tool.value)))


def _violations(definition: Definition, traffic: Traffic) -> list[Violation]:
    """A definition's shape violations, with paths that start at the definition."""
    found = violations(definition.page, traffic, definition.index)
    return [replace(violation, path=violation.path[2:]) for violation in found]


def _is_root(violation: Violation, schema: str) -> bool:
    return violation.path in ((schema,), (schema, "type"))


def schemas_of(tool: Definition, traffic: Traffic) -> Iterator[tuple[str, Object]]:
    for key in _SCHEMAS if traffic.revision.structured_output else _SCHEMAS[:1]:
        if isinstance(schema := tool.value.get(key), dict):
            yield key, schema


def _defects(
    tool: Definition, traffic: Traffic, find: Callable[[Object], list[defects.SchemaDefect]]
) -> Iterator[Problem]:
    for key, schema in schemas_of(tool, traffic):
        for defect in find(schema):
            message = f"In the {key}, {defect.message.removesuffix('.')}."
            path = (key, *defect.path)
            hosts = _refusing(tool, path, traffic)
            yield Problem(message, got=brief(defect.value), path=path, hosts=hosts)


def _refusing(tool: Definition, path: JsonPath, traffic: Traffic) -> tuple[str, ...]:
    """The hosts that lose a tool for what is at this path."""
    broken = (found for found in _violations(tool, traffic) if found.path[: len(path)] == path)
    by_shape = (name for found in broken for name in refusing_shape(found, traffic))
    return in_order([*by_shape, *refusing_schema(tool, path, traffic)])


def _root_hosts(tool: Definition, key: str, traffic: Traffic) -> tuple[str, ...]:
    broken = (found.path for found in _violations(tool, traffic) if _is_root(found, key))
    return in_order(name for path in broken for name in _refusing(tool, path, traffic))


def invalid_paths(tool: Definition, traffic: Traffic) -> set[JsonPath]:
    """The places in a tool's schemas that the rules of this module report."""
    rules = (invalid_schema, dangling_ref, external_schema)
    paths = {problem.path for each in rules for problem in each.logic(tool, traffic)}
    return paths | {violation.path for violation in _violations(tool, traffic)}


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
    found = (each for each in _violations(definition, traffic) if each.path[0] not in _SCHEMAS)
    yield from violation_problems(found, f"a {definition.kind.noun}", traffic=traffic)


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
    if any(_is_root(found, "inputSchema") for found in _violations(tool, traffic)):
        message, sdk = "The inputSchema is missing, or is not an object.", ""
        if isinstance(schema, dict):
            message = 'The inputSchema does not have "type": "object".'
            sdk = _ZOD_MISMATCH if schema.keys() == {"$schema"} else ""
        got = brief(schema) if "inputSchema" in tool.value else "nothing"
        expected = '{"type": "object", "properties": {...}}'
        yield Problem(
            message,
            expected=expected,
            got=got,
            path=("inputSchema",),
            sdk=sdk,
            hosts=_root_hosts(tool, "inputSchema", traffic),
        )


@rule(
    "tools/output-schema-root",
    "error",
    _tools_with("output schema", lambda tool: "outputSchema" in tool),
    revisions=since(R2025_06_18),
    spec="server/tools#output-schema",
    fix='Wrap the value in an object, such as {"result": ...}, or leave outputSchema out.',
)
def output_schema_root(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A tool's output schema has a root that the revision forbids.

    Before 2026-07-28 it must describe an object, and strict clients refuse the whole listing.
    """
    if any(_is_root(found, "outputSchema") for found in _violations(tool, traffic)):
        yield Problem(
            "The outputSchema has a root that this revision does not allow.",
            expected="a schema object" if traffic.revision.stateless else '"type": "object"',
            got=brief(tool.value["outputSchema"]),
            path=("outputSchema",),
            hosts=_root_hosts(tool, "outputSchema", traffic),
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
    shape_violations = _violations(tool, traffic)
    shape_paths = {found.path[:2] for found in shape_violations}

    def find(schema: Object) -> list[defects.SchemaDefect]:
        found = traffic.analysed(defects.dialect_defects, schema, any_dialect=not named)
        return [*found, *defects.broken_patterns(schema)]

    for problem in _defects(tool, traffic, find):
        if problem.path[1:] != ("type",) or problem.path not in shape_paths:
            breaks_shape = problem.path[:2] in shape_paths
            yield problem if named or breaks_shape else replace(problem, level="warning")
    # No meta-schema judges an unknown dialect, but what the protocol asks of it still holds.
    for key, schema in schemas_of(tool, traffic):
        if defects.unknown_dialect(schema) is not None:
            inner = (each for each in shape_violations if each.path[0] == key)
            yield from violation_problems((v for v in inner if not _is_root(v, key)), "a tool")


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
    for key, schema in schemas_of(tool, traffic):
        if dialect := defects.unknown_dialect(schema):
            message = f"The {key} names a dialect that clients do not know."
            path = (key, "$schema")
            yield Problem(
                message, got=brief(dialect), path=path, hosts=_refusing(tool, path, traffic)
            )


@rule(
    "tools/name-format",
    "warning",
    EACH_TOOL,
    spec="server/tools#tool-names",
    fix="Use letters, digits and underscores, and put the readable name in title.",
)
def name_format(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A tool's name is not 1 to 128 letters, digits, underscores, hyphens and dots.

    Anthropic and OpenAI refuse such a name, whatever the revision.
    """
    if isinstance(tool.value.get("name"), str) and not LEGAL_TOOL_NAME.fullmatch(tool.name):
        message = (
            "The tool's name has characters or a length that MCP, Anthropic and OpenAI rule out."
        )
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
    complete = [each for each in traffic.listings if each.kind is listing.kind and each.is_complete]
    counts = [Counter(found.name for found in each.definitions) for each in complete[-3:]]
    first = {found.name: found for found in reversed(listing.definitions)}
    for name, found in {found.name: found for found in listing.definitions}.items():
        if name and all(count[name] > 1 for count in counts):
            message = f"Two {listing.kind.noun}s have the same {listing.kind.identity}."
            got, fix = brief(name), ""
            if found.value == first[name].value and found.page is not first[name].page:
                got += ", with the same definition on two pages"
                fix = "Register it once, and start each page after the last item that was sent."
            yield Problem(message, got=got, at=found.site, fix=fix)


@rule(
    "tools/header-annotation",
    "error",
    _tools_with(headers.ANNOTATION, lambda tool: headers.ANNOTATION in str(tool)),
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
    schemas = list(subschemas(tool.value.get("inputSchema")))
    flaws = list(headers.annotation_flaws(schemas))
    for flaw in flaws:
        yield Problem(f"HTTP clients must drop the tool: {flaw}.", path=("inputSchema",))
    for path, schema in schemas:
        if not flaws and headers.ANNOTATION in schema and surely_names_secret(str(path[-1])):
            message = "An argument that looks like a secret is mirrored into a header."
            place = ("inputSchema", *path, headers.ANNOTATION)
            yield Problem(message, got=brief(path[-1]), path=place, level="warning")


@rule(
    "resources/invalid-uri",
    "error",
    EACH_RESOURCE,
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
    EACH_TEMPLATE,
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
    schemas = dict(subschemas(tool.value.get("inputSchema")))
    for path, schema in schemas.items():
        required, properties = schema.get("required"), schema.get("properties", {})
        judged = isinstance(required, list) and isinstance(properties, dict)
        for name in schema["required"] if judged and _stands_alone(path, schemas) else ():
            if isinstance(name, str) and name not in properties:
                place = f" at {excerpt(pointer(path))}" if path else ""
                message = f"The inputSchema requires {brief(name)}{place}, but never defines it."
                yield Problem(message, path=("inputSchema", *path, "required"))


def _stands_alone(path: JsonPath, schemas: dict[JsonPath, Object]) -> bool:
    """Whether a subschema must itself define what it requires.

    A branch of a combinator may require what its parent or a sibling defines.
    """
    if schemas[path].keys() & {"allOf", "anyOf", "oneOf", "if", "$ref", "patternProperties"}:
        return False
    if not path or path[-1] == "items":
        return True
    parent, keyword = schemas.get(path[:-2], {}), path[-2:-1]
    if keyword in (("anyOf",), ("oneOf",)):
        return "properties" in schemas[path] and not parent.keys() & {"properties", "allOf", "$ref"}
    return bool(parent) and keyword in (("properties",), ("$defs",), ("definitions",))
