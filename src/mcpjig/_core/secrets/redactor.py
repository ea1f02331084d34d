"""Masking the secrets in a text or a JSON value."""

from collections.abc import Callable, Iterable
from typing import Any

from mcpjig._core.protocol.quoting import CUT
from mcpjig._core.protocol.strict_json import embedded_json
from mcpjig._core.secrets import key_formats
from mcpjig._core.secrets.assignments import any_by_name, by_name
from mcpjig._core.secrets.json_members import Field, may_have_named_secret, named_secrets
from mcpjig._core.secrets.key_formats import (
    Patterns,
    any_by_shape,
    by_pattern,
    by_shape,
    shape_cut_off,
)
from mcpjig._core.secrets.known import KnownSecrets
from mcpjig._core.secrets.masks import ANY_MASK, MASK, SecretSpan
from mcpjig._core.secrets.names import without_scheme
from mcpjig._core.secrets.target_secrets import PresumedSecret
from mcpjig._core.values.bulk import Contents


class Redactor:
    """Masks the secrets that it knows, and those that their name, shape or place gives away.

    With `known_only`, a method leaves the latter alone. `traffic` gives the JSON values that have
    passed since it was last called, and is called only when something is to be masked.
    """

    def __init__(
        self, patterns: Patterns = (), *, traffic: Callable[[], Iterable[Any]] | None = None
    ) -> None:
        self.secrets: frozenset[str] = frozenset()
        """The secrets that were given to `learn`."""
        self._patterns = key_formats.compile_patterns(patterns)
        self._traffic = traffic
        self._known = KnownSecrets()

    def __getstate__(self) -> dict[str, Any]:
        self._learn_new_traffic()
        return vars(self) | {"_traffic": None}

    def learn(self, secrets: Iterable[str]) -> None:
        if new := [secret for secret in secrets if secret and secret not in self.secrets]:
            # A set keeps the first of equal members, so sure secrets go before presumed ones.
            sure_first = sorted(new, key=lambda secret: type(secret) is PresumedSecret)
            self.secrets |= frozenset(sure_first)
            self._known.add(new)

    def learn_from(self, value: Any) -> list[str]:
        """Learn the secrets that names give away in a JSON value, and return the new ones."""
        return self.learn_from_traffic(named_secrets(value))

    def learn_from_traffic(self, secrets: Iterable[str]) -> list[str]:
        """Learn secrets seen in traffic, of which there may be many, and return the new ones."""
        if new := [secret for secret in dict.fromkeys(secrets) if not self.knows(secret)]:
            self._known.add_from_traffic(new)
        return new

    def knows(self, secret: str) -> bool:
        return secret in self._known

    def reveals(self, text: str) -> bool:
        """Whether a text holds a secret that was given to `learn` and is not just presumed."""
        sure = {secret for secret in self.secrets if type(secret) is not PresumedSecret}
        return any(found.secret in sure for found in self._known.find(text))

    def find(self, text: str, *, known_only: bool = False, names: bool = True) -> list[SecretSpan]:
        """The secrets in a text, in order and without overlaps. A mask is no secret.

        `names=False` is for prose, in which `"token": "..."` is an example.
        """
        self._learn_new_traffic()
        found = list(self._known.find(text))
        if not known_only:
            found += by_shape(text)
            found += by_name(text) if names else ()
            for pattern in self._patterns:
                found += by_pattern(text, pattern)
        return _merged(_outside_masks(found, text), text) if found else []

    def text(self, text: str, *, known_only: bool = False) -> str:
        """The text with its secrets masked, even the start of one that an excerpt cut short."""
        if found := self.find(text, known_only=known_only):
            text = _masked(text, found)
        if CUT not in text:
            return text
        *excerpts, rest = text.split(CUT)
        ends_masked = (self._mask_end(part, by_shapes=not known_only) for part in excerpts)
        return CUT.join([*ends_masked, rest])

    def fragment(self, text: str) -> str:
        """Like `text`, for a piece of a stream, which may begin or end in mid-secret."""
        text = self._mask_end(self.text(text))
        size = self._known.start_cut_off(text)
        return MASK + text[size:] if size else text

    def value(self, value: Any, *, known_only: bool = False) -> Any:
        """A JSON value with its structure, and its secrets masked. A number becomes 0.

        It may share the parts that hold no secret with `value`.
        """
        return self._value(value, Field(), known_only)

    def may_mask(self, contents: Contents) -> bool:
        """False if nothing would be masked in these values, under a name that marks no secret."""
        self._learn_new_traffic()
        texts = contents.texts | contents.keys
        joined = "\0".join(texts)
        return (
            may_have_named_secret(contents, self.knows)
            or CUT in joined
            or self._known.may_be_in(f"{joined}\0{contents.numbers}")
            or any_by_shape(texts)
            or any_by_name(texts)
            or any(any(map(pattern.search, texts)) for pattern in self._patterns)
        )

    def in_field(self, text: str, field: Field, *, known_only: bool = False) -> list[SecretSpan]:
        """Like `find`, for a text that stands under a name."""
        if field.certainty:
            secret = without_scheme(text)
            is_secret = self.knows(secret) or (not known_only and field.holds_secret(text))
            if is_secret and embedded_json(text) is None:
                return [SecretSpan(len(text) - len(secret), len(text), secret, field.name)]
        return self.find(text, known_only=known_only)

    def is_secret_number(self, number: float, field: Field, *, known_only: bool = False) -> bool:
        if not known_only and field.holds_secret(number):
            return True
        digits = str(number)
        return self.knows(digits) and bool(self.find(digits, known_only=True))

    def _value(self, value: Any, field: Field, known_only: bool) -> Any:
        if isinstance(value, str):
            found = self.in_field(value, field, known_only=known_only)
            masked = _masked(value, found) if found else value
            return self.text(masked, known_only=known_only) if CUT in masked else masked
        if isinstance(value, list):
            items = list(value)
            for index in field.steps(value, self.may_mask):
                items[index] = self._value(value[index], field.item(value, index), known_only)
            return items
        if isinstance(value, dict):
            members, names = dict(value), {}
            for key in field.steps(value, self.may_mask):
                names[key] = self.text(key, known_only=known_only)
                members[key] = self._value(value[key], field.member(value, key), known_only)
            return with_masked_keys(members, names)
        if type(value) in (int, float):
            return 0 if self.is_secret_number(value, field, known_only=known_only) else value
        return value

    def _learn_new_traffic(self) -> None:
        for value in self._traffic() if self._traffic else ():
            self.learn_from(value)

    def _mask_end(self, text: str, *, by_shapes: bool = False) -> str:
        size = max(self._known.end_cut_off(text), shape_cut_off(text) if by_shapes else 0)
        return text[:-size] + MASK if size else text


def replace_secrets(
    text: str, found: Iterable[SecretSpan], mask: Callable[[SecretSpan], str]
) -> str:
    pieces, position = [], 0
    for secret in found:
        pieces += [text[position : secret.start], mask(secret)]
        position = secret.end
    return "".join([*pieces, text[position:]])


def is_json_number(found: SecretSpan, text: str) -> bool:
    """Whether a secret is a JSON number, where a mask would break the syntax."""
    before = text[max(found.start - 3, 0) : found.start].rstrip()
    return found.secret.isdigit() and before.endswith('":')


def _masked(text: str, found: list[SecretSpan]) -> str:
    return replace_secrets(
        text, found, lambda secret: "0" if is_json_number(secret, text) else MASK
    )


def with_masked_keys(members: dict[str, Any], masked: dict[str, str]) -> dict[str, Any]:
    """`masked` has each key that was searched, with its secrets masked."""
    renamed: dict[str, Any] = {}
    for key, member in members.items():
        renamed[unique_masked_name(masked.get(key, key), renamed)] = member
    return renamed


def unique_masked_name(masked: str, taken: Iterable[str]) -> str:
    """Numbers a mask, so that two keys that differ only in a secret stay two."""
    numbered, count = masked, 1
    while MASK in masked and numbered in taken:
        count += 1
        numbered = masked.replace(MASK, f"[redacted:{count}]", 1)
    return numbered


def _outside_masks(found: list[SecretSpan], text: str) -> list[SecretSpan]:
    if "[redacted" not in text:
        return found
    masked = bytearray(len(text))
    for mask in ANY_MASK.finditer(text):
        masked[mask.start() : mask.end()] = b"\1" * len(mask[0])
    return [secret for secret in found if masked.find(1, secret.start, secret.end) < 0]


def _merged(found: list[SecretSpan], text: str) -> list[SecretSpan]:
    """The secrets in order, with overlapping ones joined so that no part of either shows."""
    merged: list[SecretSpan] = []
    for secret in sorted(found, key=lambda secret: (secret.start, -secret.end)):
        if not merged or secret.start >= (last := merged[-1]).end:
            merged.append(secret)
        elif secret.end > last.end:
            merged[-1] = SecretSpan(last.start, secret.end, text[last.start : secret.end])
        elif secret[:2] == last[:2] and not last.name:
            merged[-1] = last._replace(name=secret.name)
    return merged
