"""Values that one call gave or took, and the arguments of other calls that they may suit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any

from mcpjig._fuzz.steps import Origin, Outcome, Source, Step, converted
from mcpjig._fuzz.subject import Subject
from mcpjig._protocol.jsonrpc import Object
from mcpjig._schema.edge_strings import is_safe
from mcpjig._schema.places import ABSENT, at, leaves, put
from mcpjig._schema.strings import words_in
from mcpjig._schema.walking import Path

LIKELY = 2.0
"""The least `affinity` at which a fact is probably meant for an argument."""

_MOST_FACTS = 60
_MOST_SLOTS = 8
_KEYS = {"id", "key", "name", "slug", "handle", "token", "code", "ref", "uuid", "number", "sku"}


@dataclass(frozen=True)
class Fact:
    value: str | int
    name: str
    """Empty for a word of a text, or for a result that is one bare value."""
    context: frozenset[str]
    """The words of the tool's name, and of the members around the value."""
    source: Source
    tool: str


def facts_of(outcomes: Sequence[Outcome]) -> list[Fact]:
    return [fact for outcome in outcomes if outcome.worked for fact in _facts(outcome)]


def _facts(outcome: Outcome) -> Iterator[Fact]:
    step = outcome.step
    forms: tuple[Origin, ...] = ("structured", "json", "text")
    origin = next(it for it in forms if outcome.part(it) is not None)
    # An SDK may wrap a sentence as {"result": "..."}.
    if list(leaves(outcome.part(origin))) in (
        [],
        [(("result",), outcome.text)],
        [(("content",), outcome.text)],
    ):
        origin = "json" if isinstance(outcome.part("json"), dict | list) else "text"
    for origin in (origin, "arguments"):  # noqa: B020
        for path, value in islice(leaves(outcome.part(origin)), _MOST_FACTS):
            if type(value) in (str, int) and 0 < len(str(value)) <= 200:
                names = [it for it in path if isinstance(it, str) and it != "result"]
                context = frozenset(word for it in (step.tool, *names[:-1]) for word in _words(it))
                source = Source(step.label, origin, path)
                yield Fact(value, "".join(names[-1:]), context, source, step.tool)


@lru_cache(maxsize=1024)
def _words(name: str) -> tuple[str, ...]:
    return tuple(word.removesuffix("s") for word in words_in(name))


def is_key(name: str) -> bool:
    return bool(_KEYS & {*_words(name)[-1:]})


def affinity(name: str, fact: Fact) -> float:
    """How likely it is that an argument of this name wants the fact, from 0.5 to 4."""
    wanted, given = _words(name), _words(fact.name)
    is_about = len(wanted) == 1 or not fact.context.isdisjoint(wanted)
    if not wanted:
        return 0.5
    if wanted == given:
        return 4
    if not given:
        is_code = fact.source.origin != "text" or re.search(r"[\d_-]", str(fact.value))
        is_wanted = is_key(name) or wanted[-1] in fact.context
        return 0.5 if not is_wanted else 1 if not is_code else 2.5 if is_about else 2
    if wanted[-1] == given[-1]:
        return (
            1
            if is_key(name) and len(wanted) > 1 and len(given) > 1 and wanted[-2] != given[-2]
            else 3
            if is_about
            else 2
        )
    if is_key(fact.name) and wanted[-1] in fact.context | {*given}:
        return 3
    return 1.5 if is_key(name) and is_key(fact.name) else 0.5


def slots(subject: Subject, arguments: Object) -> list[Path]:
    """The arguments that could take a fact."""
    found = (path for path, value in leaves(arguments) if type(value) in (str, int))
    free = (path for path in found if subject.guide.shape_at(arguments, path).members is None)
    return list(islice(free, _MOST_SLOTS))


def value_for(subject: Subject, arguments: Object, path: Path, fact: Fact) -> Any:
    """The fact as that argument would hold it, or ABSENT if it must not."""
    guide, value = subject.guide, converted(fact.value, like=at(arguments, path))
    if value is ABSENT or not guide.accepts(put(arguments, path, value)):
        return ABSENT
    if not isinstance(value, str):
        return value
    # A tool that writes gets no file name but those that this run made up.
    is_foreign = subject.is_path(arguments, path) and not subject.reads and "mcpjig" not in value
    is_usable = is_safe(guide.shape_at(arguments, path), guide.name_at(path), value)
    return value if is_usable and not is_foreign else ABSENT


def linked(subject: Subject, step: Step, path: Path, fact: Fact) -> Step:
    """The step with an argument taken from an earlier call, if the value suits."""
    value = value_for(subject, step.arguments, path, fact)
    if value is ABSENT:
        return step
    links = (*(link for link in step.links if link[0] != path), (path, fact.source))
    return replace(step, arguments=put(step.arguments, path, value), links=links)
