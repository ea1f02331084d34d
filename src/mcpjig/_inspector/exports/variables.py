"""Environment variables in place of secrets, so that an export works without holding any."""

import os
import re
from copy import deepcopy
from dataclasses import dataclass

from mcpjig._protocol.quoting import listed
from mcpjig._transcript.redaction import MASK, Redactor, secrets_in

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_SCHEME = re.compile(r"(?:Bearer|Basic|Token) +", re.IGNORECASE)
_LAST_KEY = re.compile(r"""([\w-]+)\\?["']?\s*[:=]\s*\\?["']?$""")
# Any variable may happen to hold a shorter value.
_SHORTEST_TELLING_VALUE = 6


@dataclass(frozen=True)
class Variable:
    name: str


Pieces = list[str | Variable]


class Variables:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = deepcopy(redactor)
        self._names: dict[str, str] = {}
        """By the secret that each stands for."""

    def __bool__(self) -> bool:
        return bool(self._names)

    def learn(self, value: object) -> None:
        """Know the secrets that a JSON value's keys give away, wherever else they turn up."""
        if isinstance(value, dict):
            masked = self._redactor.value(value)
            self._redactor.learn(
                it for key, it in value.items() if isinstance(it, str) and masked.get(key) == MASK
            )
            value = list(value.values())
        if isinstance(value, list):
            for item in value:
                self.learn(item)

    def hides(self, value: object) -> bool:
        """Whether a JSON value has a secret in it."""
        return bool(self._redactor.value(value) != value)

    def start_of(self, text: str) -> str:
        """A text as far as its first secret."""
        return self._redactor.text(text).partition(MASK)[0]

    def in_setting(self, name: str, value: str) -> Pieces:
        """The value of a header or a variable, whose name may mark it as secret."""
        if not secrets_in({name: value}):
            return self.in_text(value, name)
        if scheme := _SCHEME.match(value):
            return [scheme[0], self.standing_for(value[scheme.end() :], "token")]
        return [self.standing_for(value, name)]

    def in_member(self, key: str, value: str) -> Pieces:
        """A string in a JSON object."""
        if value != MASK and self._redactor.value({key: value}) == {key: MASK}:
            return [self.standing_for(value, key)]
        return self.in_text(value, key)

    def in_text(self, text: str, place: str = "secret") -> Pieces:
        masked = self._redactor.text(text)
        if masked == text:
            return [text]
        literals = masked.split(MASK)
        found = re.fullmatch("(.+?)".join(map(re.escape, literals)), text, re.DOTALL)
        if found is None:
            return [self.standing_for(text, place)]
        pieces: Pieces = []
        for literal, secret in zip(literals, found.groups(), strict=False):
            key = _LAST_KEY.search(literal[-80:])
            hint = key[1] if key and "://" not in literal[-80:].rpartition("?")[2] else place
            pieces += [literal, secret if secret == MASK else self.standing_for(secret, hint)]
        return [piece for piece in [*pieces, literals[-1]] if piece]

    def standing_for(self, secret: str, place: str) -> Variable:
        if secret not in self._names:
            self._names[secret] = _holder_of(secret) or self._new_name(place)
        return Variable(self._names[secret])

    def notes(self) -> list[str]:
        names = listed((f"`{name}`" for name in self._names.values()), len(self._names))
        return [f"Secrets are left out. It reads {names} from the environment."] if names else []

    def _new_name(self, place: str) -> str:
        stem = "MCP_" + re.sub(r"[^A-Z0-9]+", "_", place.upper()).strip("_").removeprefix("MCP_")
        name, count = stem, 1
        while name in self._names.values():
            name = f"{stem}_{(count := count + 1)}"
        return name


def _holder_of(secret: str) -> str | None:
    """The variable that the user keeps a secret in already."""
    if len(secret) < _SHORTEST_TELLING_VALUE:
        return None
    holders = (name for name, value in os.environ.items() if value.strip() == secret)
    return next(filter(_NAME.fullmatch, holders), None)
