"""JSON as it is on the wire, with the flaws that lenient parsers hide.

jiter reads and writes plain, sound JSON. Whatever it refuses goes to the standard library, which
alone decides what is a flaw.
"""

import codecs
import contextlib
import json
import marshal
import re
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple

import jiter

from mcpjig._core.errors import UsageError
from mcpjig._core.protocol.limits import MAX_DEPTH
from mcpjig._core.protocol.quoting import brief


class Flaw(NamedTuple):
    kind: Literal["syntax", "depth", "encoding", "constant", "duplicate"]
    detail: str
    """A clause, such as "it holds NaN, which is not JSON"."""


class Decoded(NamedTuple):
    value: Any
    """The value as a lenient parser reads it, or None if none can."""
    flaws: tuple[Flaw, ...] = ()


@dataclass(frozen=True)
class WrittenNumber:
    """A number that Python would round, or spell in another way, such as 1.10."""

    text: str


TOO_DEEP = Flaw("depth", f"it is nested deeper than the limit of {MAX_DEPTH} levels")

_WORD_BREAK = re.compile(rb'[\s"]')
_LONG_WORD = 20
_LONG_TEXT = 100_000
# jiter cannot recover from a lack of memory, and values take up to 40 times their text's size.
_MAX_JITER_BYTES = 16 * 1024 * 1024
_SHORT_EXPONENT = re.compile(rb"e-\d\b")

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def encode(value: Any) -> bytes:
    try:
        # jiter would also write dates, enums and dataclasses. marshal takes only built-in types.
        marshal.dumps(value)
        raw = jiter.to_json(value, allow_inf_nan=False)
        # Python spells these numbers as 1e-05 and 1e-07, on which `as_written` relies.
        if raw.find(b"0.0000") < 0 and not _SHORT_EXPONENT.search(raw):
            return raw
    except (TypeError, ValueError, RecursionError):
        pass
    try:
        # A lone surrogate has no UTF-8 form; its Python escape is also its JSON escape.
        return _text_of(value).encode("utf-8", "backslashreplace")
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"This cannot be sent as JSON: {error}.") from None


def _text_of(value: Any) -> str:
    """The library's encoder takes no WrittenNumber, so what holds one is written in parts."""
    try:
        return _encode(value)
    except TypeError:
        if isinstance(value, WrittenNumber):
            return value.text
        if isinstance(value, list):
            return f"[{','.join(map(_text_of, value))}]"
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            members = (f"{_encode(key)}:{_text_of(member)}" for key, member in value.items())
            return f"{{{','.join(members)}}}"
        raise


def as_written(text: str) -> Any:
    """The value of valid JSON, such that `encode` spells each number as the text does."""

    def number(kind: type, written: str) -> object:
        return value if repr(value := kind(written)) == written else WrittenNumber(written)

    return json.loads(text, parse_float=partial(number, float), parse_int=partial(number, int))


def decode(raw: bytes) -> Decoded:
    # Much of a file is indentation, which takes no memory.
    if len(raw) <= _MAX_JITER_BYTES or len(raw) - raw.count(b" ") <= _MAX_JITER_BYTES:
        try:
            # jiter's own limit is one level deeper than ours, so the brackets use that level up.
            [value] = jiter.from_json(b"[%b]" % raw, allow_inf_nan=False, catch_duplicate_keys=True)
        except ValueError:
            pass
        else:
            return Decoded(value)
    try:
        decoded = _decode_with_flaws(raw)
    except MemoryError:
        return Decoded(None, (Flaw("depth", "it holds more values than fit in memory"),))
    if len(raw) > 2 * MAX_DEPTH and is_too_deep(decoded.value):
        return Decoded(None, (TOO_DEEP,))
    return decoded


def embedded_json(text: str) -> Any:
    """The JSON object or array that a text consists of, or None. It must not be changed."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    return _parsed(text) if len(text) < _LONG_TEXT else _parse_long.get()(text)


def _parsed(text: str) -> Any:
    value, flaws = decode(text.encode(errors="backslashreplace"))
    return None if flaws else value


_parse_long = ContextVar("parse_long", default=_parsed)


@contextlib.contextmanager
def parses_cached() -> Iterator[None]:
    """Within this block, `embedded_json` does not parse the last few long texts again."""
    # `verify` asks about three texts: the recorded one, and today's with and without masks.
    parse = lru_cache(maxsize=3)(_parsed)
    token = _parse_long.set(parse)
    try:
        yield
    finally:
        _parse_long.reset(token)
        parse.cache_clear()  # A task that began in the block still has it.


def _decode_with_flaws(raw: bytes) -> Decoded:
    flaws: dict[str, Flaw] = {}

    def note(flaw: Flaw) -> None:
        flaws.setdefault(flaw.kind, flaw)

    def constant(name: str) -> float:
        note(Flaw("constant", f"it holds {name}, which is not JSON"))
        return float(name)

    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            seen = set()
            for key, _ in pairs:
                if key in seen:
                    note(Flaw("duplicate", f"an object has the key {brief(key)} twice"))
                    break
                seen.add(key)
        return found

    if raw.startswith(codecs.BOM_UTF8):
        note(Flaw("encoding", "it starts with a byte order mark"))
        raw = raw.removeprefix(codecs.BOM_UTF8)
    try:
        text = raw.decode()
    except UnicodeDecodeError as error:
        near = _word_around(raw, error.start, error.end)
        note(Flaw("encoding", f"it is not UTF-8 at byte {error.start:,}, near {near!r}"))
        text = raw.decode(errors="replace")
    try:
        value = json.loads(text, parse_constant=constant, object_pairs_hook=members)
    except RecursionError:
        return Decoded(None, (TOO_DEEP,))
    except ValueError as error:
        return Decoded(None, (Flaw("syntax", f"it is not JSON ({error})"),))
    return Decoded(value, tuple(flaws.values()))


def _word_around(raw: bytes, start: int, end: int) -> bytes:
    """A long word is left out, not cut, since the redactor would not recognise part of a secret."""
    before = _WORD_BREAK.split(raw[max(start - _LONG_WORD, 0) : start])[-1]
    after = _WORD_BREAK.split(raw[end : end + _LONG_WORD])[0]
    whole = len(before) < _LONG_WORD and len(after) < _LONG_WORD
    return before + raw[start:end] + after if whole else raw[start:end]


def is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return False
    return True
