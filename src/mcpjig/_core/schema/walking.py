"""Finding the subschemas of a schema, and what its references point to."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urljoin

from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.values.paths import JsonPath

TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")
REF_KEYWORDS = ("$ref", "$dynamicRef", "$recursiveRef")

# The keywords of all drafts that hold one schema, an array of them, or an object of them.
HOLDS_ONE = frozenset(
    {
        "additionalItems",
        "additionalProperties",
        "contains",
        "contentSchema",
        "else",
        "if",
        "items",
        "not",
        "propertyNames",
        "then",
        "unevaluatedItems",
        "unevaluatedProperties",
    }
)
HOLDS_ARRAY = frozenset({"allOf", "anyOf", "items", "oneOf", "prefixItems"})
HOLDS_OBJECT = frozenset(
    {"$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"}
)
HOLDS_ANY = HOLDS_ONE | HOLDS_ARRAY | HOLDS_OBJECT

_IDENTIFYING_KEYWORDS = frozenset({"$id", "id", "$anchor", "$dynamicAnchor"})
# The base of a document that names none. Its scheme is one that urljoin can resolve against.
_NO_BASE = "https://schema.invalid/document"


def children(schema: Object) -> list[tuple[JsonPath, Object]]:
    """The object subschemas directly under a schema, each with the one or two steps to it."""
    found: list[tuple[JsonPath, Object]] = []
    for keyword, value in schema.items():
        if keyword not in HOLDS_ANY:
            continue
        if keyword in HOLDS_ONE and isinstance(value, dict):
            found.append(((keyword,), value))
        elif keyword in HOLDS_ARRAY and isinstance(value, list):
            found += [((keyword, i), s) for i, s in enumerate(value) if isinstance(s, dict)]
        elif keyword in HOLDS_OBJECT and isinstance(value, dict):
            found += [((keyword, name), s) for name, s in value.items() if isinstance(s, dict)]
    return found


def subschemas(schema: object) -> Iterator[tuple[JsonPath, Object]]:
    """Every object subschema with its path, in document order. References are not followed."""
    pending: list[tuple[JsonPath, Object]] = [((), schema)] if isinstance(schema, dict) else []
    while pending:
        path, current = pending.pop()
        yield path, current
        if not HOLDS_ANY.isdisjoint(current):
            pending += reversed([(path + steps, child) for steps, child in children(current)])


def types_of(schema: object) -> set[str]:
    """The JSON types that a schema's own `type` keyword names."""
    named = schema.get("type") if isinstance(schema, dict) else None
    return {name for name in (named if isinstance(named, list) else [named]) if name in TYPES}


class References:
    """Resolves the references of one document. Most have none, and are then never walked."""

    def __init__(self, root: object) -> None:
        self._root = root

    @cached_property
    def _index(self) -> "_ResourceIndex":
        return _ResourceIndex(self._root)

    @property
    def has_embedded_resources(self) -> bool:
        return len(self._index.resources) > 1

    def is_local(self, ref: str, holder: Object | None = None) -> bool:
        """Whether a reference, written in the subschema `holder`, stays in this document."""
        return _split(self._index.base_of(holder), ref)[0] in self._index.resources

    def target(self, ref: str, holder: Object | None = None) -> Object | bool | None:
        """The schema that a reference, written in the subschema `holder`, points to."""
        base, fragment = _split(self._index.base_of(holder), ref)
        found = self._index.look_up(base, fragment)
        if found is None and ref.startswith("#"):
            # Generators put an `$id` on a definition and still point from the top of the document.
            return self._index.look_up(self._index.root_base, fragment)
        return found


class _ResourceIndex:
    """The resources and anchors of one document, and the base address of each subschema."""

    def __init__(self, root: object) -> None:
        self.root_base = _NO_BASE
        self.resources: dict[str, Object] = {}
        self._bases: dict[int, str] = {}
        self._anchors: dict[tuple[str, str], Object] = {}
        pending = [(root, _NO_BASE)] if isinstance(root, dict) else []
        while pending:
            schema, base = pending.pop()
            if schema is root or not _IDENTIFYING_KEYWORDS.isdisjoint(schema):
                base = self._register(schema, base, is_root=schema is root)
            self._bases[id(schema)] = base
            if not HOLDS_ANY.isdisjoint(schema):
                pending += [(child, base) for _, child in children(schema)]

    def _register(self, schema: Object, base: str, *, is_root: bool) -> str:
        anchors = [schema.get("$anchor"), schema.get("$dynamicAnchor")]
        identifier = schema.get("$id", schema.get("id"))
        if isinstance(identifier, str):
            base, fragment = _split(base, identifier)
            anchors.append(fragment)
        if is_root:
            self.root_base = base
        self.resources.setdefault(base, schema)
        self._anchors.update({(base, name): schema for name in anchors if isinstance(name, str)})
        return base

    def base_of(self, holder: Object | None) -> str:
        return self._bases.get(id(holder), self.root_base)

    def look_up(self, base: str, fragment: str) -> Object | bool | None:
        if fragment and not fragment.startswith("/"):
            return self._anchors.get((base, fragment))
        found: Any = self.resources.get(base)
        for token in fragment.split("/")[1:]:
            if isinstance(found, dict):
                found = found.get(token.replace("~1", "/").replace("~0", "~"))
            elif isinstance(found, list) and re.fullmatch("0|[1-9][0-9]{0,8}", token):
                found = found[int(token)] if int(token) < len(found) else None
            else:
                return None
        return found if isinstance(found, dict | bool) else None


def _split(base: str, ref: str) -> tuple[str, str]:
    """The absolute address of a reference, and its decoded fragment."""
    address, _, fragment = ref.partition("#")
    try:
        return urljoin(base, address) if address else base, unquote(fragment)
    except ValueError:
        return address, unquote(fragment)
