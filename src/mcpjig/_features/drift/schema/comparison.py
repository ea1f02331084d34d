"""Compares two schemas, place by place.

A value is accepted if it fits a form, and each of its members and items is accepted. So it is
enough to prove, for each place, that what is sent fits what is accepted there. Where that fails,
a witness shows a break. With neither, a proof for an enclosing place may still decide it.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.schema.alternatives import TooManyAlternatives
from mcpjig._core.schema.draft_conversion import CONSTRAINTS
from mcpjig._core.schema.regex.automata import Undecidable, find_counterexample
from mcpjig._core.values.bulk import may_hold, surely_identical
from mcpjig._core.values.equality import same, sorted_json
from mcpjig._features.drift import rules
from mcpjig._features.drift.rules import Change
from mcpjig._features.drift.schema import limits
from mcpjig._features.drift.schema.annotations import compare_annotations
from mcpjig._features.drift.schema.formats import refused_string
from mcpjig._features.drift.schema.forms import Form, all_of, forms, paired, union
from mcpjig._features.drift.schema.locations import INPUT, Flow, SchemaLocation
from mcpjig._features.drift.schema.members import MemberComparison, takes_any_name
from mcpjig._features.drift.schema.witnesses import SchemaVersion, Witnesses

_MAX_DEPTH = 64
# How often an undecided change is retried at an enclosing place. It always is at the root.
_MAX_ESCALATIONS = 30
_CONTAINERS = ("object", "array")
_LIMITS = CONSTRAINTS - {"$ref", "type", "allOf", "anyOf", "oneOf"}
_PLAIN_STRING = frozenset({"type", "pattern", "minLength", "maxLength"})

Schemas = list[Any]
"""Subschemas that all apply to one value."""


class SchemaComparison:
    """`ours` are always forms of the sent schema, and `theirs` forms of the accepted schema."""

    def __init__(self, flow: Flow, old: SchemaVersion, new: SchemaVersion) -> None:
        self._flow = flow
        self._sent, self._accepted = flow.sent_first(old, new)
        self._witnesses = Witnesses(self._sent, self._accepted)
        # Arguments are an object, whatever the schema says.
        given = [{"type": "object"}] if flow is INPUT else []
        self._roots = [[*given, side.restated.root] for side in (self._sent, self._accepted)]
        self._same_definitions = same(old.restated.definitions, new.restated.definitions)
        self._visited: dict[object, None] = {}
        self._escalations = 0

    def changes(self) -> list[Change]:
        sent, accepted = self._roots
        found = self._compare(SchemaLocation(self._flow), sent, accepted)
        return list({(change.rule, change.message): change for change in found}.values())

    def is_relaxed(self) -> bool | None:
        """Whether the accepted schema allows more than the sent one, if that can be decided."""
        sent, accepted = map(all_of, self._roots)
        within = self._accepted.values(accepted).within(self._sent.values(sent))
        return None if within is None else not within

    def _compare(
        self, place: SchemaLocation, sent: Schemas, accepted: Schemas, made_optional: bool = False
    ) -> list[Change]:
        if self._alike(sent, accepted):
            return []
        with suppress(TooManyAlternatives):
            ours = forms(sent, self._sent.restated)
            theirs = forms(accepted, self._accepted.restated)
            if not self._first_visit("place", ours, theirs):
                return []
            if len(place.steps) <= _MAX_DEPTH:
                return self._compare_forms(place, sent, accepted, ours, theirs, made_optional)
        given, wanted = self._sent.values(all_of(sent)), self._accepted.values(all_of(accepted))
        if given.within(wanted):
            return [self._widening(place, [])] if wanted.within(given) is False else []
        return [place.change(rules.UNDECIDED, "is too intricate to compare.")]

    def _compare_forms(
        self,
        place: SchemaLocation,
        sent: Schemas,
        accepted: Schemas,
        ours: list[Form],
        theirs: list[Form],
        made_optional: bool,
    ) -> list[Change]:
        visited_before = len(self._visited)
        olds, news = self._flow.sent_first(ours, theirs)

        def refused_by_format() -> str | None:
            candidates = self._witnesses.scalars(place, ours, theirs)
            return refused_string(candidates, ours, theirs, self._accepted)

        changes = list(compare_annotations(place, olds, news, made_optional, refused_by_format))
        changes += self._values(place, ours, theirs)
        for kind in _CONTAINERS:
            changes += self._containers(place, kind, _of(kind, ours), _of(kind, theirs))
        undecided = [change for change in changes if change.rule is rules.UNDECIDED]
        needs_whole_check = self._needs_whole_check(theirs)
        has_witness = any(change.witness is not None for change in changes)
        if has_witness or not (undecided or needs_whole_check):
            return changes
        if undecided:
            if place.steps and self._escalations >= _MAX_ESCALATIONS:
                return changes
            self._escalations += 1
            # What was undecided here may well break at another place with the same definition.
            while len(self._visited) > visited_before:
                self._visited.popitem()
        given, wanted = _declared(place, sent, ours, theirs), all_of(accepted)
        settled = [change for change in changes if change.rule is not rules.UNDECIDED]
        if self._sent.values(given).within(self._accepted.values(wanted)):
            changes = settled
        elif needs_whole_check or len(ours) > 1 or len(theirs) > 1:
            candidates = chain(
                self._witnesses.scalars(place, ours, theirs),
                *(self._witnesses.samples(kind, ours, theirs) for kind in _CONTAINERS),
                self._witnesses.differences(given, wanted),
            )
            refusal = self._narrowing(place, [], candidates, wanted)
            if refusal.witness is not None or not undecided:
                changes = [*settled, refusal]
        return changes

    def _alike(self, sent: object, accepted: object) -> bool:
        if sent != accepted:
            return False
        if surely_identical(sent, accepted) and (
            self._same_definitions or not may_hold(sent, "$ref")
        ):
            return True
        text = sorted_json(sent)
        return text == sorted_json(accepted) and (self._same_definitions or '"$ref"' not in text)

    def _first_visit(self, kind: str, ours: Sequence[Form], theirs: Sequence[Form]) -> bool:
        """A shared or recursive definition is compared once, at the first place that uses it."""
        identity = kind, *(tuple(_identity(form, kind) for form in side) for side in (ours, theirs))
        first = identity not in self._visited
        self._visited[identity] = None
        return first

    def _values(
        self, place: SchemaLocation, ours: list[Form], theirs: list[Form]
    ) -> Iterator[Change]:
        """The types that are allowed, and the limits on scalars."""
        sent = [form.own("scalar", self._sent.restated) for form in _of("scalar", ours)]
        accepted = [form.own("scalar", self._accepted.restated) for form in _of("scalar", theirs)]
        lost = [k for k in _CONTAINERS if _of(k, ours) and not _of(k, theirs)]
        gained = [k for k in _CONTAINERS if _of(k, theirs) and not _of(k, ours)]
        if self._alike(sent, accepted) and not lost and not gained:
            return
        olds, news = self._flow.sent_first(ours, theirs)
        reasons = [
            *limits.type_change(olds, news),
            *limits.member_change(olds, news),
            *limits.keyword_changes(*self._flow.sent_first(sent, accepted)),
        ]
        if lost or not _scalars_within(sent, accepted, self._sent, self._accepted):
            candidates = chain(
                *(self._witnesses.samples(kind, ours, theirs) for kind in lost),
                self._witnesses.scalars(place, ours, theirs),
                self._witnesses.differences(union(sent), union(accepted)),
            )
            yield self._narrowing(place, reasons, candidates, union(accepted))
        elif gained or not _scalars_within(accepted, sent, self._accepted, self._sent):
            yield self._widening(place, reasons)

    def _containers(
        self, place: SchemaLocation, kind: str, ours: list[Form], theirs: list[Form]
    ) -> Iterator[Change]:
        if not (ours and theirs):
            return
        pairs = paired(ours, theirs, self._sent.restated, self._accepted.restated)
        our_rest = [form for form in ours if not any(form is pair[0] for pair in pairs)]
        their_rest = [form for form in theirs if not any(form is pair[1] for pair in pairs)]
        _, new_rest = self._flow.sent_first(our_rest, their_rest)
        moved = {name for form in new_rest for name in form.declared}
        for sent, accepted in pairs:
            if not self._first_visit(kind, [sent], [accepted]):
                continue
            yield from self._container(place, kind, sent, accepted)
            if kind == "array":
                yield from self._items(place, sent, accepted)
            else:
                members = MemberComparison(place, sent, accepted, self._witnesses, self._compare)
                yield from members.changes(moved, their_rest)
        lost, gained = self._flow.sent_first("lost", "gained")
        for form in our_rest:
            sent_form, any_form = all_of(form.parts), union([all_of(f.parts) for f in theirs])
            sent_form["type"] = kind
            if not self._sent.values(sent_form).within(self._accepted.values(any_form)):
                differences = self._witnesses.differences(sent_form, any_form)
                candidates = chain(self._witnesses.samples(kind, [form], theirs), differences)
                yield self._narrowing(place, [f"it {lost} a form of {kind}"], candidates, any_form)
        if their_rest:
            yield self._widening(place, [f"it {gained} a form of {kind}"])

    def _container(
        self, place: SchemaLocation, kind: str, ours: Form, theirs: Form
    ) -> Iterator[Change]:
        """The limits on an object or array itself."""
        sent = ours.own(kind, self._sent.restated)
        accepted = theirs.own(kind, self._accepted.restated)
        if self._alike(sent, accepted):
            return
        reasons = [
            *limits.member_change(*self._flow.sent_first([ours], [theirs])),
            *limits.keyword_changes(*self._flow.sent_first([sent], [accepted])),
        ]
        whole = {**all_of(ours.parts), "type": kind}
        wanted = self._accepted.values(accepted)
        if not any(self._sent.values(given).within(wanted) for given in (sent, whole)):
            differences = self._witnesses.differences(whole, accepted)
            candidates = chain(self._witnesses.samples(kind, [ours], [theirs]), differences)
            yield self._narrowing(place, reasons, candidates, accepted)
        elif not wanted.within(self._sent.values(sent)):
            yield self._widening(place, reasons)

    def _items(self, place: SchemaLocation, ours: Form, theirs: Form) -> Iterator[Change]:
        fixed = max(ours.tuple_length, theirs.tuple_length)
        for index in range(int(min(fixed + 1, ours.counts("Items")[1]))):
            inner = place.item(ours, index, str(index) if index < fixed else "")
            yield from self._compare(inner, ours.of_item(index), theirs.of_item(index))

    def _needs_whole_check(self, theirs: Sequence[Form]) -> bool:
        """Whether fitting one of these forms is not enough to be accepted."""
        unions = {id(branches): branches for form in theirs for branches in form.each("oneOf")}
        values = self._accepted.values
        return any(form.has_unevaluated for form in theirs) or not all(
            values({"anyOf": branches}).within(values({"oneOf": branches}))
            for branches in unions.values()
        )

    def _widening(self, place: SchemaLocation, reasons: list[str]) -> Change:
        return place.change(self._flow.relaxed, self._flow.more + limits.ending_with(reasons))

    def _narrowing(
        self, place: SchemaLocation, reasons: list[str], candidates: Iterable[Any], cause: Object
    ) -> Change:
        """A break if `cause` refuses one of the candidates, and otherwise an undecided change."""
        ending = limits.ending_with(reasons)
        if (witness := self._witnesses.find(place, candidates, cause)) is None:
            predicate = f"changed, and whether it {self._flow.less} cannot be decided"
            return place.change(rules.UNDECIDED, predicate + ending)
        return place.change(self._flow.broken, self._flow.less + ending, witness)


def _of(kind: str, all_forms: Sequence[Form]) -> list[Form]:
    return [form for form in all_forms if form.may_be(kind)]


def _declared(place: SchemaLocation, sent: Schemas, ours: list[Form], theirs: list[Form]) -> Object:
    """What is sent, without the members that only the accepted schema declares."""
    if any(takes_any_name(place, form) for form in ours):
        return all_of(sent)
    known = {name for form in ours for name in (*form.declared, *form.required)}
    novel = {name for form in theirs for name in form.declared} - known
    return {**all_of(sent), "properties": dict.fromkeys(sorted(novel), False)}


def _identity(form: Form, kind: str) -> tuple[int, ...]:
    """The parts that matter to a place, or to a container once its type is known."""
    if kind == "place":
        return tuple(map(id, form.parts))
    return tuple(
        id(part)
        for part in form.parts
        if not _LIMITS.isdisjoint(part) or not part.get("$ref", "#").startswith("#")
    )


def _scalars_within(
    inner: Schemas, outer: Schemas, ours: SchemaVersion, theirs: SchemaVersion
) -> bool:
    """Whether `inner` is proven to fit `outer`. Automata relate patterns; the engine cannot."""
    wanted = theirs.values(union(outer))
    if (verdict := ours.values(union(inner)).within(wanted)) is not None:
        return verdict
    for schema in inner:
        others = [kind for kind in schema["type"] if kind != "string"]
        if others and not ours.values({**schema, "type": others}).within(wanted):
            return False
        if "string" in schema["type"] and not (
            ours.values({**schema, "type": "string"}).within(wanted)
            or any(_strings_within(schema, other) for other in outer)
        ):
            return False
    return True


def _strings_within(inner: Object, outer: Object) -> bool:
    given, wanted = (Form((schema, *schema.get("allOf", ()))) for schema in (inner, outer))
    plain = all(part.keys() - {"allOf"} <= _PLAIN_STRING for part in wanted.parts)
    if plain and "string" in outer["type"]:
        with suppress(Undecidable):
            return find_counterexample(given, wanted) is None
    return False
