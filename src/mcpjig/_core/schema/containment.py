"""Whether one schema accepts every value that another does.

The engine's canonical forms are experimental, so this is the only module that touches them.
"""

from contextlib import suppress

import jsonschema_rs
from jsonschema_rs import CanonicalSchema
from jsonschema_rs.canonical import CanonicalizationError, Containment

from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.schema.bundling import Bundle
from mcpjig._core.schema.dialects import PATTERN_OPTIONS
from mcpjig._core.schema.walking import References

_ENGINE_ERRORS = (ValueError, RecursionError, CanonicalizationError)


class ValueSet:
    """The values that a subschema of a converted schema accepts."""

    def __init__(self, subschema: object, references: References) -> None:
        self._canonical: CanonicalSchema | None = None
        self._exact = False
        with suppress(*_ENGINE_ERRORS):
            bundle = Bundle(subschema, references)
            self._exact = not bundle.dropped_patterns
            self._canonical = jsonschema_rs.canonicalize(
                bundle.document,
                validate_formats=False,
                pattern_options=PATTERN_OPTIONS,
                offline=True,
            )

    def within(self, other: "ValueSet") -> bool | None:
        """Whether `other` accepts all these values, or None if that cannot be decided."""
        if self._canonical is None or other._canonical is None or not other._exact:
            return None
        with suppress(*_ENGINE_ERRORS):
            if isinstance(answer := other._canonical.covers(self._canonical), Containment):
                return answer == Containment.YES
        return None

    def without(self, other: "ValueSet") -> Object | None:
        """A schema of these values minus those of `other`, if one can be written."""
        if self._canonical is None or other._canonical is None:
            return None
        with suppress(*_ENGINE_ERRORS):
            schema = self._canonical.subtract(other._canonical).to_json_schema()
            return schema if isinstance(schema, dict) else None
        return None
