"""Taking the secrets out of what is recorded, and leaving all else as it was."""

import base64
import binascii
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from mcpjig._cassette.recording import Recorded
from mcpjig._cassette.values import canonical, embedded_json
from mcpjig._drift.stored import redacted
from mcpjig._errors import UsageError
from mcpjig._protocol.jsonrpc import Object
from mcpjig._transcript.redaction import MASK, Redactor, secrets_in

Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]

# Each is sought in every text, so a server that mints a token a call must not pile them up.
MAX_LEARNED = 200

_SECRET_NAME = re.compile(
    r"(?:secret|passw(?:or)?d|passphrase|credential|authorization|cookie|(?:^|_)(?:pwd|jwt|otp|cvv)"
    r"|(?:api|access|private|secret|signing|encryption|license|session)_?key)s?$"
    r"|(?:^|_)(?:auth|bearer|token)$|(?:access|refresh|auth|bearer|api|session)_?tokens?$"
)
_POSITION_NAME = re.compile(
    r"(?:^|_)(?:progress|page|paging|pagination|next|prev|previous|continuation|cursor|sync|resume"
    r"|start|end|stop|first|last|max|min|per)_token$"
)
_FOLDER = re.compile(r"/|\w:[\\/]")
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_SCHEMA_WORDS = {"type", "$ref", "anyOf", "oneOf", "allOf", "enum", "description", "title"}
# With POSTGRES_PASSWORD=postgres, that word in a name or a definition is still only a word.
_PLAIN_WORD = re.compile("[a-z]{,10}")

# Where a pattern has a group, only that is the secret.
_TOKEN_SHAPES = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"sk-(?=[\w-]{0,80}[0-9A-Z])[\w-]{20,}|[sr]k_(?:live|test)_\w{10,}|whsec_\w{20,}"
    r"|gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}|xapp-[\w-]{10,}"
    r"|(?:AKIA|ASIA)[0-9A-Z]{16}\b|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}"
    r"|(?:npm|hf|gsk|ntn|lin_api|dop_v1|shpat|glsa)_[A-Za-z0-9_]{30,}|pypi-AgE[\w-]{20,}"
    r"|SG\.[\w-]{20,}\.[\w-]{20,}|(?<![_-])eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*)"
    r"|-----BEGIN [A-Z ]{,30}PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]{,30}KEY-----|\Z)"
    r"|\b[Bb]earer +((?=[\w.~+/-]{0,200}[0-9_.-]\w)[\w.~+/-]{8,}+=*)"
    r"|(?:Authorization|authorization)[\"']?: *[\"']?Basic +([\w+/]{8,}+=*)"
    r"|(?:Cookie|cookie): *([\w.-]+=[^\r\n\"'\\]+)"
    r"|(?:SECRET|PASSWORD|TOKEN|(?:API|ACCESS|SECRET|PRIVATE)_?KEY)=([^\s\"'\\$<{]{6,})"
    r"|; ?(?:Password|Pwd|AccountKey)=([^;\s\"'\\]+)"
    r"|(?:secret|password|api_key|access_token|'token)': '([^'\n]+)'"
    r"|https?://([\w.~%-]{16,}+)@",
    re.ASCII,
)


@lru_cache(maxsize=4096)
def names_a_secret(name: str) -> bool:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]", "_", name[-80:]).lower()
    return bool(_SECRET_NAME.search(words)) and not _POSITION_NAME.search(words)


class Scrubber:
    def __init__(self, patterns: Patterns = ()) -> None:
        self._patterns = [_TOKEN_SHAPES, *compiled(patterns)]
        self._given: set[str] = set()
        self._learned: dict[str, None] = {}
        self.lessons = 0
        """How often it came to know more, after which earlier text may need another pass."""
        self._rebuild()
        self.know(secrets_in(os.environ))

    def know(self, secrets: Iterable[str]) -> None:
        if new := set(secrets) - self._given:
            self._given |= new
            self._rebuild()

    def know_headers(self, headers: Mapping[str, str]) -> None:
        cookies = [value for name, value in headers.items() if name.lower().endswith("cookie")]
        values = [pair.partition("=")[2] for cookie in cookies for pair in cookie.split(";")]
        self.know([*secrets_in(headers), *(it for it in values if len(it) > 11)])

    def text(self, text: str) -> str:
        return self._shapes(self._all.text(text))

    def reveals(self, text: str) -> bool:
        return self._all.reveals(text)

    def exchange(self, recorded: Recorded) -> Recorded:
        """A value that a name gives away is also masked wherever else it occurs."""
        self._learn([recorded.params, recorded.during, recorded.result, recorded.error])
        return replace(
            recorded,
            params=self.params(recorded.params),
            during=self._value(recorded.during, number=MASK),
            result=self.result(recorded.result),
            error=self.result(recorded.error),
        )

    def params(self, params: Object) -> Object:
        name = params.get("name")
        kept = {"name": self._name(name)} if isinstance(name, str) else {}
        scrubbed: Object = canonical(self._value(params, number=MASK))
        return kept | scrubbed | kept  # The name stands first, and is no text to be masked.

    def result(self, result: Any) -> Any:
        """A secret number becomes 0, so that the result still fits its output schema."""
        return self._value(result, number=0)

    def definitions(self, members: Object) -> Object:
        """Masked as a snapshot's are, in which a field named password is only a field."""
        return dict(self._texts(redacted(members, self._strong)))

    def _rebuild(self) -> None:
        self.lessons += 1
        secrets = [*self._given, *self._learned]
        self._all, self._strong = Redactor(), Redactor()
        self._all.learn(secrets)
        self._strong.learn(secret for secret in secrets if not _PLAIN_WORD.fullmatch(secret))

    def _learn(self, value: Any) -> None:
        found = {it: None for it in _named_secrets(value) if it not in self._learned}
        if found:
            self._learned = dict.fromkeys([*self._learned, *found][-MAX_LEARNED:])
            self._rebuild()

    def _name(self, name: str) -> str:
        return self._shapes(self._strong.text(name)) if len(name) > 5 else name

    def _shapes(self, text: str) -> str:
        for pattern in self._patterns:
            text = pattern.sub(_masked, text)
        return text

    def _texts(self, value: Any) -> Any:
        if type(value) is dict:
            return {key: self._texts(member) for key, member in value.items()}
        if type(value) is list:
            return [self._texts(item) for item in value]
        return self._shapes(value) if type(value) is str else value

    def _value(self, value: Any, *, number: Any, secret: bool = False, within: str = "") -> Any:
        if type(value) is str:
            return MASK if secret and value else self._text_or_json(value, number)
        if type(value) is list:
            return [self._value(item, number=number, secret=secret) for item in value]
        if type(value) is not dict:
            return number if secret and type(value) in (int, float) else value
        scrubbed = {}
        for key, member in value.items():
            if _is_binary(value, key):
                member = self._binary(member)
            elif key == "requestedSchema" and type(member) is dict:
                member = self.definitions(member)
            else:
                hidden = secret or _holds_a_secret(value, key, within)
                member = self._value(member, number=number, secret=hidden, within=key)
            scrubbed[self._name(key)] = member
        return scrubbed

    def _text_or_json(self, text: str, number: Any) -> str:
        """A tool's text often repeats its structured content."""
        text = self.text(text)
        if (inner := embedded_json(text)) is None:
            return text
        scrubbed = self._value(inner, number=number)
        return text if scrubbed == inner else _spelt_like(text, inner, scrubbed)

    def _binary(self, encoded: str) -> str:
        """A text file may come as a blob."""
        try:
            text = base64.b64decode(encoded, validate=True).decode()
        except (binascii.Error, ValueError):
            return self._all.text(encoded)
        scrubbed = self._text_or_json(text, 0)
        return encoded if scrubbed == text else base64.b64encode(scrubbed.encode()).decode()


def compiled(patterns: Patterns) -> list[re.Pattern[str]]:
    return list(map(_compiled, [patterns] if isinstance(patterns, str | re.Pattern) else patterns))


def _compiled(pattern: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        compiled = re.compile(pattern)
    except (re.error, TypeError) as error:
        raise UsageError(f"{pattern!r} is not a regular expression: {error}.") from None
    if compiled.fullmatch(""):
        raise UsageError(f"The pattern {pattern!r} matches empty text too, and so everywhere.")
    return compiled


def _masked(found: re.Match[str]) -> str:
    start, end = found.span(found.lastindex or 0)
    return found.string[found.start() : start] + MASK + found.string[end : found.end()]


def _spelt_like(text: str, value: Any, other: Any) -> str:
    """`other` as JSON, in the style in which `text` spells `value` if that is a usual one."""
    encoders = [
        json.JSONEncoder(indent=indent, separators=separators, ensure_ascii=text.isascii())
        for indent, separators in ((None, None), (None, (",", ":")), (2, None), (4, None))
    ]
    return next((it for it in encoders if it.encode(value) == text), encoders[0]).encode(other)


def _is_binary(holder: Object, key: str) -> bool:
    is_media = key == "data" and holder.get("type") in ("image", "audio")
    return (is_media or (key == "blob" and "uri" in holder)) and type(holder[key]) is str


def _holds_a_secret(holder: Object, key: str, within: str) -> bool:
    member = holder[key]
    if within in _SCHEMA_MAPS and type(member) is dict and not _SCHEMA_WORDS.isdisjoint(member):
        return False
    if key == "value":  # As in [{"name": "Authorization", "value": ...}].
        label = holder.get("name", holder.get("key"))
        return isinstance(label, str) and names_a_secret(label)
    if key.lower() == "pwd" and _FOLDER.match(str(member)):
        return False
    is_count = type(member) in (int, float) and key.lower().endswith(("token", "tokens"))
    return names_a_secret(key) and not is_count


def _named_secrets(value: Any, *, secret: bool = False, within: str = "") -> Iterable[str]:
    if type(value) is str:
        if secret and len(value) > 5 and MASK not in value:
            yield from (value, value.partition(" ")[2]) if value.count(" ") == 1 else (value,)
        elif (inner := embedded_json(value)) is not None:
            yield from _named_secrets(inner)
    elif type(value) is list:
        for item in value:
            yield from _named_secrets(item, secret=secret)
    elif type(value) is dict:
        for key, member in value.items():
            yield from _named_secrets(
                member, secret=_holds_a_secret(value, key, within), within=key
            )
