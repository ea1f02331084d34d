"""JSON as text: the comments and trailing commas that editors allow, and where a value stands."""

import json
import re

from mcpjig._schema.walking import Path

# An unclosed string or comment takes all that it can, so that nothing is scanned twice.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*(?s:.*?)(?:\*/|\Z))")
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{,]\s*+,|(,)(?=\s*+[\]}}])")
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}},]|[^\s"\[\]{{}},:]+')


def without_comments(text: str) -> str:
    """With spaces in place of comments and trailing commas, so that positions stay true."""
    return _TRAILING_COMMA.sub(_blank, _COMMENT.sub(_blank, text))


def _blank(found: re.Match[str]) -> str:
    if not found[1] or (found[1].startswith("/*") and not found[1].endswith("*/")):
        return found[0]
    return re.sub(r"[^\n]", " ", found[1])


def line_of(text: str, steps: Path) -> int:
    """The line in valid JSON of the value at `steps`, or of the nearest one that holds it."""
    here: list[str | int | None] = []  # None stands for a key that is yet to come.
    position, reached = 0, -1
    for token in _TOKEN.finditer(text):
        word = token[0]
        if word in ("]", "}"):
            here.pop()
            continue
        if word == ",":
            here[-1] = here[-1] + 1 if isinstance(here[-1], int) else None
            continue
        if here and here[-1] is None:
            here[-1] = json.loads(word)
        if reached < len(here) <= len(steps) and tuple(here) == steps[: len(here)]:
            position, reached = token.start(), len(here)
            if reached == len(steps):
                break
        if word in ("[", "{"):
            here.append(0 if word == "[" else None)
    return text.count("\n", 0, position) + 1
