"""Placeholders such as `{{ args.name }}`, and the paths that they and changes of state use."""

import base64
import json
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from mcpjig._core.documents.node import Node
from mcpjig._core.errors import Error, UsageError
from mcpjig._core.matching.patterns import VALUE_MATCHERS
from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.protocol.quoting import excerpt, suggestion
from mcpjig._core.protocol.strict_json import decode, encode
from mcpjig._core.values.paths import ABSENT

# What placeholders can name, by the first step of their paths.
Scope = Object
Template = Callable[[Scope], Any]

_PLACEHOLDER = re.compile(r"(\\\{\{|\{\{(?!\{)(?:\{[^{}]*\}|[^{}])*\}\})")
_STEP = re.compile(r'\.?([^\s.\[\]"?{}]+)|\["([^"]*)"\]|\[(\d+)\]|\[([^\[\]]+)\]')
_as_json = json.JSONEncoder(ensure_ascii=False).encode
_ESCAPE = "To send the braces themselves, write \\{{."


class ReplyError(Error):
    """A reply cannot be made for this call."""


class MissingValue(ReplyError):
    """A placeholder's path leads nowhere."""

    def __init__(self, path: str) -> None:
        super().__init__(
            f"There is no {path}. Give the reply a condition, or the "
            f"placeholder a fallback, as in {{{{ {path} ?? null }}}}."
        )
        self.path = path


@dataclass(frozen=True)
class TemplatePath:
    """A path, such as `users[args.id].name`. A step in brackets is itself looked up."""

    text: str
    steps: tuple["str | TemplatePath", ...]

    def keys(self, scope: Scope) -> list[str]:
        return [key if isinstance(key, str) else as_text(key.need(scope)) for key in self.steps]

    def find(self, scope: Scope) -> Any:
        value: Any = scope
        for step in self.steps:
            if isinstance(step, str):
                value = member(value, step)
            else:
                key = step.find(scope)
                value = ABSENT if key is ABSENT else member(value, as_text(key))
        return value

    def need(self, scope: Scope) -> Any:
        if (value := self.find(scope)) is ABSENT:
            raise MissingValue(excerpt(self.text))
        return value


def member(container: Any, key: str) -> Any:
    if isinstance(container, dict):
        return container.get(key, ABSENT)
    if isinstance(container, list) and key.isdecimal() and len(key) < 10:
        return container[int(key)] if int(key) < len(container) else ABSENT
    return ABSENT


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else _as_json(value)


@dataclass(frozen=True)
class TemplateReader:
    """Reads templates, and checks the names in them. With `arguments` None, any is allowed."""

    arguments: Collection[str] | None
    answers: Collection[str] = ()
    literal: bool = False
    """Whether braces are plain text, as in a function's result, which may hold client input."""
    roots: tuple[str, ...] = ("args", "answers", "state", "uri")
    """The names that a path may start with."""
    declared: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For other roots than `args` and `answers`, the names that may follow them."""

    def template(self, node: Node) -> Template:
        """Text that is one placeholder and nothing else becomes that value, of whatever type."""
        value = node.value
        if isinstance(value, bytes):
            value = base64.b64encode(value).decode()
        elif not has_placeholders(value):
            ensure_json(node)
        elif isinstance(value, str):
            first, *rest = self._parts(node)
            return self.text(node) if rest or isinstance(first, str) else first
        elif isinstance(value, list):
            items = [self.template(node[index]) for index in range(len(value))]
            return lambda scope: [item(scope) for item in items]
        else:
            keys = [node[key].with_value(key) for key in value]
            pairs = [(self.text(key), self.template(node[key.value])) for key in keys]
            return lambda scope: {key(scope): item(scope) for key, item in pairs}
        return lambda scope: value

    def text(self, node: Node) -> Callable[[Scope], str]:
        if "{{" not in node.as_a(str):
            return _constant(node.value)
        parts = self._parts(node)

        def joined(scope: Scope) -> str:
            text = ""
            for part in parts:
                text += part if isinstance(part, str) else as_text(part(scope))
            return text

        return joined

    def pattern(self, node: Node) -> Template:
        """Read a pattern. Placeholders compare literally, so their values are never matchers."""
        value = node.value
        if not has_placeholders(value):
            return lambda scope: value
        if isinstance(value, list):
            items = [self.pattern(node[index]) for index in range(len(value))]
            return lambda scope: [item(scope) for item in items]
        if not isinstance(value, dict):
            template = self.template(node)
            return lambda scope: _literal(template(scope))
        readers = dict.fromkeys(VALUE_MATCHERS, self.template) | {"$regex": self._regex}
        members = {key: readers.get(key, self.pattern)(node[key]) for key in value}
        return lambda scope: {key: member(scope) for key, member in members.items()}

    def filled_in(self, node: Node, scope: Scope) -> Any:
        """The value with the placeholders that `scope` has a root for filled in. Others stay."""
        value = node.value
        if isinstance(value, list):
            return [self.filled_in(node[index], scope) for index in range(len(value))]
        if isinstance(value, dict):
            keys = (self.filled_in(node[key].with_value(key), scope) for key in value)
            members = (self.filled_in(node[key], scope) for key in value)
            return dict(zip(map(as_text, keys), members, strict=True))
        if not has_placeholders(value):
            return value
        ours = re.compile(rf"\{{\{{\s*({'|'.join(scope)})\b")
        parts = [
            self._placeholder(node, piece)(scope) if index % 2 and ours.match(piece) else piece
            for index, piece in enumerate(_PLACEHOLDER.split(value))
            if piece
        ]
        return parts[0] if len(parts) == 1 else "".join(map(as_text, parts))

    def path(self, node: Node) -> TemplatePath:
        return self._read_path(node, node.as_a(str).strip())

    def state_path(self, node: Node) -> TemplatePath:
        """Read a path into the state. The leading `state.` is optional."""
        return self._read_path(node, f"state.{node.as_a(str).removeprefix('state.')}")

    def _regex(self, node: Node) -> Template:
        """A placeholder alone gives the expression. Inside one, its value is plain text."""
        whole = self.template(node)
        pieces = _PLACEHOLDER.split(node.value) if isinstance(node.value, str) else []
        if self.literal or sum(map(bool, pieces)) < 2:
            return whole
        parts = self._parts(node)
        return lambda scope: "".join(
            part if isinstance(part, str) else re.escape(as_text(part(scope))) for part in parts
        )

    def _parts(self, node: Node) -> list[str | Template]:
        """Plain text and placeholders, in their order."""
        if self.literal:
            return [node.as_a(str)]
        pieces = _PLACEHOLDER.split(node.as_a(str))
        unclosed = re.compile(rf"\{{\{{\s*({'|'.join(self.roots)})\b")
        for found in filter(None, map(unclosed.search, pieces[::2])):
            problem = f'has {excerpt(found.string[found.start() :], 40)!r}, which no "}}}}" closes.'
            raise node.error(f"{problem} {_ESCAPE}")
        return [
            ("{{" if piece == "\\{{" else self._placeholder(node, piece)) if index % 2 else piece
            for index, piece in enumerate(pieces)
            if piece
        ]

    def _placeholder(self, node: Node, piece: str) -> Template:
        expression, has_fallback, fallback_json = piece[2:-2].partition("??")
        path = self._read_path(node, expression.strip())
        if not has_fallback:
            return path.need
        fallback, flaws = decode(fallback_json.encode(errors="replace"))
        if flaws:
            raise node.error(f'has {excerpt(piece)}, where JSON such as "none" must follow the ??.')
        return lambda scope: fallback if (value := path.find(scope)) is ABSENT else value

    def _read_path(self, node: Node, text: str) -> TemplatePath:
        steps: list[str | TemplatePath] = []
        position = 0
        while found := _STEP.match(text, position):
            name, quoted, index, inner = found.groups()
            steps.append(self._read_path(node, inner.strip()) if inner else name or index or quoted)
            position = found.end()
        if not steps or position < len(text):
            raise node.error(f"has {excerpt(text)!r}, which is no path like args.name. {_ESCAPE}")
        declared = {"args": self.arguments, "answers": self.answers, **self.declared}
        names = {root: declared.get(root) for root in self.roots}
        if steps[0] not in names:
            hint = suggestion(str(steps[0]), names)
            if (
                not hint
                and "args" in names
                and (self.arguments is None or steps[0] in self.arguments)
            ):
                hint = f" Did you mean args.{excerpt(text)}?"
            problem = f"has {excerpt(text)}, which starts with none of {', '.join(names)}."
            raise node.error(f"{problem}{hint} {_ESCAPE}")
        allowed, name = names[str(steps[0])], steps[1] if len(steps) > 1 else None
        if allowed is not None and isinstance(name, str) and name not in allowed:
            hint = suggestion(name, allowed) or f" There are: {', '.join(allowed) or 'none'}."
            raise node.error(f"has {excerpt(text)}, but {excerpt(name)} is not declared.{hint}")
        return TemplatePath(text, tuple(steps))


def has_placeholders(value: Any) -> bool:
    """Bytes count too, since a template converts them to Base64."""
    if isinstance(value, dict):
        return any(map(has_placeholders, (*value, *value.values())))
    if isinstance(value, list):
        return any(map(has_placeholders, value))
    return isinstance(value, bytes) or (isinstance(value, str) and "{{" in value)


def ensure_json(node: Node) -> None:
    try:
        encode(node.value)
    except UsageError as error:
        raise node.error(f"is not JSON. {error}") from None


def _literal(value: Any) -> Any:
    return {"$eq": value} if type(value) in (dict, list) else value


def _constant(value: Any) -> Template:
    return lambda scope: value
