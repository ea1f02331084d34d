"""Converting a schema of any draft to 2020-12, so that two schemas can be compared."""

from typing import Any

from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.schema import walking
from mcpjig._core.schema.bundling import APPLICATORS, ASSERTIONS, add_condition, copy_references
from mcpjig._core.schema.dialects import DRAFT_4, DRAFT_6, DRAFT_7, DRAFT_2019, DRAFT_2020
from mcpjig._core.schema.validation import Schema
from mcpjig._core.schema.walking import HOLDS_ARRAY, HOLDS_OBJECT, HOLDS_ONE, REF_KEYWORDS

CONSTRAINTS = APPLICATORS | ASSERTIONS | {"$ref"}
"""The keywords that can refuse a value."""

_REF_PREFIX = "#/$defs/"
_STRUCTURAL_KEYWORDS = frozenset(
    {"$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary"}
    | {"$defs", "definitions", "discriminator", *REF_KEYWORDS}
)
_TO_CONVERT = APPLICATORS | {"exclusiveMinimum", "exclusiveMaximum"}
_SINCE_2019 = frozenset(
    {"dependentRequired", "dependentSchemas", "maxContains", "minContains"}
    | {"unevaluatedItems", "unevaluatedProperties"}
)
_UNKNOWN_TO = {
    DRAFT_2020: frozenset[str](),
    DRAFT_2019: frozenset({"prefixItems"}),
    DRAFT_7: _SINCE_2019 | {"prefixItems"},
    DRAFT_6: _SINCE_2019 | {"prefixItems", "if", "then", "else"},
    DRAFT_4: _SINCE_2019
    | {"prefixItems", "if", "then", "else", "const", "contains", "propertyNames"},
}


class ConvertedSchema:
    """A usable schema in 2020-12, with its annotations, and with its references in one table."""

    def __init__(self, document: object, schema: Schema) -> None:
        self._schema = schema
        self._left_out = _STRUCTURAL_KEYWORDS | _UNKNOWN_TO[schema.dialect]
        self._originals: list[object] = []
        self._numbers: dict[int, int] = {}
        self.root = self._copy(document)
        self.definitions: Object = {}
        for number, original in enumerate(self._originals):  # The list grows on the way.
            copy = self.root if original is document else self._copy(original)
            self.definitions[str(number)] = copy
        self.references = walking.References({"$defs": self.definitions})

    def target(self, subschema: Object) -> Any:
        """What a subschema's `$ref` points to. None if it has none, or names a meta-schema."""
        return self.definitions.get(subschema.get("$ref", "").removeprefix(_REF_PREFIX))

    def standalone(self, subschema: Object) -> Object:
        """A subschema as a document of its own."""
        return {**subschema, "$defs": self.definitions}

    def property_names(self) -> set[str]:
        """The names that are declared or required anywhere."""
        return {
            name
            for _, subschema in walking.subschemas(self.standalone({"allOf": [self.root]}))
            for name in (*subschema.get("properties", ()), *subschema.get("required", ()))
        }

    def _copy(self, schema: object) -> Any:
        if not isinstance(schema, dict):
            return schema
        if _TO_CONVERT.isdisjoint(schema) and self._left_out.isdisjoint(schema):
            return dict(schema)
        left_out = self._left_out
        if "$ref" in schema and self._schema.dialect not in (DRAFT_2020, DRAFT_2019):
            left_out = left_out | CONSTRAINTS
        copy: Object = {}
        for keyword, value in schema.items():
            if keyword in left_out:
                continue
            if keyword not in CONSTRAINTS:
                copy[keyword] = value
            elif keyword in HOLDS_OBJECT:
                copy[keyword] = {name: self._copy(child) for name, child in value.items()}
            elif keyword in HOLDS_ARRAY and isinstance(value, list):
                copy[keyword] = list(map(self._copy, value))
            else:
                copy[keyword] = self._copy(value) if keyword in HOLDS_ONE else value
        copy_references(schema, copy, self._rewritten_ref)
        _modernise(copy)
        return copy

    def _rewritten_ref(self, holder: Object, keyword: str) -> str:
        ref: str = holder[keyword]
        target = self._schema.references.target(ref, holder)
        if target is None:
            return ref
        if id(target) not in self._numbers:
            self._numbers[id(target)] = len(self._originals)
            self._originals.append(target)
        return f"{_REF_PREFIX}{self._numbers[id(target)]}"


def _modernise(schema: Object) -> None:
    """Replace the older drafts' tuples, `dependencies` and exclusive flags."""
    rest = schema.pop("additionalItems", True)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"], schema["items"] = schema["items"], rest
        if not schema["prefixItems"]:
            del schema["prefixItems"]
    for name, need in schema.pop("dependencies", {}).items():
        keyword = "dependentRequired" if isinstance(need, list) else "dependentSchemas"
        add_condition(schema, {keyword: {name: need}})
    for bound, flag in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
