"""Suggests a link when a value has changed that later requests send as it was recorded.

A suggestion is only a guess. It never changes a request and never makes a case pass: it makes a
failure inconclusive, and gives the flag that would decide the case.
"""

import re
import shlex
from collections import defaultdict
from dataclasses import dataclass

from mcpjig._core.secrets.names import in_snake_case
from mcpjig._core.values.paths import JsonPath, scalars
from mcpjig._features.cassette.format.recording import Recorded
from mcpjig._features.cassette.format.values import Difference, last_key
from mcpjig._features.cassette.verify import ids
from mcpjig._features.cassette.verify.comparison import DifferingParts
from mcpjig._features.cassette.verify.links import Links, rule_for

_ID_WORD = re.compile(r"(?:^|_)(?:id|uuid|guid|handle|cursor|uri|key|token|number|ref|slug)s?$")
# Where a result has no field of its own: its text, or the wrapper of a value that is no object.
_UNNAMED = ("text", "result")
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:T.*)?")
# Smaller numbers and shorter words are equal by chance all the time.
_SHORTEST_NOTABLE = 4


@dataclass(frozen=True)
class _ValueSource:
    rule: str
    key: str

    @classmethod
    def of(cls, recorded: Recorded, path: JsonPath) -> "_ValueSource":
        return cls(
            rule_for(recorded.tool, path), in_snake_case(last_key(path).replace("IDs", "Ids"))
        )


class SuggestedLinks:
    def __init__(self, exchanges: list[Recorded], links: Links) -> None:
        self.flags: dict[str, None] = {}
        """The `--link` flags suggested so far."""
        self._exchanges = exchanges
        self._links = links
        self._changed: dict[str, dict[_ValueSource, str | None]] = defaultdict(dict)
        """For each recorded value, the places where a result differs today, with today's value."""
        self._linked: set[_ValueSource] = set()
        """The sources that the user has linked. For these, only likely links are suggested."""
        self._last_sent: dict[str, dict[_ValueSource, int]] | None = None

    def learn(self, recorded: Recorded, parts: DifferingParts) -> None:
        then, now = (
            {path: leaf for path, leaf in scalars(side) if leaf is not None}
            for side in parts.parsed
        )
        for path, old in sorted(then.items()):
            if ids.is_scalar(old) and (new := now.get(path)) != old:
                source = _ValueSource.of(recorded, path)
                if self._links.start_at(recorded.tool, path):
                    self._linked.add(source)
                for before, after in _changes(old, new):
                    self._changed[before][source] = after

    def for_request(self, recorded: Recorded, *, has_failed: bool) -> list[str]:
        """The links that its arguments may need. After a failure, less likely ones count too."""
        pairs = [
            (value, source, target)
            for value, target in self._unlinked(recorded)
            for source in self._changed.get(value, ())
        ]
        likely = [pair for pair in pairs if _looks_like_an_id(*pair)]
        if has_failed and not likely:
            likely = [pair for pair in pairs if pair[1] not in self._linked and _may_matter(*pair)]
        flags: dict[tuple[str, _ValueSource], str] = {}
        for value, source, target in sorted(likely, key=lambda pair: pair[1].key == "text"):
            flags.setdefault((value, target), _flag(source, target))
        return self._remember(list(flags.values()))

    def for_result(self, number: int, recorded: Recorded, found: Difference) -> list[str]:
        """The links that would explain a difference in the result of the exchange `number`."""
        here = _ValueSource.of(recorded, found.path)
        is_scalar = ids.is_whole(found.recorded) and type(found.recorded) is type(found.given)
        pairs = [(str(found.recorded), str(found.given))] if is_scalar else []
        for alternative in (pairs, ids.changed_words(found.recorded, found.given) or []):
            flags = [self._for_change(number, here, *pair) for pair in alternative]
            if flags and all(flags):
                return self._remember([flag for some in flags for flag in some])
        return []

    def has_only_new_values(self, recorded: Recorded, found: list[Difference]) -> bool:
        """Whether a result only has today's values where it repeated those that were sent.

        Sending a recorded id cannot be the cause of that.
        """
        sent = {value for value, _ in self._unlinked(recorded)}
        return bool(found) and all(
            str(old) in sent and str(new) in self._changed.get(str(old), {}).values()
            for _, old, new in found
        )

    def _for_change(self, number: int, here: _ValueSource, old: str, new: str) -> list[str]:
        """Links for a value that repeats a changed id, or is a new id that later requests need."""
        for source, given in self._changed.get(old, {}).items():
            if given == new and (
                _looks_like_an_id(old, source, here) or _is_quoted_id(source, here)
            ):
                return [_flag(source, here)]
        return [
            _flag(here, target)
            for target, last in self._requests_with(old).items()
            if last > number and _looks_like_an_id(old, here, target)
        ]

    def _requests_with(self, value: str) -> dict[_ValueSource, int]:
        if self._last_sent is None:
            self._last_sent = defaultdict(dict)
            for number, recorded in enumerate(self._exchanges, 1):
                for sent, target in self._unlinked(recorded):
                    self._last_sent[sent][target] = number
        return self._last_sent.get(value, {})

    def _unlinked(self, recorded: Recorded) -> list[tuple[str, _ValueSource]]:
        return [
            (value, _ValueSource.of(recorded, path))
            for path, leaf in ids.in_request(recorded)
            if not self._links.lead_to(recorded.tool, path, leaf)
            for value in dict.fromkeys([str(leaf), *ids.segments(leaf)[::2]])
        ]

    def _remember(self, flags: list[str]) -> list[str]:
        self.flags |= dict.fromkeys(flags)
        return list(dict.fromkeys(flags))


def _changes(old: ids.Id, new: object) -> list[tuple[str, str | None]]:
    whole = [(str(old), str(new) if ids.is_scalar(new) else None)] if ids.is_whole(old) else []
    if (changed := ids.changed_words(old, new)) is not None:
        return [*changed, *whole]
    kept = set(ids.words(new)) if isinstance(new, str) else set()
    return [*((word, None) for word in ids.words(old) if word not in kept), *whole]


def _looks_like_an_id(value: str, source: _ValueSource, target: _ValueSource) -> bool:
    if _TIME.fullmatch(value):
        return False
    from_id, to_id = (bool(_ID_WORD.search(place.key)) for place in (source, target))
    if len(value) < ids.SHORTEST_UNIQUE:
        return to_id and (from_id or source.key in _UNNAMED)
    return from_id or to_id or (any(map(str.isdigit, value)) and not value.isdigit())


def _may_matter(value: str, source: _ValueSource, target: _ValueSource) -> bool:
    """Whether a value may explain a failure. Even a time or a name may."""
    if source.key == target.key or _ID_WORD.search(source.key) or _ID_WORD.search(target.key):
        return True
    return len(value) >= _SHORTEST_NOTABLE and (source.key != "text" or not value.isalpha())


def _is_quoted_id(source: _ValueSource, target: _ValueSource) -> bool:
    return bool(_ID_WORD.search(source.key)) and target.key in _UNNAMED


def _flag(source: _ValueSource, target: _ValueSource) -> str:
    return f"--link {shlex.quote(f'{source.rule}={target.rule}')}"
