"""The changes at one place of a schema that refuse no value, but that the model reads."""

from collections.abc import Iterator, Sequence
from typing import Any

from mcpjig._drift import rules
from mcpjig._drift.forms import Form
from mcpjig._drift.places import Place
from mcpjig._drift.rules import Change
from mcpjig._drift.values import distinct, key, missing_from, quoted
from mcpjig._drift.wording import word_diff
from mcpjig._protocol.quoting import brief
from mcpjig._schema.restating import CONSTRAINTS


def compare_annotations(
    place: Place, olds: Sequence[Form], news: Sequence[Form], *, made_optional: bool
) -> Iterator[Change]:
    old, new = _annotations(olds), _annotations(news)
    for keyword in sorted(old.keys() | new.keys()):
        before, after = old.get(keyword, []), new.get(keyword, [])
        lost, gained = missing_from(after, before), missing_from(before, after)
        if not (lost or gained):
            continue
        went = f"of {place} went from {_all(before)} to {_all(after)}."
        match keyword:
            case "description" | "title":
                rule = rules.TITLE_CHANGED if keyword == "title" else rules.DESCRIPTION_CHANGED
                words = word_diff(_text(lost), _text(gained))
                yield place.told(rule, f"The {keyword} of {place} changed: {words}")
            case "default":
                # No earlier call left out what was required, and null is how absence is spelt.
                harmless = (made_optional and not before) or [*before, *after] == [None]
                rule = rules.METADATA_CHANGED if harmless else rules.DEFAULT_CHANGED
                yield place.told(rule, f"The default {went}")
            case "format":
                _, asked = place.flow.sent_first(lost, gained)
                rule = rules.FORMAT_CHANGED if asked else rules.METADATA_CHANGED
                yield place.told(rule, f"The format {went}")
            case _:
                yield place.told(rules.ANNOTATION_CHANGED, f"{quoted(keyword)} {went}")


def _annotations(forms: Sequence[Form]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for part in {id(part): part for form in forms for part in form.parts}.values():
        for keyword in part.keys() - CONSTRAINTS:
            if keyword == "default" or part[keyword] not in (None, ""):
                found.setdefault(keyword, []).append(part[keyword])
    return found


def _text(values: Sequence[Any]) -> str:
    return " ".join(value if isinstance(value, str) else key(value) for value in values)


def _all(values: Sequence[Any]) -> str:
    return " and ".join(brief(value, 400) for value in distinct(values)) or "none"
