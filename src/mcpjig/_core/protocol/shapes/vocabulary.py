"""Building blocks for describing the shape of a JSON value, and for checking a value against it.

A shape is written once for all revisions, and becomes a plain function for one of them on first
use. Those functions run on every reply, so they build nothing for a value that fits.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.protocol.quoting import brief, excerpt
from mcpjig._core.protocol.revisions import ALL, Revision, Span, since
from mcpjig._core.values.paths import ABSENT, JsonPath, pointer

MAX_VIOLATIONS = 1000

_NOTHING = "nothing"


@dataclass(frozen=True)
class Violation:
    """One place where a value is not what its shape says. A missing field's path ends in it."""

    path: JsonPath
    expected: str
    got: str
    is_optional: bool = field(default=False, compare=False, repr=False)
    """Whether the field may be left out."""

    @property
    def missing(self) -> bool:
        return self.got == _NOTHING

    def __str__(self) -> str:
        place = f"{excerpt(pointer(self.path))}: " if self.path else ""
        return f"{place}expected {self.expected}, got {self.got}"


Check = Callable[[Any], Sequence[Violation]]
_Members = Callable[[Any], Iterable[tuple[str | int, Any]]]


@dataclass(frozen=True)
class Shape:
    """`at(revision)` gives the check. Outside `span` a field or union member does not exist."""

    at: Callable[[Revision], Check]
    span: Span = ALL

    def within(self, span: Span) -> "Shape":
        return Shape(self.at, span)

    def since(self, first: Revision) -> "Shape":
        return self.within(since(first))


# A key that ends in "?" names a field that may be left out.
Fields = Mapping[str, Shape]


def scalar(expected: str, fits: Callable[[Any], bool]) -> Shape:
    def check(value: object) -> Sequence[Violation]:
        return () if fits(value) else _mismatch(expected, value)

    return Shape(lambda _: check)


def one_of(*choices: str) -> Shape:
    quoted = ", ".join(f'"{choice}"' for choice in choices)
    return scalar(f"one of {quoted}" if len(choices) > 1 else quoted, choices.__contains__)


def array_of(item: Shape, *, at_most: float = math.inf) -> Shape:
    return _container(list, "an array", enumerate, item, at_most)


def map_of(item: Shape) -> Shape:
    """An object whose keys the sender chooses."""
    return _container(dict, "an object", dict.items, item, math.inf)


def _container(kind: type[Any], noun: str, members: _Members, item: Shape, at_most: float) -> Shape:
    def at(revision: Revision) -> Check:
        check_item = item.at(revision)

        def check(value: Any) -> Sequence[Violation]:
            if not isinstance(value, kind):
                return _mismatch(noun, value)
            found: Sequence[Violation] = ()
            if len(value) > at_most:
                found = _mismatch(f"{noun} of at most {at_most} items", value)
            for step, member in members(value):
                if inner := check_item(member):
                    found = _joined(found, step, inner)
                    if len(found) == MAX_VIOLATIONS:
                        break
            return found

        return check

    return Shape(cache(at))


def record(*groups: Fields) -> Shape:
    """An object with the fields of all `groups`. Any other field is legal and unchecked."""

    def at(revision: Revision) -> Check:
        fields = [
            (key.removesuffix("?"), not key.endswith("?"), shape.at(revision))
            for group in groups
            for key, shape in group.items()
            if revision in shape.span
        ]

        def check(value: object) -> Sequence[Violation]:
            if not isinstance(value, dict):
                return _mismatch("an object", value)
            found: Sequence[Violation] = ()
            for key, required, check_field in fields:
                if (required or key in value) and (inner := check_field(value.get(key, ABSENT))):
                    if not (required or inner[0].path):
                        inner = [replace(inner[0], is_optional=True), *inner[1:]]
                    found = _joined(found, key, inner)
            return found

        return check

    return Shape(cache(at))


def tagged(key: str, members: Mapping[str, Shape], *, default: str | None = None) -> Shape:
    """A union of objects, told apart by the tag under `key`. A missing tag means `default`."""

    def at(revision: Revision) -> Check:
        checks = {
            tag: shape.at(revision) for tag, shape in members.items() if revision in shape.span
        }
        check_tag = record({key: one_of(*checks)}).at(revision)

        def check(value: object) -> Sequence[Violation]:
            tag = value.get(key, default) if isinstance(value, dict) else None
            return (checks.get(tag, check_tag) if isinstance(tag, str) else check_tag)(value)

        return check

    return Shape(cache(at))


def when(test: Callable[[Any], bool], then: Shape, otherwise: Shape) -> Shape:
    """A union without a tag: `then` for a value that passes `test`, in a revision that has it."""

    def at(revision: Revision) -> Check:
        if revision not in then.span:
            return otherwise.at(revision)
        check_then, check_otherwise = then.at(revision), otherwise.at(revision)
        return lambda value: check_then(value) if test(value) else check_otherwise(value)

    return Shape(cache(at))


def when_object(test: Callable[[Object], bool], then: Shape, otherwise: Shape) -> Shape:
    return when(lambda value: isinstance(value, dict) and test(value), then, otherwise)


def first_of(*versions: Shape) -> Shape:
    """A shape with several versions. In each revision, the first that exists applies."""
    # Of equal keys the last wins, so the versions go in reverse.
    by_revision = {revision: shape for shape in reversed(versions) for revision in shape.span}
    span = tuple(revision for revision in ALL if revision in by_revision)
    return Shape(lambda revision: by_revision[revision].at(revision), span)


def optional(shape: Shape) -> Shape:
    """`shape`, or nothing at all."""
    return when(lambda value: value is not ABSENT, shape, scalar(_NOTHING, lambda _: True))


def is_number(value: object) -> bool:
    return type(value) is int or type(value) is float


def is_integer(value: object) -> bool:
    """JSON has one kind of number, so 1.0 is an integer."""
    return type(value) is int or (type(value) is float and value.is_integer())


def _mismatch(expected: str, value: object) -> Sequence[Violation]:
    return (Violation((), expected, _NOTHING if value is ABSENT else brief(value)),)


def _joined(
    found: Sequence[Violation], step: str | int, inner: Sequence[Violation]
) -> Sequence[Violation]:
    """`found` plus the violations of the member at `step`, up to MAX_VIOLATIONS."""
    room = MAX_VIOLATIONS - len(found)
    return [
        *found,
        *(Violation((step, *v.path), v.expected, v.got, v.is_optional) for v in inner[:room]),
    ]


ANY = scalar("any value", lambda value: value is not ABSENT)
STRING = scalar("a string", lambda value: isinstance(value, str))
BOOLEAN = scalar("a boolean", lambda value: isinstance(value, bool))
NUMBER = scalar("a number", is_number)
INTEGER = scalar("an integer", is_integer)
OBJECT = record()
STRINGS = array_of(STRING)
