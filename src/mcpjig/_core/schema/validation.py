"""Checking values against a schema, and saying briefly where they differ."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from jsonschema_rs import ValidationError, Validator
from jsonschema_rs import ValidationErrorKind as Kind

from mcpjig._core.protocol.quoting import brief, excerpt, listed
from mcpjig._core.schema import dialects
from mcpjig._core.schema.bundling import Adapt, Bundle
from mcpjig._core.schema.dialects import MASK, Dialect, original_location, sanitized
from mcpjig._core.schema.error_cost import affordable_errors
from mcpjig._core.schema.regex.parsing import unguarded
from mcpjig._core.schema.walking import References
from mcpjig._core.values.paths import ABSENT, JsonPath, pointer

_MAX_MISMATCHES = 100


@dataclass(frozen=True)
class Mismatch:
    """One way in which a value breaks a schema. `path` leads into the value."""

    path: JsonPath
    keyword: str
    message: str
    members: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The members that the object at `path` lacks, or must not have."""

    def __str__(self) -> str:
        return f"{excerpt(pointer(self.path))}: {self.message}" if self.path else self.message


@dataclass(frozen=True)
class Variant:
    """Another way to apply a schema than the specified one."""

    dialect: Dialect
    adapt: Adapt
    keywords: Mapping[str, type]
    """The validators of the keywords that `adapt` adds."""


class Schema:
    """A schema, compiled once.

    Its dialect is the one that `$schema` names. Without a known one it is 2020-12, or an older
    draft if the schema is valid only there. Formats are not asserted, and neither is a pattern
    that the engine cannot compile or gives up on.

    For a subschema, pass the `references` and the `dialect` of the document that holds it.
    """

    def __init__(
        self,
        document: object,
        references: References | None = None,
        dialect: Dialect | None = None,
        *,
        variant: Variant | None = None,
    ) -> None:
        self._document = ABSENT if variant else document
        self.references = references or References(document)
        self._known_dialect = dialect if references else dialects.declared_dialect(document)
        self._compiled: tuple[Bundle, Validator] | None = None
        with suppress(ValueError, RecursionError):
            if variant:
                bundle = Bundle(document, self.references, variant.adapt)
                self._compiled = bundle, variant.dialect.compile(bundle.document, variant.keywords)
            else:
                self._compile(Bundle(document, self.references))

    @property
    def usable(self) -> bool:
        """False if the schema is invalid, refers to what it lacks, or is too costly to apply."""
        return self._compiled is not None

    @property
    def dialect(self) -> Dialect:
        return self._known_dialect or dialects.DRAFT_2020

    @property
    def size(self) -> int:
        """How many subschemas were compiled."""
        return self._compiled[0].size if self._compiled else 0

    def part(self, subschema: object) -> "Schema":
        """One of this schema's subschemas, with the same dialect and definitions."""
        if subschema is self._document:
            return self
        return Schema(subschema, self.references, self._known_dialect)

    def accepts(self, value: object) -> bool:
        """Whether `value` is valid, without the cost of listing errors. True if unusable."""
        if self._compiled is None:
            return True
        _, validator = self._compiled
        try:
            if validator.is_valid(value):
                return True
        except ValueError:
            pass
        try:
            return validator.is_valid(sanitized(value))
        except (ValueError, RecursionError):
            return True  # The value is not JSON, so there is nothing to judge.

    def mismatches(self, value: object) -> list[Mismatch]:
        """Up to 100 ways in which `value` breaks the schema; none if the schema is unusable.

        Where listing them would be slow, only the first is given, or one for the whole value.
        """
        if self._compiled is None or self.accepts(value):
            return []
        with suppress(ValueError, RecursionError):
            if errors := _errors(*self._compiled, sanitized(value)):
                causes = islice(_causes(errors), _MAX_MISMATCHES)
                return list(dict.fromkeys(_mismatch(cause, value) for cause in causes))
        return [Mismatch((), "", f"{brief(value, 60)} does not match the schema")]

    def _compile(self, bundle: Bundle) -> None:
        known = self._known_dialect
        for dialect in (known,) if known else dialects.FALLBACK_DIALECTS:
            with suppress(ValueError, RecursionError):
                self._compiled = bundle, dialect.compile(bundle.document)
                self._known_dialect = dialect
                return


def _errors(bundle: Bundle, validator: Validator, value: object) -> list[ValidationError]:
    match affordable_errors(bundle, value):
        case "all":
            return list(validator.iter_errors(value))
        case "first":
            try:
                validator.validate(value)
            except ValidationError as error:
                return [error]
    return []


# One error, or the errors by which each branch of a union refused the same value.
_Cause = list[ValidationError]


def _causes(errors: Iterable[ValidationError]) -> Iterator[_Cause]:
    """The errors worth reporting: a union's are those of its closest branch."""
    for error in errors:
        if isinstance(error.kind, Kind.AnyOf | Kind.OneOfNotValid) and error.kind.context:
            branches = list(map(list, map(_causes, error.kind.context)))
            if all(branches):
                yield from _closest_branch(branches, len(error.instance_path))
        elif not isinstance(error.kind, Kind.BacktrackLimitExceeded):
            yield [error]


def _closest_branch(branches: list[list[_Cause]], depth: int) -> list[_Cause]:
    def refusals(branch: list[_Cause], kinds: Any, below: int) -> list[_Cause]:
        return [
            cause
            for cause in branch
            if isinstance(cause[0].kind, kinds) and len(cause[0].instance_path) == depth + below
        ]

    same_type = [branch for branch in branches if not refusals(branch, Kind.Type, 0)]
    if not same_type:
        return [[error for branch in branches for error in refusals(branch, Kind.Type, 0)[0]]]
    # The branches may differ by a constant: the value itself, or a property that tags it.
    for below in (0, 1):
        tags = [refusals(branch, Kind.Constant | Kind.Enum, below) for branch in same_type]
        if len(tags) > 1 and all(tags) and len({tuple(t[0][0].instance_path) for t in tags}) == 1:
            return [[error for tag in tags for error in tag[0]]]
    return min(same_type, key=lambda b: (len(refusals(b, Kind.Constant | Kind.Enum, 1)), len(b)))


def _mismatch(cause: _Cause, value: object) -> Mismatch:
    path, found = original_location(value, tuple(cause[0].instance_path))
    kind = cause[0].kind
    return Mismatch(path, kind.name, _message(cause, brief(found, 60)), _members(kind))


def _members(kind: object) -> tuple[str, ...]:
    match kind:
        case Kind.Required(name):
            return (str(name),)
        case Kind.AdditionalProperties(names) | Kind.UnevaluatedProperties(names):
            return tuple(names)
    return ()


def _message(cause: _Cause, found: str) -> str:
    kinds = [error.kind for error in cause]
    match kinds[0]:
        case Kind.Type():
            types = dict.fromkeys(t for k in kinds if isinstance(k, Kind.Type) for t in k.types)
            names = sorted(types, key=lambda name: name == "null")
            return f"{found} is not of type {' or '.join(map(brief, names))}"
        case Kind.FalseSchema() | Kind.Not() | Kind.Enum([]):
            return f"{found} is not allowed here"
        case Kind.Constant() | Kind.Enum():
            groups = (k.options if isinstance(k, Kind.Enum) else [k.value] for k in kinds)
            options = list(chain.from_iterable(groups))
            allowed = listed(dict.fromkeys(brief(option, 40) for option in options), 8)
            return f"{found} is not {'' if len(options) == 1 else 'one of '}{allowed}"
        case Kind.Pattern(pattern):
            return f"{found} does not match the pattern {excerpt(unguarded(pattern), 80)}"
        case Kind.AdditionalProperties(names) | Kind.UnevaluatedProperties(names):
            noun, verb = ("property", "is") if len(names) == 1 else ("properties", "are")
            return f"the {noun} {listed(brief(name, 40) for name in names)} {verb} not allowed"
        case Kind.PropertyNames(error):
            return "the property name " + _message([error], brief(error.instance, 60))
        case Kind.OneOfMultipleValid():
            return f"{found} matches more than one branch of oneOf"
    return excerpt(cause[0].message.replace(MASK, found))
