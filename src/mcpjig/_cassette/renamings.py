"""The ids that a server gave today in place of the recorded ones, for `verify`'s later requests."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from mcpjig._cassette.telltales import in_snake_case
from mcpjig._cassette.values import Steps, leaves, replaced

_ID_WORD = re.compile(r"(?:^|_)(?:id|uuid|handle|cursor|uri|key|token)s?$")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# A shorter value may be, or be part of, another by chance.
_SHORTEST_UNMISTAKABLE = 8
# These say what is done to a thing or how it is meant, and not what kind of thing it is.
_NOT_A_KIND = frozenset(
    [
        *("get", "list", "read", "fetch", "find", "search", "create", "add", "new", "make"),
        *("update", "set", "edit", "delete", "remove", "open", "close", "start", "cancel", "by"),
        *("parent", "child", "source", "target", "from", "to", "next", "previous", "created"),
        *("structuredContent", "content", "text", "result", "results", "data", "items"),
        *("arguments", "", "id"),
    ]
)


class Renamings:
    """A short id is only one among those of its kind: order 1 is not user 1."""

    def __init__(self) -> None:
        self._unmistakable: dict[str | int, Any] = {}
        self._short: dict[str | int, list[tuple[set[str], Any]]] = defaultdict(list)

    def learn(self, tool: str | None, path: Steps, recorded: str | int, given: str | int) -> None:
        if min(len(str(recorded)), len(str(given))) < _SHORTEST_UNMISTAKABLE:
            if _names_an_id(path):
                self._short[recorded].append((_kind_at(tool, path), given))
        elif _names_an_id(path) or _is_token(given):
            self._unmistakable[recorded] = given

    def applied(self, tool: str | None, value: Any) -> Any:
        for path, leaf in leaves(value) if self._short or self._unmistakable else ():
            if type(leaf) in (str, int) and (today := self._today(tool, path, leaf)) != leaf:
                value = replaced(value, path, today)
        return value

    def _today(self, tool: str | None, path: Steps, leaf: str | int) -> Any:
        if _names_an_id(path):
            wanted = _kind_at(tool, path)
            for kind, given in reversed(self._short.get(leaf, ())):
                if not kind or not wanted or kind & wanted:
                    return given
            if leaf in self._unmistakable:
                return self._unmistakable[leaf]
        return substituted(leaf, self._unmistakable) if isinstance(leaf, str) else leaf


def substituted(text: str, by_old: Mapping[str | int, Any]) -> str:
    for old, new in by_old.items():
        if type(old) is str and len(old) >= _SHORTEST_UNMISTAKABLE:
            text = text.replace(old, new)
    return text


def _is_token(value: str | int) -> bool:
    if not isinstance(value, str) or _DAY.fullmatch(value):
        return False
    return " " not in value and any(map(str.isdigit, value))


def _keys(path: Steps) -> list[str]:
    return [step for step in path if isinstance(step, str)]


def _names_an_id(path: Steps) -> bool:
    return bool(_ID_WORD.search(_words(_keys(path)[-1])))


def _words(name: str) -> str:
    return in_snake_case(name.replace("IDs", "Ids"))


def _kind_at(tool: str | None, path: Steps) -> set[str]:
    """As `order_id`, `order.id` or the `id` of `get_order` tell it. Empty if nothing does."""
    *holders, key = _keys(path)
    if own := _ID_WORD.sub("", _words(key)):
        return _nouns(own)
    for holder in reversed(holders):
        if holder not in _NOT_A_KIND:
            return _nouns(_words(holder))
    name = _words(tool or "")
    return _nouns(name) if "_" in name else set()  # One word may be any verb.


def _nouns(words: str) -> set[str]:
    return {re.sub("(?:ies|y|e?s*)$", "", it) for it in words.split("_") if it not in _NOT_A_KIND}
