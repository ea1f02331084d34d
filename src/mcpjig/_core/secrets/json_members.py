"""The members of a JSON value that their names mark as secrets."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.protocol.strict_json import embedded_json
from mcpjig._core.secrets import names
from mcpjig._core.secrets.lazy_patterns import lazy
from mcpjig._core.secrets.names import Certainty, certainty_of
from mcpjig._core.values.bulk import Contents, steps_to_visit

_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_SCHEMA_WORDS = {"type", "$ref", "anyOf", "oneOf", "allOf", "enum", "description", "title"}
_HEADER_NAME = lazy(r"(?:x|proxy|set)-[\w-]+|api-key|authorization|cookie", re.IGNORECASE)
# Within an object under `token` or `auth`, these hold the credential.
_CREDENTIAL_PARTS = ("value", "access", "refresh", "key", "raw", "plaintext")
# Within an object under `credentials` or `secrets`, these do not.
_DESCRIPTIVE = lazy(
    r"(?:id|name|user|login|email|host|url|uri|arn|path|domain|type|kind|status|scope|region|version"
    r"|description|message|msg|error|label|title|owner|prefix|_at|_by|date|time|expires|expiry"
    r"|created|updated)s?$"
)
_OPENS_AS_JSON = lazy(r"\s*[\[{]")
_LABELS = ("name", "key", "Name", "Key")
_SHORTEST_COOKIE = 12


class Field(NamedTuple):
    """The name under which a value stands, and how surely that marks a secret."""

    name: str = ""
    certainty: Certainty = Certainty.NONE

    def member(self, holder: Object, key: str) -> "Field":
        """The field of `holder[key]`, where `holder` is this field's value."""
        value = holder[key]
        if self.name in _SCHEMA_MAPS and type(value) is dict and _SCHEMA_WORDS & value.keys():
            return Field(key)
        if key.lower() == "value":  # As in [{"name": "Authorization", "value": ...}].
            label = next((holder[n] for n in _LABELS if n in holder), None)
            if type(label) is str and certainty_of(label):
                return Field(label, certainty_of(label))
        own = certainty_of(key)
        if own is Certainty.SURE or not self.certainty or not self._may_hold_secret(key):
            return Field(key, own)
        return Field(key, Certainty.LIKELY)

    def item(self, items: list[Any], index: int) -> "Field":
        """The field of `items[index]`.

        ["Authorization", ...] is a header, whereas ["password", "email"] may be two names.
        """
        name = items[0] if index == 1 and len(items) == 2 else None
        if type(name) is str and _HEADER_NAME.fullmatch(name):
            return Field(name, certainty_of(name))
        # A list under `secrets` often holds their names.
        is_listing = self.certainty is Certainty.SURE and _is_name(items[index])
        return self._replace(certainty=Certainty.NONE) if is_listing else self

    def steps(self, container: Any, may_matter: Callable[[Contents], object]) -> Iterable[Any]:
        """The keys or indexes to search in this field's value. Under a secret's name, all."""
        return steps_to_visit(container, (lambda contents: True) if self.certainty else may_matter)

    def holds_secret(self, value: object) -> bool:
        if type(value) is str:
            return names.is_secret(self.name, value, self.certainty)
        is_count = self.name.lower().endswith("s") or value in (0, 1)
        return type(value) is int and self.certainty is Certainty.SURE and not is_count

    def _may_hold_secret(self, key: str) -> bool:
        if self.certainty is Certainty.SURE or "credential" in self.name.lower():
            return not _DESCRIPTIVE.search(names.in_snake_case(key))
        return key.lower() in _CREDENTIAL_PARTS


def _has_labelled_value(contents: Contents) -> bool:
    """False if no value in it is marked by its neighbour, as one in a list of headers is."""
    labels: list[Any] = []
    if "value" in map(str.lower, contents.keys):
        labels += (holder[key] for holder in contents.objects for key in _LABELS if key in holder)
    firsts = {pair[0] for pair in contents.arrays if len(pair) == 2 and type(pair[0]) is str}
    labels += filter(_HEADER_NAME.fullmatch, firsts)
    return any(certainty_of(name) for name in labels if type(name) is str)


def marked_members(contents: Contents) -> Iterator[tuple[Field, Any]]:
    """The members in it whose own name marks a secret. Equal texts under one name come once."""
    by_key: dict[str, list[Any]] = {key: [] for key in filter(certainty_of, contents.keys)}
    marked = set(by_key)
    for holder in contents.objects if marked else ():
        for key in holder.keys() & marked:
            by_key[key].append(holder[key])
    for key, members in by_key.items():
        field = Field(key, certainty_of(key))
        yield from ((field, member) for member in members if type(member) is not str)
        yield from ((field, text) for text in {each for each in members if type(each) is str})


def may_have_named_secret(
    contents: Contents, is_known: Callable[[str], bool] = lambda secret: False
) -> bool:
    """False if no name in it marks a secret. The JSON in its texts is not looked at."""
    return _has_labelled_value(contents) or any(
        type(member) in (dict, list)
        or field.holds_secret(member)
        or (type(member) is str and is_known(names.without_scheme(member)))
        for field, member in marked_members(contents)
    )


def may_have_json_text(contents: Contents) -> bool:
    return any(map(_OPENS_AS_JSON.match, contents.texts))


def _may_give_secret(contents: Contents) -> bool:
    return may_have_named_secret(contents) or may_have_json_text(contents)


def _is_name(value: object) -> bool:
    return type(value) is str and bool(re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value))


def named_secrets(value: Any, field: Field = Field()) -> Iterator[str]:  # noqa: B008
    """The secrets in a JSON value that a name gives away, also in JSON inside a string."""
    if type(value) is dict:
        for key in field.steps(value, _may_give_secret):
            yield from named_secrets(value[key], field.member(value, key))
    elif type(value) is list:
        for index in field.steps(value, _may_give_secret):
            yield from named_secrets(value[index], field.item(value, index))
    elif type(value) is str and (inner := embedded_json(value)) is not None:
        yield from named_secrets(inner, field)
    elif field.holds_secret(value):
        yield from credential_parts(field.name, str(value))


def credential_parts(name: str, secret: str) -> Iterator[str]:
    """What a server may repeat of a credential: a token without its scheme, or each cookie."""
    yield names.without_scheme(secret)
    if "cookie" in name.lower():
        pairs = secret.split(";")[: 1 if name.lower() == "set-cookie" else None]
        values = (pair.partition("=")[2] for pair in pairs)
        yield from (value for value in values if len(value) >= _SHORTEST_COOKIE)
