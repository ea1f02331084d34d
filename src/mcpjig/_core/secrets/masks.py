"""The masks that replace secrets, and how a masked value is compared with a real one."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from mcpjig._core.protocol.strict_json import embedded_json
from mcpjig._core.secrets.lazy_patterns import lazy
from mcpjig._core.values.bulk import indexes_to_visit, may_hold

MASK = "[redacted]"

# The label tells secrets apart. The spelling before it says how the secret was encoded.
ANY_MASK = lazy(
    r"\[redacted(?::(?P<spelling>number|digits|json|url|text))?(?::(?P<label>\$?\w{1,100}))?\]",
    re.ASCII,
)
# In JSON within a text, a number's mask stands in quotes so that the JSON stays valid.
MASK_IN_TEXT = lazy(rf'(?P<quote>"(?=\[redacted:number:))?{ANY_MASK.pattern}(?(quote)")')
# A secret may hold the text that follows it, so a few ways to split a text are tried.
_EXTRA_SPLITS = 16


class SecretSpan(NamedTuple):
    """A secret in a text."""

    start: int
    end: int
    secret: str
    """Without the escapes that the text may spell it with."""
    name: str = ""
    """The name that gave it away, if one did."""


class Mask(NamedTuple):
    """A parsed mask. One without a label matches any value."""

    label: str = ""
    spelling: str = ""

    def __str__(self) -> str:
        return f"[{':'.join(filter(None, ('redacted', self.spelling, self.label)))}]"

    @staticmethod
    def of(match: re.Match[str]) -> "Mask":
        return Mask(match["label"] or "", match["spelling"] or "")


Accepts = Callable[[Mask, str], bool]
"""Whether a piece of text may be what a mask stands for."""


def has_mask(text: str) -> bool:
    return "[redacted" in text and ANY_MASK.search(text) is not None


def may_have_mask(value: Any) -> bool:
    """False if no key and no text in a JSON value has a mask."""
    return may_hold(value, "[redacted")


def masks_within(value: Any) -> list[Mask]:
    """The masks in a JSON value."""
    return masks_in(json.dumps(value)) if may_have_mask(value) else []


def masks_in(text: str) -> list[Mask]:
    return list(map(Mask.of, ANY_MASK.finditer(text))) if "[redacted" in text else []


def unlabelled(text: str) -> str:
    return ANY_MASK.sub(MASK, text) if "[redacted:" in text else text


def match_masks(masked: str, given: object, accepts: Accepts) -> list[tuple[Mask, str]] | None:
    """Each mask with its part of `given`, or None if `given` does not match `masked`."""
    if whole := ANY_MASK.fullmatch(masked):
        mask, is_number = Mask.of(whole), type(given) in (int, float)
        is_typed = type(given) is str or is_number
        if is_typed and mask.label and not has_mask(str(given)):
            is_typed = is_number == (mask.spelling == "number")
        return [(mask, str(given))] if is_typed and accepts(mask, str(given)) else None
    if type(given) is not str:
        return None
    matches = list(_masks_with_quotes(masked))
    ends = [match.start() for match in matches[1:]] + [len(masked)]
    parts = [(Mask.of(m), masked[m.end() : end]) for m, end in zip(matches, ends, strict=False)]
    if not parts or not given.startswith(masked[: matches[0].start()]):
        return None
    # `accepts` may be slow, so it is asked only about a text that fits otherwise.
    if _split(parts, given, matches[0].start(), lambda mask, piece: True) is None:
        return None
    return _split(parts, given, matches[0].start(), accepts)


def _masks_with_quotes(text: str) -> Iterator[re.Match[str]]:
    """As `MASK_IN_TEXT.finditer`, which is slow since it does not start with fixed text."""
    end = 0
    while mask := ANY_MASK.search(text, end):
        match = MASK_IN_TEXT.search(text, max(mask.start() - 1, end))
        assert match
        end = match.end()
        yield match


def copy_masks(masked: Any, given: Any, accepts: Accepts) -> Any:
    """`given`, with the masks of `masked` wherever it has their secrets. Neither is changed."""
    return _with_masks(masked, given, accepts) if may_have_mask(masked) else given


def _with_masks(masked: Any, given: Any, accepts: Accepts) -> Any:
    if type(masked) is str:
        fits = (
            has_mask(masked) and masked != given and match_masks(masked, given, accepts) is not None
        )
        return masked if fits or _fits_as_json(masked, given, accepts) else given
    if type(masked) is list and type(given) is list and len(masked) == len(given):
        items = list(given)
        for index in indexes_to_visit(may_have_mask, masked):
            items[index] = _with_masks(masked[index], given[index], accepts)
        return items
    if type(masked) is not dict or type(given) is not dict:
        return given
    unpaired = [key for key in masked if key not in given and has_mask(key)]
    copy = {}
    for key, member in given.items():
        if unpaired and key not in masked:
            key = next((other for other in unpaired if match_masks(other, key, accepts)), key)
            unpaired = [other for other in unpaired if other != key]
        copy[key] = _with_masks(masked.get(key), member, accepts)
    return copy


def _fits_as_json(masked: str, given: Any, accepts: Accepts) -> bool:
    """In JSON within a text, format 1 has a mask in quotes for a number, and its own spacing."""
    if MASK not in masked or type(given) is not str or (inner := embedded_json(masked)) is None:
        return False
    return json.dumps(copy_masks(inner, embedded_json(given), accepts)) == json.dumps(inner)


def _split(
    parts: list[tuple[Mask, str]], text: str, start: int, accepts: Accepts
) -> list[tuple[Mask, str]] | None:
    """Divide `text` among the masks, with backtracking. `parts` pairs each with its next text."""
    found: list[tuple[Mask, str]] = []
    stack = [(start, _ends(parts, 0, text, start))]
    for _ in range(2 * (len(parts) + _EXTRA_SPLITS)):
        start, ends = stack[-1]
        mask, following = parts[len(found)]
        if (end := next(ends, None)) is None:
            if not found:
                return None
            del stack[-1], found[-1]
        elif accepts(mask, text[start:end]):
            found.append((mask, text[start:end]))
            if len(found) == len(parts):
                return found
            end += len(following)
            stack.append((end, _ends(parts, len(found), text, end)))
    return None


def _ends(parts: list[tuple[Mask, str]], index: int, text: str, start: int) -> Iterator[int]:
    """Where the secret that starts at `start` may end."""
    following = parts[index][1]
    if index == len(parts) - 1:
        end = len(text) - len(following)
        yield from [end] if end > start and text.endswith(following) else []
        return
    end = start
    while (end := text.find(following, end + 1)) >= 0:
        yield end
