"""The drafts of JSON Schema, and the one place where the validation engine is started."""

import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jsonschema_rs

from mcpjig._core.values.paths import JsonPath


@dataclass(frozen=True)
class Dialect:
    name: str
    uri: str

    @cached_property
    def _validator_class(self) -> Callable[..., jsonschema_rs.Validator]:
        return jsonschema_rs.validator_cls_for({"$schema": self.uri})

    def compile(self, schema: Any, keywords: Any = None) -> jsonschema_rs.Validator:
        """A validator of a `sanitized` schema. Raises ValueError if there can be none.

        Its messages say `MASK` for the value.
        """
        return self._validator_class(
            schema,
            offline=True,
            validate_formats=False,
            mask=MASK,
            keywords=keywords,
            pattern_options=PATTERN_OPTIONS,
        )


MASK = "\0value\0"
PATTERN_OPTIONS = jsonschema_rs.FancyRegexOptions(backtrack_limit=20_000)

DRAFT_2020 = Dialect("2020-12", "https://json-schema.org/draft/2020-12/schema")
DRAFT_2019 = Dialect("2019-09", "https://json-schema.org/draft/2019-09/schema")
DRAFT_7 = Dialect("draft 7", "http://json-schema.org/draft-07/schema#")
DRAFT_6 = Dialect("draft 6", "http://json-schema.org/draft-06/schema#")
DRAFT_4 = Dialect("draft 4", "http://json-schema.org/draft-04/schema#")

# What a schema that declares no dialect may have been written in, likeliest first.
FALLBACK_DIALECTS = (DRAFT_2020, DRAFT_7, DRAFT_2019, DRAFT_4)

_SURROGATE = re.compile("[\ud800-\udfff]")
_TO_PRIVATE_USE = 0x10F800 - 0xD800


def _bare_uri(uri: str) -> str:
    return uri.removeprefix("https://").removeprefix("http://").removesuffix("#")


_BY_URI = {_bare_uri(dialect.uri): dialect for dialect in (*FALLBACK_DIALECTS, DRAFT_6)}


def declared_dialect(schema: object) -> Dialect | None:
    """The known dialect that `$schema` names, with either scheme and with or without `#`."""
    uri = schema.get("$schema") if isinstance(schema, dict) else None
    return _BY_URI.get(_bare_uri(uri)) if isinstance(uri, str) else None


def sanitized(value: Any) -> Any:
    """A copy of a JSON value that the engine can read.

    The engine refuses lone surrogates, so they become private-use characters. It reads infinity,
    which 1e400 is parsed to, as null, so that becomes the largest float.
    """
    if isinstance(value, str):
        if value.isascii():
            return value
        return _SURROGATE.sub(lambda match: chr(ord(match[0]) + _TO_PRIVATE_USE), value)
    if isinstance(value, dict):
        return {sanitized(name): sanitized(member) for name, member in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(sanitized, value))
    if isinstance(value, float) and math.isinf(value):
        return math.copysign(sys.float_info.max, value)
    return value


def original_location(value: Any, sanitized_path: JsonPath) -> tuple[JsonPath, Any]:
    """The path in `value`, and what is there, for a path in its sanitized copy."""
    path = []
    for step in sanitized_path:
        if isinstance(value, dict) and step not in value:
            step = next(name for name in value if sanitized(name) == str(step))
        path.append(step)
        value = value[step]
    return tuple(path), value
