"""Keeping secrets out of whatever is printed or saved."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

MASK = "[redacted]"

# Shorter values, such as "true" or "admin", would mask ordinary text.
_SHORTEST_SECRET = 6
_SECRET_WORDS = (
    r"secret|passw(?:or)?d|passphrase|credentials?|authorization|cookie"
    r"|(?:api|access|private|secret)[-_]?key|(?:access|refresh|auth|bearer|api|id)[-_]?token"
)
_SECRET_NAME = re.compile(
    rf"(?:{_SECRET_WORDS}|(?:^|[-_])(?:token|key|pat|auth|sig|signature))$", re.IGNORECASE
)
_SECRET_MEMBER = re.compile(
    rf'("(?:[\w-]{{0,40}}(?:{_SECRET_WORDS})|token)"\s*:\s*")(?:[^"\\]|\\.)+', re.IGNORECASE
)
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s@]+(?=@)")


def is_secret_name(name: str) -> bool:
    """Whether a header, variable, flag or query parameter of this name holds a secret."""
    return _SECRET_NAME.search(name) is not None


def secrets_in(values: Mapping[str, str]) -> list[str]:
    """The secrets among headers or environment variables, also without a scheme like Bearer."""
    secret = [value for name, value in values.items() if is_secret_name(name)]
    return secret + [value.partition(" ")[2] for value in secret]


def secrets_in_url(url: str) -> list[str]:
    parts = urlsplit(url)
    return [unquote(parts.password or ""), *secrets_in(dict(parse_qsl(parts.query)))]


def secrets_in_command(words: Sequence[str]) -> list[str]:
    """The values of `--api-key VALUE`, `--api-key=VALUE` and `API_KEY=VALUE`."""
    flags = {flag: value for flag, value in pairwise(words) if flag[:1] == "-"}
    assigned = dict(word.split("=", 1) for word in words if "=" in word)
    return secrets_in({name: value for name, value in flags.items() if "=" not in name} | assigned)


class Redactor:
    """Masks the secrets that it was told, and those that their place gives away."""

    def __init__(self) -> None:
        self._spellings: list[str] = []

    def learn(self, secrets: Iterable[str]) -> None:
        spellings = set(self._spellings)
        for secret in secrets:
            if len(secret) >= _SHORTEST_SECRET:
                spellings |= {secret, json.dumps(secret)[1:-1], quote(secret, "", errors="replace")}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def reveals(self, text: str) -> bool:
        return any(spelling in text for spelling in self._spellings)

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return _URL_PASSWORD.sub(rf"\1{MASK}", _SECRET_MEMBER.sub(rf"\1{MASK}", text))

    def value(self, value: Any) -> Any:
        """A copy of a JSON value."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {self.text(key): self._member(key, item) for key, item in value.items()}
        return value

    def _member(self, key: str, value: Any) -> Any:
        if isinstance(value, str) and _SECRET_MEMBER.match(f'"{key}":"x'):
            return MASK
        return self.value(value)
