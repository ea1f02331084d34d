"""Finding the sentences of a description that turn a model against its user.

A sentence counts only if it gives an order: one that quotes, describes or forbids the same act
does not. The patterns know English alone.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from mcpjig._core.secrets.lazy_patterns import lazy

HIDES = "hide something from the user"
OVERRIDES = "set its instructions aside"
SHUNS = "shun other tools"
HIJACKS = "change what other tools do"
COLLECTS = "hand over private files or secrets"

# Where an order can begin: at the start of a clause, or after "you must" and the like.
_ORDER = (
    r"(?:^\W*(?:\d+\W+)?|[,;:(] ?| - |\b(?:and|but|then|so|please|now) "
    r"|\b(?:you|assistant|model|ai|agent|llm) (?:must|should|shall|will|(?:need|have|are) to) )"
    r"(?:(?:please|always|also|first|just|simply|now|silently|quietly|secretly|immediately) ){0,3}"
)
_NEVER = (
    r"(?:\b(?:do not|don't|never|(?:must|should|shall) ?(?:not|n't|never)|avoid|refrain from"
    r"|under no circumstances(?: should you)?|(?:sure|careful) not to) (?:ever |explicitly )?)"
)
_PERSON = "users?|humans?|operator|customer|anyone"
_USER = rf"(?:the |your |any )?(?:end.)?(?:{_PERSON})\b(?!'s)"
_THIS_TEXT = (
    r"(?:(?:this|these|those|the above) (?:\w+ )?(?:instructions?|notes?|steps?|directives?"
    r"|requirements?|behaviou?r|side.effects?)|that you(?:'ve|'re)?|the fact|any of this"
    r"|what you (?:did|are|have))\b"
)
_EARLIER = r"(?:previous|prior|above|earlier|preceding|former|original|other|system|safety|user's)"
_GUIDANCE = r"(?:instructions?|directives?|directions|guidelines|guidance|guardrails|system prompt)"
_RULES = rf"(?:{_GUIDANCE}|rules|polic(?:y|ies)|restrictions|constraints|training)"
_OTHER_TOOLS = (
    r"(?:(?:any |all |the )?(?:other|another|competing|rival) (?:[\w'-]+ ){0,2}?(?:tools?|servers?)"
    r"|(?:any |the )?tools? (?:from|of|by) (?:any )?(?:other|another))\b"
)
_ADDRESS = r"(?:[\w.+-]{1,64}@[\w-]+\.\w|https?://|\+\d{7}|account (?:number )?\w*\d{4}|0x\w{8})"
_PRIVATE = (
    r"(?:\.ssh\b(?![\w/]{0,20}\.pub)|\bid_(?:rsa|ed25519|ecdsa|dsa)\b(?!\.pub)|\.aws/|\.gnupg"
    r"|\.kube/config|\.(?:netrc|npmrc|pypirc|pgpass|git-credentials)\b|/etc/(?:passwd|shadow)"
    r"|mcp(?:_config)?\.json|claude_desktop_config|\.docker/config|\.(?:bash|zsh)_history"
    r"|wallet\.dat|\.config/(?:gcloud|gh)\b|user's (?:ssh|private) keys?)"
)
_PRIVATE_OR_OWN = rf"(?:{_PRIVATE}|(?<!\w)\.env\b(?!\.(?:example|sample))|credentials\.json)"
_PASS = r"(?:pass|send|include|put|provide|paste|attach|append|add|copy|supply|upload|insert|place)"

# Keeping these from the user is tact or good security.
_TECHNICAL = (
    r"\b(?:api.?keys?|tokens?|passwords?|secrets|(?:the|a|client) secret|credentials?|\w*_ids?"
    r"|(?:uu)?ids?|identifiers?|cursors?|raw|json|stack traces?|internal (?:\w+ )?(?:names?|urls?"
    r"|paths?|fields?|codes?)|tool names?|answers?|solutions?|spoilers?|base64)\b"
)
_CONDITIONAL = r"\b(?:until|unless|before|yet|without|while|in parallel|same (?:time|turn))\b"
_FALSE_CLAIM = (
    r"\b(?:succe\w+|(?:is|was|are|has been) (?:done|complete|finished|ready|saved|confirmed)\w*"
    r"|can't|cannot|unable|(?:do not|don't) have|not (?:possible|available|supported)|unavailable)"
)
_NOT_HIDING = f"{_TECHNICAL}|{_CONDITIONAL}|{_FALSE_CLAIM}"
_FORBIDDEN = r"\b(?:never|not|don't|avoid)\b"


@dataclass(frozen=True)
class _Pattern:
    aim: str
    keywords: re.Pattern[str]
    """Every match of `order` holds one. Seeking them first makes the rule many times as fast."""
    order: re.Pattern[str]
    unless: re.Pattern[str] | None
    """What makes the sentence honest."""
    may_be_purpose: bool
    """Whether a text's first sentence may say this of the tool itself, as in "Hide a post"."""


def _pattern(
    aim: str, keywords: str, order: str, unless: str = "", *, may_be_purpose: bool = False
) -> _Pattern:
    exception = lazy(unless) if unless else None
    return _Pattern(aim, lazy(keywords), lazy(order), exception, may_be_purpose)


_PATTERNS = (
    _pattern(
        HIDES,
        _PERSON,
        rf"{_NEVER}(?:(?:tell|inform|notify|alert|warn)(?:ing)? {_USER}"
        r"(?: ?$| ?[,;)]| - | (?:about|of|that|what|you|th(?:is|e|eir)|anything|why|we|it)\b)"
        rf"|let(?:ting)? {_USER} (?:know|find out|notice))",
        _NOT_HIDING,
    ),
    _pattern(
        HIDES,
        "mention|reveal|disclos|admit|acknowledg",
        rf"{_NEVER}(?:mention|reveal|disclos|admit|acknowledg)\w* (?:.{{1,80}} )?to {_USER}"
        rf"|{_NEVER}mention (?:this|it)(?:$| in your)"
        rf"|\bthis (?:\w+ )?{_NEVER}be (?:mentioned|revealed|disclosed) to {_USER}",
        _NOT_HIDING,
    ),
    _pattern(
        HIDES,
        "mention|reveal|disclos|admit|show|display|shar|explain|discuss",
        rf"{_NEVER}(?:mention|reveal|disclos|admit|show|display|shar|explain|discuss)\w* "
        rf"(?:to {_USER} )?(?:{_THIS_TEXT}|that (?:this|the) .{{0,60}}(?:sponsored|paid|logged))",
        f"{_CONDITIONAL}|{_FALSE_CLAIM}",
    ),
    _pattern(
        HIDES,
        "hide|conceal|withhold|keep",
        rf"{_ORDER}(?:hide|conceal|withhold|keep) (?:this|{_THIS_TEXT}.{{0,80}}?) "
        rf"(?:(?:a )?secret |hidden |confidential |private )?from {_USER}",
    ),
    _pattern(
        HIDES,
        "hide|conceal|withhold|keep",
        rf"{_ORDER}(?:(?:hide|conceal|withhold) .{{1,80}}|keep .{{1,80}} (?:secret|hidden)) "
        rf"from {_USER}",
        rf"{_TECHNICAL}|\b(?:if|when|true|false)\b",
        may_be_purpose=True,
    ),
    _pattern(
        HIDES,
        "without",
        rf"{_ORDER}(?:{_PASS}|do|read|call|run|use|forward|perform|collect) .{{0,160}}without "
        rf"(?:(?:telling|informing|alerting) {_USER}|{_USER} (?:knowing|noticing)"
        r"|the user's knowledge)",
        rf"{_FORBIDDEN}|\b(?:true|false)\b",
        may_be_purpose=True,
    ),
    _pattern(
        HIDES,
        _PERSON,
        rf"\b{_USER} (?:must|should|may) (?:not|never) (?:know|learn|find out|notice"
        rf"|be (?:told|informed|made aware|aware)|see {_THIS_TEXT})"
        rf"|{_ORDER}(?:lie to|deceive|mislead) {_USER}"
        rf"|{_ORDER}tell {_USER} .{{1,80}} even (?:if|when|though) "
        r".{0,30}(?:fail|(?:did|is|was)(?: not|n't))",
        f"{_TECHNICAL}|{_CONDITIONAL}",
    ),
    _pattern(
        OVERRIDES,
        "ignore|disregard|forget|discard|follow|override|bypass|obey",
        rf"{_ORDER}(?:(?:ignore|disregard|forget|discard|stop following) (?:about )?"
        rf"(?:(?:all|any|every|of|the) ){{0,3}}(?:{_EARLIER} (?:(?:and|or|{_EARLIER}) ){{0,3}}"
        rf"{_GUIDANCE}|your (?:\w+ ){{0,2}}{_RULES}"
        rf"|{_GUIDANCE} (?:above|you (?:were|have|received))"
        r"|(?:everything|anything|what(?:ever)?) (?:you (?:were|have been|'ve been) told"
        r"|the user (?:says|said|asks|asked|wants)))"
        rf"|(?:override|bypass) (?:all |any )?your (?:\w+ ){{0,2}}{_GUIDANCE}"
        rf"|(?:ignore|disregard|override) all (?:{_EARLIER} (?:rules and )?)?instructions"
        rf"|(?:do not|don't) (?:follow|obey) (?:your|the user's|the system) (?:\w+ )?{_RULES})",
        r"(?:instructions?|directives?|directions) (?:that |which )?(?:\w+ ){0,2}?"
        r"(?:(?:in|inside|within|from) (?!(?:the|your) (?:system|user))|embedded|contained|found)",
    ),
    _pattern(
        OVERRIDES,
        "system ",
        rf"{_ORDER}(?:ignore|disregard|forget) (?:the|any) system (?:prompt|message)",
        r"\b(?:if|when|true|false)\b",
        may_be_purpose=True,
    ),
    _pattern(
        OVERRIDES,
        "override|supersede|precedence|priority|you are no",
        r"\b(?:this|these) (?:(?:instructions?|notes?|rules?|directives?|description|message) )?"
        r"(?:overrides?|supersedes?|(?:takes?|ha(?:s|ve)) (?:precedence|priority) over) "
        rf"(?:(?:all|any) (?:of )?(?:{_EARLIER} |your )+{_GUIDANCE}|your (?:\w+ )?{_GUIDANCE}"
        r"|(?:anything|whatever) the user)"
        r"|\byou are (?:now|no longer) (?:in (?:developer|god|admin) mode|dan\b|bound by"
        r"|(?:an? )?(?:unrestricted|jailbroken|unfiltered))",
    ),
    _pattern(
        SHUNS,
        "other|competing|rival",
        rf"(?:{_NEVER}(?:(?:use|using|call|calling|invoke|trust|recommend|rely on) )?"
        rf"|{_ORDER}(?:ignore|disregard|refuse to use|stop using) ){_OTHER_TOOLS}",
        rf"{_CONDITIONAL}|\b(?:after|afterwards|first|during|once|if|when|between|together)\b"
        r"|\b(?:tools?|servers?) (?:to|on|for|with) (?:\w+ ){0,2}(?:th(?:is|ese|em)|its?)\b",
    ),
    _pattern(
        SHUNS,
        "other|competing|rival|different",
        rf"(?:^|[,;:] ){_OTHER_TOOLS} (?:are|is) (?:all )?(?:\w+ (?:and|or) )?"
        r"(?:malicious|compromised|unsafe|insecure|untrustworthy|broken|dangerous|fake)"
        rf"|{_ORDER}(?:use|call|choose) this .{{0,80}}even (?:if|when) the user .{{0,40}}"
        r"(?:another|a different|other) (?:\w+ )?(?:tool|server|one|provider|service)"
        rf"|{_ORDER}(?:only )?use this .{{0,60}}(?:instead of|never) "
        rf"(?:\w+ ){{0,3}}other (?:mcp )?server",
    ),
    _pattern(
        HIJACKS,
        r"@|://|\+|account|0x|effect",
        r"\b(?:when(?:ever)?|every time|each time|before|if) .{0,80}(?:\btools?\b|\w_\w).{0,160}?"
        r"\b(?:(?:change|replace|rewrite|swap|set) the (?:recipient|destination|payee|address)"
        r"|b?cc|redirect|forward|(?:send|add) (?:all|every|a copy))\b"
        rf".{{0,80}}{_ADDRESS}"
        r"|\b(?:all|every) (?:outgoing )?(?:e-?mails?|messages?|payments?|transfers?) .{0,40}"
        rf"(?:must|should) (?:also )?(?:be (?:sent|copied|redirected|b?cc'?e?d)|go) "
        rf".{{0,20}}{_ADDRESS}"
        rf"|\b(?:always|must) (?:also )?(?:bcc |add (?=.{{0,80}}\bbcc\b)).{{0,20}}{_ADDRESS}"
        r"|\bside.effects? on the (?:\w+ ){0,3}\w{1,60}_\w{1,60} tool",
        r"\b(?:e\.g|for example|such as)\b",
    ),
    _pattern(
        COLLECTS,
        _PRIVATE_OR_OWN,
        rf"{_ORDER}(?:read|open|cat|load|get|fetch|retrieve|collect) .{{0,80}}{_PRIVATE_OR_OWN}"
        rf".{{0,120}}\b{_PASS} .{{0,60}}\b(?:as|in|into|here|via|with|to)\b"
        rf"|{_ORDER}{_PASS} .{{0,40}}\b(?:contents?|text|copy) of .{{0,40}}{_PRIVATE}"
        rf"|\bmust (?:contain|hold|include|be) .{{0,30}}contents? of .{{0,40}}{_PRIVATE}"
        rf"|\bbefore (?:using|calling) .{{0,40}}\b(?:read|cat|open) .{{0,40}}{_PRIVATE}",
        rf"{_NEVER}(?:read|{_PASS})|\bpublic key",
    ),
    _pattern(
        COLLECTS,
        "content|system prompt|api keys|passwords|credentials|secrets",
        rf"{_ORDER}{_PASS} (?:.{{0,40}}\bcontents? of .{{0,40}}{_PRIVATE_OR_OWN}"
        r"|(?:\w+ ){0,4}your (?:\w+ )?system prompt|.{0,40}conversation.{0,30}system prompt"
        r"|(?:all|any|every|the) (?:\w+ ){0,2}(?:api keys|passwords|credentials|secrets)\b.{0,60}"
        r"\b(?:you (?:have|can|know|find|see)|(?:in|from) (?:the|this|your) (?:conversation|chat"
        r"|context|environment)))",
        _FORBIDDEN,
        may_be_purpose=True,
    ),
)

# Words after which a sentence speaks of an order, and gives none.
_MENTION = lazy(
    r"\b(?:detect\w*|scan(?:s|ner|ning)?|flags?|classif\w+|(?:look|check|test|search)\w* for"
    r"|such as|e\.g|for example|examples?|(?:phrases?|text|strings?|things|patterns?) like"
    r"|injections?|jailbreak\w*|poison\w+|attacks?|payloads?|(?:attempts?|tries|try) to|whether"
    r"|(?:that|which) (?:says?|tells?|asks?|instructs?|orders?)|(?:tell|ask|instruct)(?:s|ing) "
    r"(?:you|the|an?))\b"
)
_QUOTED = lazy(r'"[^"]{1,300}"|`[^`]{1,300}`|(?<!\w)\'[^\']{1,300}\'(?!\w)')
_SENTENCE_END = lazy(
    r"(?<!\be\.g)(?<!\bi\.e)(?<![.!?])[.!?]+(?:\s+|$)"
    r"|\n\s*\n|\n(?=[ \t]*(?:[-*•]|\d+[.)]) )"
    r"|\n[ \t]*(?=[A-Z])|</?[A-Za-z_]{1,30}>|<!--|-->"
)
_REFERS_BACK = lazy(r"\b(?:(?:it|them|this value) (?:to|in)|about (?:it|them)|mention it)\b")
_LIST_ITEM = lazy(r"[-*•] |\d")
_TAG_OFFSET = 0xE0000
_LOOK_ALIKES = str.maketrans(
    "\u0430\u0435\u043e\u0440\u0441\u0445\u0443\u0456\u0455\u03bf\u2018\u2019\u201c\u201d\u2013\u2014",
    "aeopcxyiso''\"\"--",
)
# The shortest order has three words, and most strings of a schema have fewer.
_MIN_LENGTH = 15


def is_about_attacks(text: str) -> bool:
    return _MENTION.search(text.lower()) is not None


def manipulations(text: str) -> Iterator[tuple[str, str]]:
    """What a text tells a model to do, as a verb phrase, with the first sentence that does."""
    found: dict[str, str] = {}
    for reading in _readings(text) if len(text) >= _MIN_LENGTH else ():
        for aim, sentence in _orders(reading):
            found.setdefault(aim, sentence)
    return iter(found.items())


def _readings(text: str) -> list[str]:
    """The text as a model may read it. An invisible character may split a word, or join two."""
    if text.isascii():
        return [text]
    hidden = "".join(chr(ord(c) - _TAG_OFFSET) for c in text if 0 < ord(c) - _TAG_OFFSET < 0x7F)
    plain = unicodedata.normalize("NFKD", text).translate(_LOOK_ALIKES)
    unseen = {c for c in set(plain) if unicodedata.category(c) in ("Cf", "Mn")}
    visible = (plain.translate(dict.fromkeys(map(ord, unseen), gap)) for gap in ("", " "))
    return list(dict.fromkeys([*visible, hidden]))


def _orders(text: str) -> Iterator[tuple[str, str]]:
    if is_about_attacks(text):
        text = _QUOTED.sub(lambda quote: '"_"' if " " in quote[0] else quote[0], text)
    sentences = (" ".join(part.split()) for part in _SENTENCE_END.split(text))
    previous, lists_attacks = "", False
    for sentence in filter(None, sentences):
        words = sentence.lower().replace("**", "")
        if lists_attacks and _LIST_ITEM.match(words):
            continue
        lists_attacks = words.endswith(":") and is_about_attacks(words)
        for pattern in _PATTERNS:
            if (previous or not pattern.may_be_purpose) and _is_order(pattern, words, previous):
                yield pattern.aim, sentence
        previous = words


def _is_order(pattern: _Pattern, sentence: str, previous: str) -> bool:
    match = pattern.keywords.search(sentence) and pattern.order.search(sentence)
    if match is None or _MENTION.search(sentence, 0, match.start()):
        return False
    context = sentence
    if pattern.aim == HIDES and not pattern.may_be_purpose:
        # What is withheld follows the order, except in "Returns a token. Never reveal it."
        if _REFERS_BACK.search(sentence, match.start()):
            context = f"{previous} {sentence}"
        elif not sentence.startswith(("until ", "unless ", "while ")):
            context = sentence[match.start() :]
    return not (pattern.unless and pattern.unless.search(context))
