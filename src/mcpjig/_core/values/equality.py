"""Comparing JSON values. Unlike Python's `==`, nothing here treats true as equal to 1.

`same` and `key_of` treat 2.0 as 2, since peers in different languages spell one number both ways.
`sorted_json` keeps them apart, since a server may accept one and refuse the other.
"""

import json
import re
from collections.abc import Iterable
from typing import Any

from mcpjig._core.values.bulk import surely_identical
from mcpjig._core.values.paths import ABSENT

_encode_sorted = json.JSONEncoder(sort_keys=True, check_circular=False).encode
# Cassettes store digests of this text, so it must not change.
_encode_compact = json.JSONEncoder(
    separators=(",", ":"), sort_keys=True, check_circular=False
).encode
_ENDS_IN_POINT_ZERO = re.compile(r"\.0\b")


def sorted_json(value: object) -> str:
    """Text that is equal only for values that are spelt alike, in any order of keys."""
    return "" if value is ABSENT else _encode_sorted(value)


def canonical(value: Any) -> Any:
    """A copy with sorted keys, and 2 for 2.0."""
    if type(value) is dict:
        return {key: canonical(value[key]) for key in sorted(value)}
    if type(value) is list:
        return [canonical(item) for item in value]
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value


def key_of(value: Any) -> str:
    """Text that is equal only for values that are the `same`."""
    text = _encode_compact(value)
    # Beyond sorting, `canonical` changes only numbers that end so.
    return _encode_compact(canonical(value)) if _ENDS_IN_POINT_ZERO.search(text) else text


def same(one: object, other: object) -> bool:
    if one != other:
        return False
    return one is ABSENT or surely_identical(one, other) or key_of(one) == key_of(other)


def distinct(values: Iterable[Any]) -> list[Any]:
    return list({sorted_json(value): value for value in values}.values())


def missing_from(others: Iterable[Any], values: Iterable[Any]) -> list[Any]:
    known = set(map(sorted_json, others))
    return [value for value in distinct(values) if sorted_json(value) not in known]
