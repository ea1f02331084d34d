"""Masks the secrets in recorded values, and leaves everything else unchanged."""

import base64
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from mcpjig._core.protocol import meta
from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.secrets import redactor
from mcpjig._core.secrets.definitions import masked_definitions
from mcpjig._core.secrets.json_members import Field
from mcpjig._core.secrets.key_formats import Patterns
from mcpjig._core.secrets.known import is_ambiguous
from mcpjig._core.secrets.masks import MASK, Mask, SecretSpan, masks_within
from mcpjig._core.secrets.redactor import Redactor, is_json_number, replace_secrets
from mcpjig._core.secrets.target_secrets import secrets_in
from mcpjig._core.values.bulk import Contents, contents_of, may_hold
from mcpjig._core.values.equality import canonical, key_of
from mcpjig._core.values.paths import places
from mcpjig._features.cassette.format.fingerprints import References
from mcpjig._features.cassette.format.labels import Labels, mask_for
from mcpjig._features.cassette.format.recording import Recorded, Recording
from mcpjig._features.cassette.format.values import Ignored
from mcpjig._features.cassette.replay.index import match_params, request_key
from mcpjig._wire.client.input_handlers import ARGUMENT_FOR
from mcpjig._wire.transport.targets import Hosted, Stdio, Target, secrets_of

Labeller = Callable[[str], str | None]
"""Gives a secret's label, "" for a mask without one, or None to leave it as it is."""
Holding = Callable[[str], Iterable[Recorded]]
"""Gives the earlier exchanges whose JSON holds a text, in the order of the recording."""

_COUNTERS = ("progress", "total", "maxTokens", "max_tokens")
_BINARY_KEYS = {"blob", "data"}
_DEFINITIONS = "definitions"
# A mask in one of these would leave a message that no client can read.
_PROTOCOL_WORDS = frozenset(
    [
        *meta.LOG_LEVELS,
        *ARGUMENT_FOR,
        *("structuredContent", "content", "contents", "isError", "mimeType", "description"),
        *("annotations", "audience", "priority", "lastModified", "completion", "values", "hasMore"),
        *("arguments", "argument", "context", "message", "messages", "progress", "logger"),
        *("updated", "method", "params", "answer", "action", "requestedSchema", "maxTokens"),
        *("systemPrompt", "modelPreferences", "includeContext", "temperature", "stopSequences"),
        *("stopReason", "toolChoice", "toolUseId", "inputSchema", "tool_use", "tool_result"),
        *("text", "image", "audio", "resource", "resource_link", "ref/prompt", "ref/resource"),
        *("user", "assistant", "accept", "decline", "cancel", "form", "url"),
        *("object", "array", "string", "integer", "number", "boolean", "null"),
    ]
)


class Scrubber:
    def __init__(self, patterns: Patterns = ()) -> None:
        self.labels = Labels()
        self.learned: list[str] = []
        """The known secrets, in the order learned. Earlier text may hold one learned later."""
        self._redactor = Redactor(patterns)
        self._choices: dict[str, set[str]] = {}
        """Each value that a schema's `enum` lists, and so is no secret, with its fields' names."""
        self.learn(secrets_in(os.environ))

    def learn(self, secrets: Iterable[str]) -> None:
        new = [secret for secret in secrets if secret and secret not in self._redactor.secrets]
        self._redactor.learn(new)
        self.learned += new

    def learn_target(self, target: Target) -> None:
        self.learn(secrets_of(target))
        process = target.process if isinstance(target, Hosted) else target
        if isinstance(process, Stdio):
            self.labels.given_variables = {key: os.fspath(v) for key, v in process.env.items()}

    def learn_from_traffic(self, secret: str) -> None:
        self.learned += self._redactor.learn_from_traffic([secret])

    def knows(self, secret: str) -> bool:
        return self._redactor.knows(secret)

    def learn_from(self, value: Any) -> None:
        """Learn the secrets in a JSON value that their field names identify."""
        self.learned += self._redactor.learn_from(value)

    def resume(self, earlier: Iterable[Recorded], extended: Recording | None = None) -> None:
        """Use the salt of an earlier recording, so that the same secrets get the same masks."""
        salts = (ref.salt for recorded in earlier for ref in recorded.secrets.values())
        self.labels.salt = next(filter(None, salts), self.labels.salt)
        if extended:
            parts = [[*recorded.parts, recorded.listings] for recorded in extended.exchanges]
            self.labels.reserve(mask.label for mask in masks_within([extended.listings, parts]))

    def reveals(self, text: str) -> bool:
        """Whether a text holds a secret that is known by now."""
        return bool(self._redactor.find(text, known_only=True))

    def text(self, text: str) -> str:
        """Mask a text for a message, without labels."""
        return text if text in _PROTOCOL_WORDS else self._redactor.text(text)

    def params(self, params: Object) -> Object:
        """Mask params for a message. The name comes first, and the other keys are sorted."""
        return _in_order(self.masked(params, lambda secret: ""))

    def result(self, result: Any) -> Any:
        """Mask a value that no client sends back, and that so needs no labels."""
        return self.masked(result, lambda secret: "")

    def exchange(
        self, recorded: Recorded, ignored: Ignored, holding: Holding = lambda text: ()
    ) -> Recorded:
        """Mask an exchange. A secret found by its field name is masked everywhere else too."""
        self.learn_from(recorded.parts)
        if (contents := contents_of(recorded.parts)) and not self._may_mask(contents):
            return replace(recorded, params=_in_order(recorded.params))
        references: References = {}

        def compared(secret: str) -> str:
            """Labels a secret that a replay matches on, which needs a fingerprint."""
            # Only now may a name show that a text of the server's held a secret.
            source = None if self.labels.get(secret) else _source_of(secret, holding)
            if source:
                self.labels.from_server(secret, request_key(source.method, source.params, ignored))
            label = self.labels.from_client(secret)
            references[label] = self.labels.reference(secret, is_compared=True)
            return label

        matched = self.masked(match_params(recorded.method, recorded.params, ignored), compared)
        self.masked(ignored.without(recorded.tool, recorded.answers), compared)
        labeller = partial(self.labels.from_server, origin=key_of([recorded.method, matched]))

        def sent(secret: str) -> str | None:
            """Labels any secret that the client sent, even in an ignored argument."""
            label = labeller(secret)
            if label and label not in references:
                references[label] = self.labels.reference(secret, is_compared=False)
            return label

        params = _in_order(self.masked(recorded.params, sent))
        self.masked(recorded.answers, sent)
        during, result, error = (self.masked(part, labeller) for part in recorded.parts[1:])
        secrets = recorded.secrets | {label: ref for label, ref in references.items() if any(ref)}
        return replace(
            recorded, params=params, during=during, result=result, error=error, secrets=secrets
        )

    def definitions(self, members: Object, *, labelled: bool = True) -> Object:
        """Mask definitions as a snapshot does: a schema's field named password is no secret."""

        def mask(found: SecretSpan) -> str:
            if found.secret in _PROTOCOL_WORDS and not self.knows(found.secret):
                return found.secret
            label = self.labels.from_server(found.secret, _DEFINITIONS) if labelled else ""
            return str(Mask(label))

        masked = masked_definitions(members, self._redactor, mask)
        self._learn_choices(masked)
        return masked

    def masked(self, value: Any, labeller: Labeller, field: Field = Field()) -> Any:  # noqa: B008
        """A JSON value with masks. It may share the parts that have none with `value`.

        A number that gets no label becomes 0.
        """
        if type(value) is str:
            return self._masked_text(value, labeller, field)
        if type(value) in (int, float):
            if field.name in _COUNTERS or not self._redactor.is_secret_number(value, field):
                return value
            label = None if self._is_choice(str(value), field.name) else labeller(str(value))
            if label is None:
                return value
            return str(Mask(label, "number")) if label else 0
        if type(value) is list:
            items = list(value)
            for index in field.steps(value, self._may_mask):
                items[index] = self.masked(value[index], labeller, field.item(value, index))
            return items
        if type(value) is not dict:
            return value
        members, names = dict(value), {}
        for key in field.steps(value, self._may_mask):
            member = value[key]
            if _is_binary(value, key):
                member = self._masked_binary(member, labeller)
            elif key == "requestedSchema" and type(member) is dict:
                member = self.definitions(member)
            else:
                member = self.masked(member, labeller, field.member(value, key))
            members[key], names[key] = member, self._masked_text(key, labeller, Field())
        return redactor.with_masked_keys(members, names)

    def _may_mask(self, contents: Contents) -> bool:
        keys = contents.keys
        holders = ((holder, key) for key in keys & _BINARY_KEYS for holder in contents.objects)
        has_binary = any(key in holder and _is_binary(holder, key) for holder, key in holders)
        return has_binary or "requestedSchema" in keys or self._redactor.may_mask(contents)

    def _masked_text(self, text: str, labeller: Labeller, field: Field) -> str:
        if text in _PROTOCOL_WORDS and not field.holds_secret(text):
            return text

        def mask(found: SecretSpan) -> str:
            label = None if self._is_choice(found.secret, found.name) else labeller(found.secret)
            if label is None:
                return text[found.start : found.end]
            if not label:
                return "0" if is_json_number(found, text) else MASK
            return mask_for(found, text, label)

        found = self._redactor.in_field(text, field)
        return replace_secrets(text, found, mask) if found else text

    def _masked_binary(self, encoded: str, labeller: Labeller) -> str:
        """A text file may come as a blob."""
        if (text := decoded_blob(encoded)) is None:
            return self._redactor.text(encoded, known_only=True)
        self.learn_from(text)
        if (masked := self._masked_text(text, labeller, Field())) == text:
            return encoded
        return base64.b64encode(masked.encode(errors="backslashreplace")).decode()

    def _learn_choices(self, definitions: Object) -> None:
        for path, schema in places(definitions):
            if type(schema) is dict and ("enum" in schema or "const" in schema):
                listed = schema.get("enum")
                names = {str(step) for step in path} | ({""} if "$defs" in path else set())
                for choice in listed if type(listed) is list else [schema.get("const")]:
                    self._choices.setdefault(str(choice), set()).update(names)

    def _is_choice(self, secret: str, name: str) -> bool:
        """Whether a value is an enum's choice.

        A role `admin` does not exempt a password `admin`.
        """
        names = self._choices.get(secret)
        return names is not None and (name in names or not is_ambiguous(secret))


def decoded_blob(encoded: Any) -> str | None:
    try:
        return base64.b64decode(encoded, validate=True).decode()
    except (TypeError, ValueError):
        return None


def searchable(value: Any) -> str:
    """A JSON value as text, followed by the text files that it holds as blobs."""
    parts = places([value]) if may_hold(value, *_BINARY_KEYS) else ()
    holders = (holder for _, holder in parts if type(holder) is dict)
    blobs = (holder[key] for holder in holders for key in holder if _is_binary(holder, key))
    return "\n".join([json.dumps(value), *filter(None, map(decoded_blob, blobs))])


def _source_of(secret: str, holding: Holding) -> Recorded | None:
    """The first exchange in which the server sent the secret."""
    if is_ambiguous(secret):
        return None
    spelling = json.dumps(secret)[1:-1]
    sources = (each for each in holding(spelling) if spelling in json.dumps(each.parts[1:]))
    return next(sources, None)


def _in_order(params: Object) -> Object:
    ordered: Object = canonical(params)
    return {"name": ordered["name"]} | ordered if "name" in ordered else ordered


def _is_binary(holder: Object, key: str) -> bool:
    is_media = key == "data" and holder.get("type") in ("image", "audio")
    return (is_media or (key == "blob" and "uri" in holder)) and type(holder[key]) is str
