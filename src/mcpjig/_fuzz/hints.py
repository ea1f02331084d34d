"""Values that a description or an error offers, which a model would read and try."""

import re

_MOST = 30
_QUOTED = re.compile(r"""(?<!\w)(['"`])([^'"`\n]{1,60})\1(?!\w)""")
_OFFER = re.compile(
    r"(?:\be\.g\.|\b(?:for example|examples?|such as|like|one of|either|did you mean|try|use"
    r"|(?:available|supported|allowed|valid|known|options|choices)[\w ]{0,20}(?::|\bare\b))\b|:|\()"
    r"[:,]? *([^\n();:]{1,400}?)(?=\. |\.?$|[\n();?])",
    re.IGNORECASE | re.MULTILINE,
)
_LEAD = re.compile(r"^(?:e\.g\.|for example|such as|like|one of|either)[,:]? ", re.IGNORECASE)


def offered_in(text: str) -> list[str]:
    text = text[:2000]
    found = [match[2] for match in _QUOTED.finditer(text)]
    for offer in _OFFER.findall(text):
        parts = re.split(r",? (?:or|and) |[,|] ?", _LEAD.sub("", offer))
        found += [
            word for part in parts if (word := part.strip(" '\"`[]{}")) and word.count(" ") < 3
        ]
    return list(dict.fromkeys(found))[:_MOST]
