"""Ordinary values that an earlier release took for secrets, and so did not keep.

Under a name such as `token` it masked every text and made every number 0. Today's value there can
be neither confirmed nor blamed on the server.
"""

import json
import operator
from dataclasses import replace
from functools import partial
from typing import Any

from mcpjig._core.protocol.strict_json import embedded_json
from mcpjig._core.secrets.json_members import marked_members, may_have_json_text
from mcpjig._core.secrets.masks import MASK, has_mask, match_masks
from mcpjig._core.secrets.names import Certainty, certainty_of, is_ordinary
from mcpjig._core.secrets.ordinary_values import is_status
from mcpjig._core.values.bulk import Contents, indexes_to_visit, steps_to_visit
from mcpjig._core.values.paths import JsonPath, scalars
from mcpjig._features.cassette.format.recording import Recorded
from mcpjig._features.cassette.format.values import Ignored


class LostValues:
    """`today` is today's outcome with 0 for each number that was lost, and `paths` says where."""

    def __init__(self, recorded: Recorded, today: Recorded, ignored: Ignored) -> None:
        self.paths: list[JsonPath] = []
        self._is_ignored = partial(ignored.covers, recorded.tool)
        self.today = today
        if not recorded.exact:
            result = self._blanked(recorded.result, today.result, ())
            error = self._blanked(recorded.error, today.error, ("error",))
            self.today = replace(today, result=result, error=error)

    def _blanked(self, old: Any, new: Any, path: JsonPath, *, is_blanked: bool = False) -> Any:
        if old == new or self._is_ignored(path):
            return new
        if type(old) is dict and type(new) is dict:
            blanked = {key: is_blanked or _was_blanked(old, key) for key in new}
            return {
                key: self._blanked(old.get(key), member, (*path, key), is_blanked=blanked[key])
                for key, member in new.items()
            }
        if type(old) is list and type(new) is list and len(old) == len(new):
            items = list(new)
            for n in indexes_to_visit(operator.ne, old, new):
                items[n] = self._blanked(old[n], new[n], (*path, n), is_blanked=is_blanked)
            return items
        if type(old) is str and type(new) is str:
            return self._blanked_text(old, new, path)
        if is_blanked and type(old) is int and type(new) in (int, float):
            self.paths.append(path)
            return 0
        return new

    def _blanked_text(self, old: str, new: str, path: JsonPath) -> str:
        inner_old, inner_new = embedded_json(old), embedded_json(new)
        if inner_old is not None and inner_new is not None:
            blanked = self._blanked(inner_old, inner_new, path)
            return new if blanked == inner_new else json.dumps(blanked)
        found = match_masks(old, new, lambda mask, piece: True) if MASK in old else None
        if any(not has_mask(piece) and _is_plain(piece) for _, piece in found or ()):
            self.paths.append(path)
        return new


def looks_lost(value: Any, *, is_blanked: bool = False) -> bool:
    """Whether a value has a 0 that would be mistaken for a lost number."""

    def may_matter(contents: Contents) -> bool:
        marked = (type(member) for _, member in marked_members(contents))
        may_be_blanked = is_blanked or any(kind in (int, dict, list) for kind in marked)
        return may_be_blanked or may_have_json_text(contents)

    if type(value) is dict:
        return any(
            looks_lost(value[key], is_blanked=is_blanked or _was_blanked(value, key))
            for key in steps_to_visit(value, may_matter)
        )
    if type(value) is list:
        indexes = steps_to_visit(value, may_matter)
        return any(looks_lost(value[index], is_blanked=is_blanked) for index in indexes)
    if type(value) is str:
        return "0" in value and looks_lost(embedded_json(value))
    return is_blanked and type(value) is int


def _was_blanked(holder: dict[str, Any], key: str) -> bool:
    value = holder.get(key)
    is_count = type(value) is int and key.lower().endswith("token")
    if certainty_of(key) < Certainty.LIKELY or is_count:
        return False
    return all(type(leaf) is bool or leaf in (0, MASK, "", None) for _, leaf in scalars(value))


def _is_plain(piece: str) -> bool:
    return is_ordinary(piece) or is_status(piece) or len(piece.split()) > 1
