"""Values as Python source, laid out as a formatter would, with variables for secrets."""

import json
import math
from dataclasses import dataclass

from mcpjig._inspector.exports.variables import Pieces, Variable, Variables

WIDTH = 88
INDENT = "    "


@dataclass(frozen=True)
class Brackets:
    """A call, a list or a dict: on one line if it fits, and else with an item on each."""

    opening: str
    items: list["Source"]
    closing: str


Source = str | Brackets


def call(function: str, *arguments: Source, **options: Source) -> Brackets:
    named = [prefixed(f"{name}=", value) for name, value in options.items()]
    return Brackets(f"{function}(", [*arguments, *named], ")")


def prefixed(prefix: str, source: Source) -> Source:
    if isinstance(source, str):
        return prefix + source
    return Brackets(prefix + source.opening, source.items, source.closing)


def literal(value: object, variables: Variables, key: str = "secret") -> Source:
    """A JSON value. `key` is the name that it has in its object."""
    match value:
        case dict():
            members = [
                prefixed(f"{joined(variables.in_text(name))}: ", literal(member, variables, name))
                for name, member in value.items()
            ]
            return Brackets("{", members, "}")
        case list():
            return Brackets("[", [literal(item, variables) for item in value], "]")
        case str():
            return joined(variables.in_member(key, value))
        case float() if not math.isfinite(value):
            return f'float("{value}")'
    return repr(value)


def joined(pieces: Pieces) -> str:
    return " + ".join(
        f"os.environ[{string(it.name)}]" if isinstance(it, Variable) else string(it)
        for it in pieces
    )


def string(text: str) -> str:
    """In double quotes, with an escape for each character that does not show."""
    escaped = (
        json.dumps(char)[1:-1]
        if char in '"\\'
        else char
        if char.isprintable()
        else ascii(char)[1:-1]
        for char in text
    )
    return f'"{"".join(escaped)}"'


def laid_out(source: Source, indent: str = "") -> str:
    flat = indent + _flat(source)
    if isinstance(source, str) or len(flat) < WIDTH or not source.items:
        return flat
    items = [f"{laid_out(item, indent + INDENT)}," for item in source.items]
    return "\n".join([indent + source.opening, *items, indent + source.closing])


def _flat(source: Source) -> str:
    if isinstance(source, str):
        return source
    return source.opening + ", ".join(map(_flat, source.items)) + source.closing
