"""What gives a secret away: its name, its shape, or a user's pattern."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from mcpjig._cassette.values import embedded_json
from mcpjig._errors import UsageError
from mcpjig._protocol.jsonrpc import Object
from mcpjig._transcript.redaction import MASK, secrets_in

Patterns = str | re.Pattern[str] | Iterable[str | re.Pattern[str]]

# These see a name in snake case.
_SECRET_NAME = re.compile(
    r"(?:secret|passw(?:or)?d|passphrase|passcode|credential|authorization|cookie"
    r"|(?:^|_)(?:pwd|jwt|otp|cvv)|(?:db|smtp|mail|ftp|ssh|user|admin|proxy)_pass"
    r"|(?:api|access|private|secret|signing|encryption|license|session|master)_?key)s?$"
    r"|(?:^|_)(?:auth|bearer|token)$|(?:access|refresh|auth|bearer|api|session)_?tokens?$"
)
_QUALIFIER = re.compile(r"_(?:value|string|hash|pem|header|base64|confirm|confirmation)$|_?\d+$")
_POSITION_NAME = re.compile(
    r"(?:^|_)(?:progress|page|paging|pagination|next|prev|previous|continuation|cursor|sync|resume"
    r"|start|end|stop|first|last|max|min|per)_token$"
)
# A variable may have the word anywhere, as SECRET_KEY_BASE has, unless it is about the secret.
_SECRET_VARIABLE = re.compile(r"(?:^|_)(?:secret|passw(?:or)?d|pass|token|api_?key)(?:_|$)")
_SETTING = re.compile(r"_(?:url|uri|endpoint|host|file|path|dir|name|id|type|limit|ttl|max)$")
_ORDINARY_VALUE = re.compile(r"[A-Za-z]{,10}|\d{,7}|[/~].*")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")

_HEADER_NAME = re.compile(r"(?i)(?:x|proxy|set)-[\w-]+|api-key|authorization|cookie")
_FOLDER = re.compile(r"/|\w:[\\/]")
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_SCHEMA_WORDS = {"type", "$ref", "anyOf", "oneOf", "allOf", "enum", "description", "title"}
_SHORTEST_COOKIE = 12

# Where an alternative has a group, only that is the secret.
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
    r"|\b(?:(?:access|refresh|id)_token|client_secret)=(?![\w.]{,80}(?:token|secret)\b)"
    r"([\w.~%+/-]{8,}+=*)"
    r"|\b(?:password|api_?key|token)=([^&\s\"'\\]{1,200}+)&"
    r"|; ?(?:Password|Pwd|AccountKey)=([^;\s\"'\\]+)"
    r"|(?:secret|password|api_key|access_token|'token)': '([^'\n]+)'"
    r"|https?://([\w.~%-]{16,}+)@",
    re.ASCII,
)


# Names


@lru_cache(maxsize=4096)
def _names_a_secret(name: str) -> bool:
    words = _QUALIFIER.sub("", in_snake_case(name))
    return bool(_SECRET_NAME.search(words)) and not _POSITION_NAME.search(words)


def in_snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]", "_", name[-80:]).lower()


def holds_a_secret(holder: Object, key: str, within: str) -> bool:
    """`within` is the key under which `holder` itself stands."""
    member = holder[key]
    if within in _SCHEMA_MAPS and type(member) is dict and not _SCHEMA_WORDS.isdisjoint(member):
        return False
    if key == "value":  # As in [{"name": "Authorization", "value": ...}].
        label = holder.get("name", holder.get("key"))
        return isinstance(label, str) and _names_a_secret(label)
    if within.lower() in ("token", "tokens") and key in ("access", "refresh"):
        return type(member) is str
    if key.lower() == "pwd" and _FOLDER.match(str(member)):
        return False
    is_count = type(member) in (int, float) and key.lower().endswith(("token", "tokens"))
    return _names_a_secret(key) and not is_count


def is_secret_header(pair: object) -> bool:
    """For an item of [["Authorization", ...]]. A mere ["password", "email"] may be two names."""
    if type(pair) is not list or len(pair) != 2 or not all(type(it) is str for it in pair):
        return False
    return bool(_HEADER_NAME.fullmatch(pair[0])) and _names_a_secret(pair[0])


def named_secrets(value: Any, *, secret: bool = False, within: str = "") -> Iterator[str]:
    """The texts in a JSON value that a name gives away, also without a scheme like Bearer."""
    if type(value) is str:
        if secret and len(value) > 5 and MASK not in value:
            yield value
            if value.count(" ") == 1:
                yield value.partition(" ")[2]
        elif (inner := embedded_json(value)) is not None:
            yield from named_secrets(inner)
    elif type(value) is list:
        for item in value:
            is_header = is_secret_header(item)
            yield from named_secrets(item[1] if is_header else item, secret=secret or is_header)
    elif type(value) is dict:
        for key, member in value.items():
            yield from named_secrets(member, secret=holds_a_secret(value, key, within), within=key)


def in_variables(variables: Mapping[str, str]) -> Iterator[str]:
    yield from secrets_in(variables)
    for name, value in variables.items():
        yield from _URL_PASSWORD.findall(value)
        words = in_snake_case(name)
        is_named = _SECRET_VARIABLE.search(words) and not _SETTING.search(words)
        if is_named and not _ORDINARY_VALUE.fullmatch(value):
            yield value


def in_headers(headers: Mapping[str, str]) -> Iterator[str]:
    yield from secrets_in(headers)
    for name, cookies in headers.items():
        if name.lower().endswith("cookie"):
            values = (pair.partition("=")[2] for pair in cookies.split(";"))
            yield from (value for value in values if len(value) >= _SHORTEST_COOKIE)


# Shapes


def without_tokens(text: str) -> str:
    return _TOKEN_SHAPES.sub(lambda found: _masked(found, found.lastindex or 0), text)


def without_matches(text: str, pattern: re.Pattern[str]) -> str:
    """Only a group named `secret` narrows the mask. In `(sk|pk)-\\w+`, the group is no secret."""
    return pattern.sub(
        lambda it: _masked(it, "secret" if it.groupdict().get("secret") else 0), text
    )


def _masked(found: re.Match[str], group: int | str) -> str:
    text, (start, end) = found.string, found.span(group)
    is_part_of_a_mask = MASK in text[max(end - len(MASK), 0) : start + len(MASK)]
    if is_part_of_a_mask:
        return found[0]
    return text[found.start() : start] + MASK + text[end : found.end()]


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
