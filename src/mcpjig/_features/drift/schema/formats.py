"""Finds a string that a changed `format` refuses. The rest of drift asserts no format."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from jsonschema_rs import Draft202012Validator

from mcpjig._core.schema.dialects import sanitized
from mcpjig._features.drift.schema.forms import Form, all_of
from mcpjig._features.drift.schema.witnesses import SchemaVersion

# The first few candidates decide it, unless they are the members of a long enum.
_MAX_CANDIDATES = 300


def refused_string(
    candidates: Iterable[Any], sent: Sequence[Form], accepted: Sequence[Form], side: SchemaVersion
) -> str | None:
    """A candidate that has a sent format, and that only its format keeps from being accepted.

    `side` is the accepted schema. A format that JSON Schema does not define refuses nothing.
    """
    string_forms = [form for form in sent if "string" in form.kinds]
    validators = [(form, side.validator_for(all_of(form.parts))) for form in accepted]
    for text in islice(candidates, _MAX_CANDIDATES):
        if isinstance(text, str) and any(_has_formats(text, form) for form in string_forms):
            fitting = [form for form, validator in validators if validator.accepts(text)]
            if fitting and not any(_has_formats(text, form) for form in fitting):
                return text
    return None


def _has_formats(text: str, form: Form) -> bool:
    return all(_validator(name).is_valid(sanitized(text)) for name in form.each("format", str))


@lru_cache(maxsize=64)
def _validator(name: str) -> Draft202012Validator:
    return Draft202012Validator({"format": name}, validate_formats=True)
