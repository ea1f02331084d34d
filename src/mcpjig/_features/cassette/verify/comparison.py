"""How today's outcome of a request differs from the recorded one, by value or by shape."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from mcpjig._core.documents.node import shown
from mcpjig._core.errors import UsageError
from mcpjig._core.protocol.jsonrpc import Object, dig, objects_at
from mcpjig._core.protocol.quoting import brief
from mcpjig._core.protocol.strict_json import embedded_json
from mcpjig._core.rules.rule import Rule
from mcpjig._core.secrets.key_formats import Patterns, compile_patterns
from mcpjig._core.secrets.masks import MASK
from mcpjig._core.values.bulk import indexes_to_visit, surely_identical
from mcpjig._core.values.paths import JsonPath, with_scalars, with_texts
from mcpjig._features.cassette.format.recording import Recorded
from mcpjig._features.cassette.format.values import Difference, Ignored, differences, place
from mcpjig._features.cassette.verify import ids, rules

_Sides = tuple[Object, Object]
"""As recorded, and today."""

_BLOCK_LISTS = ("content", "contents", "messages")
_KINDS = {
    dict: "an object",
    list: "an array",
    str: "text",
    bool: "true or false",
    type(None): "null",
}


@dataclass(frozen=True)
class ResultChange:
    rule: Rule
    clauses: list[str]
    differences: list[Difference] = field(default_factory=list)
    """Set only for a change of values."""


class DifferingParts(NamedTuple):
    """Two outcomes, without most of what they have in common."""

    as_sent: _Sides
    parsed: _Sides
    """With the JSON in their texts parsed, as in `fields_of`."""

    @staticmethod
    def of(recorded: Recorded, today: Recorded) -> "DifferingParts":
        as_sent = _differing(_content(recorded), _content(today))
        return DifferingParts(as_sent, _differing(*map(_with_parsed_json, as_sent)))


class _Substitutions(dict[str, str]):
    """Maps old texts to new ones, to be replaced in one pass: a new text may equal an old one."""

    def within(self, text: str) -> str:
        pieces, done = [], 0
        for start in range(len(text)) if self else ():
            for length in self.lengths if start >= done else ():
                if (old := text[start : start + length]) in self:
                    pieces += [text[done:start], self[old]]
                    done = start + length
                    break
        return "".join(pieces) + text[done:]

    @cached_property
    def lengths(self) -> list[int]:
        return sorted(set(map(len, self)), reverse=True)


class ResultComparer:
    def __init__(self, compare: str, ignored: Ignored, ignore_text: Patterns) -> None:
        if compare not in ("value", "shape"):
            raise UsageError(f"compare is 'value' or 'shape', not {compare!r}.")
        self.by_shape = compare == "shape"
        self.ignored = ignored
        self._volatile_texts = compile_patterns(ignore_text)

    def changes(
        self,
        recorded: Recorded,
        today: Recorded,
        parts: DifferingParts,
        is_linked: Callable[[Difference], bool],
    ) -> list[ResultChange]:
        if clause := _outcome_change(recorded, today):
            return [ResultChange(rules.OUTCOME_CHANGED, [clause])]
        tool, (contents, parsed) = recorded.tool, parts
        if not any(contents):
            return []
        if self.by_shape:  # The items of an array are taken together, also those that are equal.
            contents = _content(recorded), _content(today)
            parsed = fields_of(recorded), fields_of(today)
        old, new, *as_sent = (self.ignored.without(tool, side) for side in (*parsed, *contents))
        if self.by_shape:
            clauses_by_rule: dict[Rule, list[str]] = {}
            pairs = ((old, new), as_sent)
            found = (change for a, b in pairs for change in _shape_changes([a], [b], ()))
            for rule, clause in dict.fromkeys(found):
                clauses_by_rule.setdefault(rule, []).append(clause)
            return [ResultChange(rule, clauses) for rule, clauses in clauses_by_rule.items()]
        values = self._value_changes(old, new, self._volatile(tool, *parsed))
        changed = [diff for diff in values if not is_linked(diff)] or _encoding_changes(*as_sent)
        changed = _without_duplicates(changed)
        clauses = list(map(str, changed))
        return [ResultChange(rules.VALUE_CHANGED, clauses, changed)] if changed else []

    def _volatile(self, tool: str | None, old: Object, new: Object) -> _Substitutions:
        """The ignored values that differ. A text in the same result may repeat one."""
        return _Substitutions(
            (recorded, given)
            for path, recorded, given in (differences(old, new) if self.ignored.rules else ())
            if type(recorded) is type(given) is str and len(recorded) >= ids.SHORTEST_UNIQUE
            if any(self.ignored.covers(tool, path[: n + 1]) for n in range(len(path)))
        )

    def _value_changes(
        self, old: Object, new: Object, volatile: _Substitutions
    ) -> list[Difference]:
        """A value is right as it was recorded, or with today's volatile values in it."""

        def today(path: JsonPath, leaf: Any) -> Any:
            # Another field that happens to equal a volatile one does not repeat it.
            may_repeat = type(leaf) is str and (path[-1] == "text" or leaf not in volatile)
            return volatile.within(leaf) if may_repeat else leaf

        expected = with_scalars(old, today)
        old, expected, new = (
            with_texts(side, self._blank_volatile) for side in (old, expected, new)
        )
        changed = {diff.path for diff in differences(old, new)}
        return [diff for diff in differences(expected, new) if diff.path in changed]

    def _blank_volatile(self, text: str) -> str:
        for pattern in self._volatile_texts:
            text = pattern.sub("...", text)
        return text


def _outcome_change(recorded: Recorded, today: Recorded) -> str | None:
    if (before := _outcome_kind(recorded)) != (now := _outcome_kind(today)):
        return f"it was {before}, and is now {now}{_error_text(today)}"
    if _asked_methods(recorded) != _asked_methods(today):
        return f"it asked for {_asked_methods(recorded)}, and now asks for {_asked_methods(today)}"
    return None


def _outcome_kind(recorded: Recorded) -> str:
    if recorded.error is not None:
        return f"the error {recorded.error['code']}"
    return "a tool error" if dig(recorded.result, "isError") else "a success"


def _error_text(today: Recorded) -> str:
    texts = [block["text"] for block in objects_at(today.result, "content") if "text" in block]
    message = today.error["message"] if today.error else next(iter(texts), "")
    return f" ({brief(message, 200)})" if message else ""


def _asked_methods(recorded: Recorded) -> str:
    methods = [question["method"] for step in recorded.during for question in step.get("ask", ())]
    return ", ".join(method for method in methods if method != "roots/list") or "nothing"


def fields_of(recorded: Recorded) -> Object:
    """The result or error, as rules and links name its parts."""
    return dict(_with_parsed_json(_content(recorded)))


def _differing(old: Any, new: Any) -> tuple[Any, Any]:
    """Both sides without their identical parts. Arrays of one length become dicts by index."""
    if type(old) is dict and type(new) is dict:
        old, new = dict(old), dict(new)
        for key in old.keys() & new.keys():
            if surely_identical(old[key], new[key]):
                del old[key], new[key]
            else:
                old[key], new[key] = _differing(old[key], new[key])
    elif type(old) is list and type(new) is list and len(old) == len(new):
        indexes = list(indexes_to_visit(lambda *sides: not surely_identical(*sides), old, new))
        return _differing(*({index: side[index] for index in indexes} for side in (old, new)))
    return old, new


def _content(recorded: Recorded) -> Object:
    """The parts of a result or error that a caller reads."""
    if recorded.error is not None:
        return {"error": {key: value for key, value in recorded.error.items() if key != "code"}}
    result = recorded.result or {}
    content = {key: value for key, value in result.items() if key not in ("_meta", "isError")}
    for key in content.keys() & set(_BLOCK_LISTS):
        if isinstance(content[key], list):
            content[key] = list(map(_drop_nulls, content[key]))
    return {key: value for key, value in content.items() if value is not None}


def _drop_nulls(block: Any) -> Any:
    """SDKs differ in whether they send a field that is null."""
    if not isinstance(block, dict):
        return block
    kept = (key for key in block if block[key] is not None and key != "_meta")
    return {key: _drop_nulls(block[key]) for key in kept}


def _with_parsed_json(value: Any) -> Any:
    """A copy with the JSON in any text parsed, so that its fields can be ignored."""
    return with_texts(value, lambda text: text if (data := embedded_json(text)) is None else data)


def _encoding_changes(old: Object, new: Object) -> list[Difference]:
    """Where an object or array has become the text of one, or the reverse."""
    containers = (dict, list)
    return [
        diff
        for diff in differences(old, new)
        if (type(diff.recorded) in containers) != (type(diff.given) in containers)
    ]


def _without_duplicates(found: list[Difference]) -> list[Difference]:
    """A tool's text often repeats its structured content, and so its differences."""
    structured = [diff for diff in found if diff.path[0] == "structuredContent"]
    reported = {(str(diff.recorded), str(diff.given)) for diff in structured}
    others = [diff for diff in found if (str(diff.recorded), str(diff.given)) not in reported]
    return structured + others


def _shape_changes(olds: list[Any], news: list[Any], path: JsonPath) -> Iterator[tuple[Rule, str]]:
    """All the items of an array are taken together, so its length and order do not count."""
    if not olds or not news:
        return
    known = set(map(_kind, olds)) | ({"a number"} if MASK in olds else set())
    # What was null in the recording does not tell what it is when it is set.
    if known != {"null"} and (other := [value for value in news if _kind(value) not in known]):
        was = " or ".join(sorted(known))
        yield rules.SHAPE_CHANGED, f"{_item_path(path)} is {shown(other[0])}, recorded as {was}"
        return
    yield from _shape_changes(_items_of(olds), _items_of(news), (*path, 0))
    before, after = ([value for value in side if type(value) is dict] for side in (olds, news))
    if before and after:
        yield from _field_changes(before, after, path)


def _field_changes(
    before: list[Object], after: list[Object], path: JsonPath
) -> Iterator[tuple[Rule, str]]:
    for key in dict.fromkeys(key for item in [*before, *after] for key in item):
        old, new = ([item[key] for item in side if key in item] for side in (before, after))
        named = _item_path((*path, key))
        if len(old) == len(before) and len(new) < len(after):
            yield rules.SHAPE_CHANGED, f"{named} is missing"
        elif not old:
            yield rules.FIELD_ADDED, f"{named} is new"
        elif key == "type" and len(path) == 2 and path[0] == "content":
            for kind in {brief(item) for item in new} - {brief(item) for item in old}:
                yield rules.SHAPE_CHANGED, f"a block of the content has the new type {kind}"
        else:
            yield from _shape_changes(old, new, (*path, key))


def _items_of(values: list[Any]) -> list[Any]:
    return [item for value in values if type(value) is list for item in value]


def _item_path(path: JsonPath) -> str:
    return place(path).replace("[0]", "[]")


def _kind(value: Any) -> str:
    return _KINDS.get(type(value), "a number")
