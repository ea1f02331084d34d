"""Rewriting a schema into a form that is safe to give to the engine, jsonschema_rs."""

from collections.abc import Callable, Iterator
from itertools import filterfalse
from typing import Any

from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.schema import walking
from mcpjig._core.schema.dialects import sanitized
from mcpjig._core.schema.regex.parsing import guarded, matcher
from mcpjig._core.schema.walking import HOLDS_ARRAY, HOLDS_OBJECT, HOLDS_ONE, References

_MAX_SUBSCHEMAS = 50_000
_MAX_TARGETS = 2_000
# How many subschemas may apply to one value, and how long a chain they may form. The engine's
# stack grows with the chain times the nesting of the value.
_MAX_WIDTH = 10_000
_MAX_CHAIN = 40

_REF_PREFIX = "#/definitions/"
_IN_PLACE = frozenset(
    {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependencies", "dependentSchemas"}
)
_NESTING_IN_PLACE = _IN_PLACE | {"$ref"}
_PATTERNS = frozenset({"pattern", "patternProperties"})
APPLICATORS = (HOLDS_ONE | HOLDS_ARRAY | HOLDS_OBJECT) - {"$defs", "definitions", "contentSchema"}
ASSERTIONS = frozenset(
    {"const", "dependentRequired", "enum", "multipleOf", "pattern", "required", "type"}
    | {"exclusiveMaximum", "exclusiveMinimum", "maximum", "minimum", "uniqueItems"}
    | {"minContains", "minItems", "minLength", "minProperties"}
    | {"maxContains", "maxItems", "maxLength", "maxProperties"}
)
Adapt = Callable[[Object, Object], None]
"""Given a subschema and its copy, changes the copy."""


class Bundle:
    """What a schema asserts, `sanitized`, with every reference pointing into one flat table.

    Annotations, identifiers and unused definitions are gone, so their defects do no harm.
    Raises ValueError for a schema whose references dangle, loop in place or multiply.
    """

    def __init__(self, schema: object, references: References, adapt: Adapt | None = None) -> None:
        self._references, self._adapt = references, adapt
        self._originals: list[object] = []
        self._numbers: dict[int, int] = {}
        self._copies: list[Object] = []
        self._sizes: dict[int, tuple[int, int]] = {}
        self._has_references = False

        entry = self._reference_to(schema)
        # Copying a target appends the targets of its references to the list.
        self._targets = [self._copy(original) for original in self._originals]
        copies = self._copies
        # Without references, neither width nor chain can exceed the number of subschemas.
        if self._has_references or len(copies) > _MAX_CHAIN:
            for copy in filterfalse(_NESTING_IN_PLACE.isdisjoint, copies):
                self._width_and_chain(copy, depth=0)
        with_patterns = list(filterfalse(_PATTERNS.isdisjoint, copies))
        self.dropped_patterns = sum(map(_drop_unreadable_patterns, with_patterns)) > 0
        if self.dropped_patterns:
            for copy in copies:
                _drop_negations(copy)
        for copy in with_patterns:
            _guard_patterns(copy)
        self.size = len(copies)
        self.root = self.document = self._targets[0]
        # A table doubles the engine's time, but without one it would parse a string as JSON.
        if self._has_references or not isinstance(schema, dict):
            table = {str(number): target for number, target in enumerate(self._targets)}
            self.document = {"$ref": entry, "definitions": table}

    def in_place(self, schema: Object) -> Iterator[Object]:
        """The subschemas that apply to the same value as `schema`."""
        yield from (child for steps, child in walking.children(schema) if steps[0] in _IN_PLACE)
        if schema.get("$ref", "").startswith(_REF_PREFIX):
            target = self._targets[int(schema["$ref"].removeprefix(_REF_PREFIX))]
            if isinstance(target, dict):
                yield target

    def _reference_to(self, schema: object) -> str:
        if id(schema) not in self._numbers:
            if len(self._originals) == _MAX_TARGETS:
                raise ValueError("too many definitions")
            self._numbers[id(schema)] = len(self._originals)
            self._originals.append(schema)
        return f"{_REF_PREFIX}{self._numbers[id(schema)]}"

    def _copy(self, schema: object) -> Any:
        if not isinstance(schema, dict):
            return sanitized(schema)
        if len(self._copies) == _MAX_SUBSCHEMAS:
            raise ValueError("too many subschemas")
        copy: Object = {}
        self._copies.append(copy)
        for keyword, value in schema.items():
            if keyword in ASSERTIONS:
                copy[keyword] = sanitized(value)
            elif keyword not in APPLICATORS:
                continue
            elif keyword in HOLDS_OBJECT and isinstance(value, dict):
                copy[keyword] = {sanitized(name): self._copy(part) for name, part in value.items()}
            elif isinstance(value, list):
                copy[keyword] = list(map(self._copy, value))
            else:
                copy[keyword] = self._copy(value)
        copy_references(schema, copy, self._rewritten_ref)
        if self._adapt:
            self._adapt(schema, copy)
        return copy

    def _rewritten_ref(self, holder: Object, keyword: str) -> str:
        self._has_references = True
        ref = holder[keyword]
        if not isinstance(ref, str):
            raise ValueError("a reference is not a string")
        if keyword != "$ref" and self._references.has_embedded_resources:
            raise ValueError("the target of a dynamic reference is not fixed")
        if not self._references.is_local(ref, holder):
            # The engine holds the meta-schemas and refuses anything else.
            return str(sanitized(ref))
        target = self._references.target(ref, holder)
        if target is None:
            raise ValueError("a reference dangles")
        return self._reference_to(target)

    def _width_and_chain(self, schema: Object, depth: int) -> tuple[int, int]:
        """How many subschemas apply in place from here, and their longest chain."""
        if depth > _MAX_CHAIN:
            raise ValueError("references loop")
        if id(schema) not in self._sizes:
            sizes = [self._width_and_chain(other, depth + 1) for other in self.in_place(schema)]
            width = 1 + sum(width for width, _ in sizes)
            chain = 1 + max((chain for _, chain in sizes), default=0)
            if width > _MAX_WIDTH or chain > _MAX_CHAIN:
                raise ValueError("too many subschemas apply to one value")
            self._sizes[id(schema)] = width, chain
        return self._sizes[id(schema)]


def copy_references(schema: Object, copy: Object, rewrite: Callable[[Object, str], str]) -> None:
    """Give `copy` each reference of `schema` as a `$ref`. All but the first go in `allOf`."""
    for keyword in walking.REF_KEYWORDS:
        if keyword in schema and "$ref" in copy:
            add_condition(copy, {"$ref": rewrite(schema, keyword)})
        elif keyword in schema:
            copy["$ref"] = rewrite(schema, keyword)


def add_condition(schema: Object, condition: Object) -> None:
    conditions = schema.setdefault("allOf", [])
    if isinstance(conditions, list):
        conditions.append(condition)


def _drop_unreadable_patterns(schema: Object) -> bool:
    """Remove the patterns that the engine cannot compile, and tell whether there were any."""
    pattern, keyed = schema.get("pattern"), schema.get("patternProperties")
    dropped = isinstance(pattern, str) and matcher(pattern) is None
    if dropped:
        del schema["pattern"]
    if isinstance(keyed, dict) and not all(map(matcher, keyed)):
        schema["patternProperties"] = {key: value for key, value in keyed.items() if matcher(key)}
        schema["additionalProperties"] = {}
        return True
    return dropped


def _drop_negations(schema: Object) -> None:
    """Remove the keywords under which a dropped pattern could make valid values invalid."""
    for keyword in ("not", "maxContains"):
        schema.pop(keyword, None)
    if "if" in schema:
        then = {"allOf": [schema.pop("if"), schema.pop("then", {})]}
        add_condition(schema, {"anyOf": [then, schema.pop("else", {})]})
    if "oneOf" in schema:
        add_condition(schema, {"anyOf": schema.pop("oneOf")})


def _guard_patterns(schema: Object) -> None:
    if isinstance(pattern := schema.get("pattern"), str):
        schema["pattern"] = guarded(pattern)
    if isinstance(keyed := schema.get("patternProperties"), dict):
        schema["patternProperties"] = {guarded(key): value for key, value in keyed.items()}
