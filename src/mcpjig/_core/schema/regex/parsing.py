"""Reading the regular expressions in schemas. None is ever run on Python's backtracking engine.

The reader takes ECMA-262, with the leniency of its Annex B, and Python's groups and anchors.
"""

import re
import warnings
from dataclasses import dataclass
from functools import lru_cache

import jsonschema_rs

from mcpjig._core.schema.dialects import DRAFT_2020, sanitized


@dataclass(frozen=True)
class Character:
    """One character out of those that `source`, itself a pattern, matches."""

    source: str
    named: str  # The characters that the source spells out.


@dataclass(frozen=True)
class Repeat:
    body: "Term"
    least: int
    most: int | None


@dataclass(frozen=True)
class Group:
    branches: tuple[tuple["Term", ...], ...]
    opening: str = "(?:"


@dataclass(frozen=True)
class Anchor:
    source: str


# A string stands for itself.
Term = str | Anchor | Character | Repeat | Group

_MAX_NESTING = 100
_LONG_TEXT = r"^(?=(?s:.){2000})|"
_OPENING = r"\((?:\?(?:[=!>]|<[=!]|P?<(?!\d)[^>()\s]+>|[a-zA-Z]*(?:-[a-z]*)?:))?"
_ESCAPE = (
    r"\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}"
    r"|u\{(?:10|0?[0-9a-fA-F])?[0-9a-fA-F]{1,4}\}|x[0-9a-fA-F]{2}|[pP]\{[\w=]+\}|c[a-zA-Z]"
    r"|[0-3][0-7]{0,2}|.)"
)
_QUANTIFIER = r"(?:[*+?]|\{(\d+)(,(\d*))?\})\??"
_CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


class _RegexSyntaxError(Exception):
    pass


def parsed(pattern: str) -> Group | None:
    """The structure of a pattern, or None if it cannot be read."""
    try:
        return _PatternParser(pattern).parse()
    except (_RegexSyntaxError, RecursionError):
        return None


def has_lookaround(pattern: object) -> bool:
    """Whether this is a pattern with a look-ahead or a look-behind."""
    pending: list[Term | None] = [parsed(pattern)] if isinstance(pattern, str) else []
    for term in pending:
        if isinstance(term, Repeat):
            pending.append(term.body)
        elif isinstance(term, Group):
            if term.opening in ("(?=", "(?!", "(?<=", "(?<!"):
                return True
            pending += (inner for branch in term.branches for inner in branch)
    return False


def pattern_flaw(pattern: str) -> str | None:
    """Why neither ECMA-262 nor Python can read a pattern, as a clause."""
    try:
        _PatternParser(pattern).parse()
    except _RegexSyntaxError as flaw:
        return str(flaw) if python_flaw(pattern) else None
    except RecursionError:
        pass
    return None


@lru_cache(maxsize=256)
def matcher(pattern: str) -> jsonschema_rs.Validator | None:
    """A validator of strings that match, or None if the engine cannot compile the pattern."""
    try:
        return DRAFT_2020.compile({"pattern": sanitized(guarded(pattern))})
    except ValueError:
        return None


def matches(pattern: str, text: str) -> bool:
    """Whether `text` matches. Any text does if the engine cannot compile the pattern."""
    validator = matcher(pattern)
    return validator is None or validator.is_valid(sanitized(text))


def guarded(pattern: str) -> str:
    """A pattern that could backtrack, changed to accept any long text without running on it."""
    backtracks = re.search(r"\(\?(?:<?[=!]|[>(]|P[=>])|\\[1-9kgKG]", pattern)
    return _LONG_TEXT + pattern if backtracks else pattern


def unguarded(pattern: str) -> str:
    """The inverse of `guarded`."""
    return pattern.removeprefix(_LONG_TEXT)


def python_flaw(pattern: str) -> str | None:
    """Why Python's `re` cannot compile a pattern."""
    with warnings.catch_warnings(action="ignore"):
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError, ValueError) as error:
            return str(error)
    return None


class _PatternParser:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._position = 0

    def parse(self) -> Group:
        self._take(r"\(\?[a-zA-Z]+\)")
        group = self._group("(?:", depth=0)
        if self._position < len(self._pattern):
            raise _RegexSyntaxError("a ) closes no group")
        return group

    def _take(self, token: str) -> re.Match[str] | None:
        match = re.compile(token, re.DOTALL | re.ASCII).match(self._pattern, self._position)
        if match:
            self._position = match.end()
        return match

    def _group(self, opening: str, depth: int) -> Group:
        if depth > _MAX_NESTING:
            raise RecursionError
        branches: list[list[Term]] = [[]]
        while not self._take(r"(?=\))|\Z"):
            if self._take(r"\|"):
                branches.append([])
            elif anchor := self._take(r"[$^]|\\[bB]"):
                branches[-1].append(Anchor(anchor[0]))
            else:
                branches[-1].append(self._repeated(self._atom(depth)))
        return Group(tuple(map(tuple, branches)), opening)

    def _atom(self, depth: int) -> Term:
        if quantifier := self._take(_QUANTIFIER):
            raise _RegexSyntaxError(f"{quantifier[0][0]} has nothing to repeat")
        if opening := self._take(_OPENING):
            if self._take(r"\?"):
                raise _RegexSyntaxError("(? starts no known kind of group")
            group = self._group(opening[0], depth + 1)
            if not self._take(r"\)"):
                raise _RegexSyntaxError("a ( is never closed")
            return group
        if opening := self._take(r"\[\^?"):
            return self._character_class(opening[0])
        if self._take(r"\."):
            return Character(".", "")
        if anchor := self._take(r"\\[AZz]"):
            return Anchor(anchor[0])
        return self._single()

    def _repeated(self, body: Term) -> Term:
        quantifier = self._take(_QUANTIFIER)
        if quantifier is None:
            return body
        if quantifier[1] is None:
            sign = quantifier[0][0]
            return Repeat(body, int(sign == "+"), 1 if sign == "?" else None)
        least = _count(quantifier[1])
        most = _count(quantifier[3]) if quantifier[3] else None if quantifier[2] else least
        if most is not None and most < least:
            raise _RegexSyntaxError(f"the counts in {{{least},{most}}} are out of order")
        return Repeat(body, least, most)

    def _character_class(self, opening: str) -> Character:
        """The class, rewritten so that the engine reads it as JavaScript does."""
        source, named = opening, ""
        while not self._take(r"\]"):
            if self._position == len(self._pattern):
                raise _RegexSyntaxError("a [ is never closed")
            members = [self._single()]
            if self._take(r"-(?=[^\]])"):
                members.append(self._single())
            ends = [member for member in members if isinstance(member, str)]
            if ends != sorted(ends):
                raise _RegexSyntaxError(f"the range {'-'.join(ends)} is out of order")
            # Beside a class such as \w, a hyphen is a character and makes no range.
            hyphen = "-" if len(ends) == 2 else _class_source("-")
            source += hyphen.join(map(_class_source, members))
            named += "".join(ends)
        return Character(source + "]", named)

    def _single(self) -> str | Character:
        """The next character or escape."""
        token = self._take(_ESCAPE + r"|[^\\]")
        if token is None:
            raise _RegexSyntaxError("it ends in a lone backslash")
        if len(token[0]) == 1:
            return token[0]
        kind, rest = token[0][1], token[0][2:]
        if kind in "dDsSwW" or (kind in "pP" and rest):
            return Character(token[0], "")
        if kind in "0123":
            return chr(int(kind + rest, 8))
        if not rest:
            return _CONTROLS.get(kind, kind)
        if kind == "c":
            return chr(ord(rest) % 32)
        if "\\u" in rest:
            return bytes.fromhex(rest.replace("\\u", "")).decode("utf-16-be")
        return chr(int(rest.strip("{}"), 16))


def _count(digits: str) -> int:
    return int(digits.lstrip("0")[:18] or "0")


def _class_source(member: str | Character) -> str:
    if isinstance(member, Character):
        return member.source
    return f"\\x{ord(member):02x}" if member.isascii() else member
