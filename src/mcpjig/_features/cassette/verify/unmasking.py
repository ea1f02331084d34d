"""For `verify`: replaces a request's masks with real secrets, and masks today's outcome."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from mcpjig._core.protocol.quoting import excerpt
from mcpjig._core.protocol.strict_json import embedded_json
from mcpjig._core.secrets import masks
from mcpjig._core.secrets.masks import (
    MASK,
    Mask,
    has_mask,
    masks_in,
    masks_within,
    match_masks,
)
from mcpjig._core.secrets.names import is_ordinary
from mcpjig._core.secrets.ordinary_values import is_status
from mcpjig._core.values.bulk import indexes_to_visit, may_hold
from mcpjig._core.values.paths import places
from mcpjig._features.cassette.format.fingerprints import SecretReference
from mcpjig._features.cassette.format.labels import decodings, encode_secret
from mcpjig._features.cassette.format.literals import literal_of, with_literals_marked
from mcpjig._features.cassette.format.recording import Recorded, Recording
from mcpjig._features.cassette.format.scrubbing import Scrubber, decoded_blob
from mcpjig._features.cassette.format.values import last_key


class MissingSecret(Exception):
    """A request cannot be sent without a secret. The message says how to give it."""


class Unmasker:
    """`given` has the user's values, by an argument's name or by a mask's label."""

    def __init__(self, recording: Recording, given: Mapping[str, str], scrubber: Scrubber) -> None:
        self._given = given
        self._scrubber = scrubber
        self._values: dict[str, str] = {}
        """Today's secret for each label, as it was sent or received."""
        self._chosen_labels: set[str] = set()
        """The labels whose value we supplied, so that the server cannot issue a new one."""
        self._issued: set[str] = set()
        self._references: dict[str, SecretReference] = {}
        self._labels_by_name: dict[str, set[str]] = defaultdict(set)
        for recorded in recording.exchanges:
            self._references |= recorded.secrets
            received = {mask.label for mask in masks_within(recorded.parts[1:])}
            self._issued |= received - self._references.keys() - {""}
            for name, text in _named_texts([recorded.params, recorded.answers]):
                self._labels_by_name[name].update(mask.label for mask in masks_in(text))
        scrubber.learn(given.values())

    def filled(self, recorded: Recorded) -> Recorded:
        """The exchange with real secrets in its request and answers. Raises MissingSecret."""
        during = [self._filled_answers(step) for step in recorded.during]
        return replace(recorded, params=self._filled(recorded.params, ""), during=during)

    def masked(self, recorded: Recorded, today: Recorded) -> Recorded:
        """Today's outcome, with the recorded mask wherever it has a secret as the recording had.

        A new secret that the server has issued is remembered, for the requests that send it back.
        """
        today = with_literals_marked(today)
        self._scrubber.learn_from(today.parts)
        old, new = [recorded.result, recorded.error], [today.result, today.error]
        if _may_hide_mask(old):
            sent = {mask.label for mask in masks_within(recorded.params)}
            self._learn_secrets(old, new, sent | self._chosen_labels)
            new = masks.copy_masks(old, new, self._is_current)
        recorded_text = cache(lambda: json.dumps(old))

        def label(secret: str) -> str | None:
            known = self._scrubber.labels.get(secret)
            # What the cassette holds in the clear is compared in the clear.
            return known or (None if json.dumps(secret)[1:-1] in recorded_text() else "")

        result, error = self._scrubber.masked(new, label)
        params = self._scrubber.masked(today.params, label)
        return replace(today, params=params, result=result, error=error)

    # Requests

    def _filled_answers(self, value: Any) -> Any:
        if type(value) is list:
            return [self._filled_answers(item) for item in value]
        if type(value) is not dict:
            return value
        if "method" in value:  # A question, whose params are the server's.
            answer = {"answer": self._filled(value["answer"], "")} if "answer" in value else {}
            return value | answer
        return {key: self._filled_answers(member) for key, member in value.items()}

    def _filled(self, value: Any, name: str) -> Any:
        if type(value) is dict:
            return {self._filled(key, name): self._filled(v, key) for key, v in value.items()}
        if type(value) is list:
            return [self._filled(item, name) for item in value]
        if type(value) is not str or not (found := masks_in(value)):
            return value
        given = self._given.get(name)
        if given is not None and MASK in value:
            return given
        # The user may give the whole argument, or only its secret.
        parts = match_masks(value, given, lambda mask, piece: True) if given else None
        offered = {mask.label: piece for mask, piece in parts or ()}
        if given and not parts and len(found) == 1:
            offered = {found[0].label: given}

        def secret(match: re.Match[str]) -> str:
            mask = Mask.of(match)
            text = literal_of(mask) or self._value_of(mask, name, offered.get(mask.label))
            return encode_secret(text, mask)

        text = masks.MASK_IN_TEXT.sub(secret, value)
        is_number = found[0].spelling == "number" and masks.ANY_MASK.fullmatch(value)
        return int(text) if is_number and text.isdecimal() else text

    def _value_of(self, mask: Mask, name: str, offered: str | None) -> str:
        label = mask.label
        if label not in self._values:
            if (value := self._choose_secret(label, name, offered) if label else None) is None:
                raise MissingSecret(self._advice(label, name))
            self._remember(label, value)
            self._chosen_labels.add(label)
        return self._values[label]

    def _choose_secret(self, label: str, name: str, offered: str | None) -> str | None:
        """The secret to send. A right and a wrong password share a name, so a name may not do."""
        reference = self._references.get(label, SecretReference())
        if label in self._given:
            return self._given[label]
        if offered is not None and len(self._labels_by_name[name]) == 1:
            return offered
        current = reference.values_in(self._scrubber.labels.variables)
        candidates = [*filter(None, [offered]), *self._given.values(), *current]
        return next(filter(reference.matches, candidates), current[0] if current else None)

    def _advice(self, label: str, name: str) -> str:
        key = excerpt(label if label and len(self._labels_by_name[name]) > 1 else name)
        variable = self._references.get(label, SecretReference()).variable
        how = f"Set {excerpt(variable)}, or give" if variable else "Give"
        if label in self._issued and not variable:
            how = "An earlier result had it, and has none today. Fix that request, or give"
        otherwise = "" if label else " If it is no secret, record the cassette again."
        advice = f"{how} its value with --secret {key}=VARIABLE.{otherwise}"
        return f"{excerpt(name)} is redacted. {advice}"

    def _remember(self, label: str, secret: str) -> None:
        self._values[label] = secret
        self._scrubber.labels.assign(secret, label)
        self._scrubber.learn_from_traffic(secret)

    # Outcomes

    def _learn_secrets(self, recorded: Any, today: Any, sent: set[str]) -> None:
        """Learn today's secret for each recorded mask. One that was sent must return unchanged."""
        for masked, given in _paired(recorded, today):
            for mask, piece in self._pieces(masked, given):
                if mask.label and mask.label not in sent and not literal_of(mask):
                    secret = next(filter(self._scrubber.knows, decodings(piece)), piece)
                    self._remember(mask.label, secret)

    def _pieces(self, masked: str, given: Any) -> list[tuple[Mask, str]]:
        """The text at each mask or, if the text around them has changed, the secrets in order."""
        if (found := match_masks(masked, given, self._may_be_secret)) is not None:
            return found
        secrets: list[str] = []
        if type(given) is str:
            self._scrubber.masked(given, lambda secret: secrets.append(secret))
        secret_masks = [mask for mask in masks_in(masked) if not literal_of(mask)]
        pairs = zip(secret_masks, secrets, strict=True) if len(secret_masks) == len(secrets) else ()
        return [pair for pair in pairs if self._may_be_secret(*pair)]

    def _may_be_secret(self, mask: Mask, piece: str) -> bool:
        """Whether a piece may be a secret, unlike `none` or "your account is locked"."""
        if literal_of(mask):
            return piece == str(mask)
        if mask.spelling == "text":
            return True
        is_prose = len(piece.split()) > 1
        # A name alone makes `[object Object]` a known secret.
        if self._scrubber.knows(piece) and not (is_prose and mask.label in self._issued):
            return True
        if mask.spelling in ("number", "digits"):
            return piece.isdigit()
        labels = self._scrubber.labels
        if mask.label.startswith("$") and piece == labels.variables.get(mask.label[1:]):
            return True
        return not (is_prose or is_status(piece) or is_ordinary(piece))

    def _is_current(self, mask: Mask, piece: str) -> bool:
        if literal_of(mask):
            return piece == str(mask)
        return any(secret == self._values.get(mask.label) for secret in decodings(piece))


def _paired(recorded: Any, today: Any) -> Iterator[tuple[str, Any]]:
    """Each masked text, with what is in its place today."""
    if type(recorded) is str and has_mask(recorded):
        inner = embedded_json(recorded) if type(today) is str else None
        inner_today = None if inner is None else embedded_json(today)
        yield from [(recorded, today)] if inner_today is None else _paired(inner, inner_today)
    elif type(recorded) is list and type(today) is list and len(recorded) == len(today):
        for index in indexes_to_visit(_may_hide_mask, recorded):
            yield from _paired(recorded[index], today[index])
    elif type(recorded) is dict and type(today) is dict:
        gone = [key for key in recorded if key not in today and has_mask(key)]
        new = [key for key in today if key not in recorded]
        renamed = dict(zip(gone, new, strict=True)) if len(gone) == len(new) else {}
        yield from renamed.items()
        for key, member in recorded.items():
            pair = (member, today.get(renamed.get(key, key)))
            yield from _paired(*(map(decoded_blob, pair) if key == "blob" else pair))


def _may_hide_mask(value: Any) -> bool:
    return may_hold(value, "[redacted", "blob")  # Base64 hides a mask.


def _named_texts(value: Any) -> Iterator[tuple[str, str]]:
    return ((last_key(path), member) for path, member in places(value) if type(member) is str)
