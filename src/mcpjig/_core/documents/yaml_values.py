"""YAML read as JSON values, with the line of each.

A bare word is a number only if it can hardly be anything else. Dates, `no`, `007`, `0x1F`, `12e3`,
`+15550100` and `1_000` all stay the text that was written.
"""

import math
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import Reader

from mcpjig._core.errors import UsageError
from mcpjig._core.progress import tracked
from mcpjig._core.protocol.limits import MAX_DEPTH
from mcpjig._core.protocol.quoting import excerpt

# Values and characters that aliases may add to a file.
MAX_EXPANSION = 1_000_000
# A definition ends up a few levels down in a message.
_MAX_NESTING = MAX_DEPTH - 10

_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,400})")
_FRACTION = re.compile(r"-?(0|[1-9][0-9]*|(?=\.))(\.[0-9]+([eE][-+]?[0-9]+)?|[eE][-+][0-9]+)")
_NO_BREAK_SPACE = re.compile(r"^[ -]*(\w+:)?\xa0", re.MULTILINE)
# Indentation before content, an escaped tab, or else a run of blanks.
_BLANKS = re.compile(r"^[ \t]++(?=[^#\r\n])|\\\t|([ \t]+)", re.MULTILINE)
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_HINTS = {
    "\\t": "Indent with spaces, not tabs.",
    "mapping values are not allowed": 'Check the indentation, and quote text that holds ": ".',
    "unknown escape": "Use single quotes around text with backslashes.",
    "'`'": "Remove the ``` lines around it, or quote text that starts with a backtick.",
}


@dataclass
class LocatedValue:
    value: Any
    line: int
    parts: dict[str | int, "LocatedValue"] = field(default_factory=dict)
    size: int = 1
    depth: int = 0
    written: str | None = ""
    """An unquoted scalar's text. None for the value of a key without a colon, as in `{a, b}`."""

    def at(self, steps: Iterable[str | int]) -> "LocatedValue":
        """The part at `steps`, or the nearest one that holds it."""
        place = self
        for step in steps:
            if step not in place.parts:
                break
            place = place.parts[step]
        return place


def read_yaml(text: str, name: str) -> LocatedValue:
    # libyaml is 30 times as fast, and refuses `[::1]`, `&shop.v1` and JSON's surrogate pairs.
    yaml = YAML(typ="safe", pure=True)
    if "\t" in text:
        yaml.Reader = _reader_with_tabs(text)
    try:
        with closing(_with_progress(yaml.parse(text), text, name)) as stream:
            return _YamlReader(stream, text, name).document()
    except MarkedYAMLError as error:
        problem = " ".join(filter(None, (error.context, error.problem)))
        hint = next((hint for sign, hint in _HINTS.items() if sign in problem), None)
        # An unclosed quote or bracket is noticed far from where it was opened.
        opened = error.context_mark if re.search("flow|quoted|simple key", problem) else None
        line = (opened or error.problem_mark).line + 1
        if spaced := _NO_BREAK_SPACE.search(text):
            where = text.count("\n", 0, spaced.start()) + 1
            hint = f"Line {where} has a no-break space where an ordinary one belongs."
        hint = hint or "Check the indentation, and that quotes and brackets are closed."
        raise UsageError(f"{name}:{line}: this is not YAML ({excerpt(problem)}). {hint}") from None
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        problem = excerpt(str(error).partition("\n")[0])
        raise UsageError(f"{name}:{line}: this is not YAML ({problem}).") from None


def _with_progress(stream: Iterator[Any], text: str, name: str) -> Generator[Any, None, None]:
    for line in tracked(f"Reading the lines of {name}", range(text.count("\n"))):
        for event in stream:
            yield event
            if event.start_mark.line > line:
                break
    yield from stream


def _reader_with_tabs(text: str) -> type[Reader]:
    """YAML allows a tab wherever a space separates, and ruamel.yaml refuses most of them.

    Its scanner decides by `peek` and copies by `prefix`, so a tab inside a value is kept.
    """
    spaced = _BLANKS.sub(lambda found: " " * len(found[1]) if found[1] else found[0], text) + "\0"

    class TabReader(Reader):
        def peek(self, index: int = 0) -> str:
            return spaced[self.index + index]

    return TabReader


class _YamlReader:
    def __init__(self, stream: Iterator[Any], text: str, name: str) -> None:
        self._text = text
        self._stream = stream
        self._name = name
        self._anchors: dict[str, LocatedValue] = {}
        self._expansion = 0

    def document(self) -> LocatedValue:
        found = LocatedValue(None, 1)
        for event in self._stream:
            if isinstance(event, events.DocumentStartEvent):
                document = self._read(next(self._stream), 0)
                if document.value is not None and found.value is not None:
                    raise self._error(event, 'a second document starts here. Remove the "---".')
                found = found if document.value is None else document
        return found

    def _read(self, event: Any, depth: int) -> LocatedValue:
        if isinstance(event, events.AliasEvent):
            located = self._expand(event)
        elif event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise self._error(event, f"mcpjig's YAML has no tags such as {excerpt(event.tag)}.")
        elif isinstance(event, events.ScalarEvent):
            line, size = event.start_mark.line + 1, 1 + len(event.value)
            written = "" if event.style or event.tag else event.value
            located = LocatedValue(_scalar(event), line, size=size, written=written)
        else:
            located = self._collection(event, depth)
        if depth + located.depth > _MAX_NESTING:
            raise self._error(event, f"this is nested deeper than {_MAX_NESTING} levels.")
        if event.anchor:
            self._anchors[event.anchor] = located
        return located

    def _expand(self, event: Any) -> LocatedValue:
        if event.anchor not in self._anchors:
            problem = "names no finished &anchor. If it is text, quote it."
            raise self._error(event, f"*{excerpt(event.anchor)} {problem}")
        located = self._anchors[event.anchor]
        self._expansion += located.size
        if self._expansion > MAX_EXPANSION:
            problem = f"aliases add more than {MAX_EXPANSION:,} values and characters. Use fewer."
            raise self._error(event, problem)
        return located

    def _collection(self, start: Any, depth: int) -> LocatedValue:
        if depth > _MAX_NESTING:
            raise self._error(start, f"this is nested deeper than {_MAX_NESTING} levels.")
        is_mapping = isinstance(start, events.MappingStartEvent)
        parts: dict[str | int, LocatedValue] = {}
        merged: dict[str | int, LocatedValue] = {}
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            if not is_mapping:
                parts[len(parts)] = self._read(event, depth + 1)
                continue
            if not isinstance(event, events.ScalarEvent):
                raise self._error(event, 'a key must be text. Quote text that starts with "{{".')
            member = self._member(event, next(self._stream), depth + 1)
            if event.value == "<<" and not event.style:
                merged = self._merged(event, member) | merged
            elif event.value in parts:
                first = parts[event.value].line
                problem = f"the key {excerpt(event.value)} is also on line {first}. Remove one."
                raise self._error(event, problem)
            else:
                line = event.start_mark.line + 1
                parts[_text(event)] = replace(member, line=line)
        parts = merged | parts
        values = {key: part.value for key, part in parts.items()}
        return LocatedValue(
            values if is_mapping else list(values.values()),
            start.start_mark.line + 1,
            parts,
            size=1 + sum(part.size + len(str(key)) for key, part in parts.items()),
            depth=1 + max((part.depth for part in parts.values()), default=0),
        )

    def _member(self, key: Any, value: Any, depth: int) -> LocatedValue:
        member = self._read(value, depth)
        empty = member.value is None and isinstance(value, events.ScalarEvent) and not value.value
        if not empty or ":" in self._text[key.end_mark.index : value.end_mark.index + 1]:
            return member
        if ":" in key.value and not key.style:
            meant = excerpt(key.value.replace(":", ": ", 1))
            problem = f'{excerpt(key.value)} is a key without a value. Add a space: "{meant}".'
            raise self._error(key, problem)
        return replace(member, written=None)

    def _merged(self, key: Any, given: LocatedValue) -> dict[str | int, LocatedValue]:
        sources = list(given.parts.values()) if isinstance(given.value, list) else [given]
        if not all(isinstance(source.value, dict) for source in sources):
            raise self._error(key, "<< needs a mapping, or a list of them.")
        return {name: part for source in reversed(sources) for name, part in source.parts.items()}

    def _error(self, event: Any, problem: str) -> UsageError:
        return UsageError(f"{self._name}:{event.start_mark.line + 1}: {problem}")


def _text(event: Any) -> str:
    """With escaped surrogate pairs joined, as JSON reads them."""
    text: str = event.value
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _scalar(event: Any) -> Any:
    text = _text(event)
    if event.style or event.tag:
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FRACTION.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return _WORDS.get(text, text)
