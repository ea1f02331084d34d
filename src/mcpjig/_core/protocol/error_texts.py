"""Whether a text reports a failure, and whether it would help a model to recover from it."""

import re
from collections.abc import Sequence

from mcpjig._core.protocol import strict_json
from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.protocol.quoting import brief, listed

_MAX_ERROR_LENGTH = 2000
_OPENING_LENGTH = 200
_LONG_ENOUGH_TO_EXPLAIN = 120

# What SDKs put before the author's words, or in place of them.
_SDK_PREAMBLE = re.compile(r"MCP error -?\d+|Error (?:calling|executing) tool \S+")
_GENERIC_WORDS = re.compile(
    r"\b(?:an?|the|is|was|has|error|exception|failed|failure|occurred|internal|server|unknown"
    r"|unexpected|something|went|wrong|invalid|bad|input|request|arguments?|param(?:eter)?s?|tool"
    r"|call|execution|none|null|undefined|object|oops|sorry)\b",
    re.IGNORECASE,
)
STACK_FRAME = re.compile(
    r'Traceback \(most recent call last\)|File "[^"\n]+", line \d+, in '  # Python
    r"|^[ \t]+at [^\n]{1,300}:\d+(?::\d+)?\)?$"  # JavaScript, Java, Rust
    r"|^[ \t]+at [^\n]{1,300}:line \d+"  # .NET
    r"|goroutine \d+ \[running\]",
    re.MULTILINE,
)
_ERROR_OPENING = re.compile(
    r"\W{0,4}(?:"
    # "Standard error: 0.12" is a figure.
    r"(?:\w+ )?(?:api )?\w*(?:error|exception)(?: \(?\d+\)?)?\s*:(?!\s*[-+±]?\d*\.\d+(?![.\d]))"
    # The same word in other languages, unless a count follows.
    r"|(?:fehler|erreur|errore|erro|fout|błąd|ошибка|错误|錯誤|エラー|오류)"
    r" ?[:\uff1a](?!\s*[-+±]?\d)"
    r"|error (?:[-\u2013\u2014] |(?:while|when|in|during|\w+ing)\b)"
    r"|an? (?:\w+ )?error (?:has )?occurred|failed to\b|traceback \(most"
    # To find nothing is a search's ordinary result.
    r"|(?:unable to|could not|couldn't) (?!find|locate)"
    r"|(?:\w+ ){0,2}(?:request|call|connection|authentication|fetch|query) failed\b"
    r")",
    re.IGNORECASE,
)
# The members of a JSON object that says how a call went, and holds no data of its own.
_ENVELOPE = {"success", "ok", "status", "error", "errors", "message", "code", "detail", "details"}
_REMEDY = re.compile(
    r"\b(must|should|expect\w*|requir\w+|missing|needs?|one of|allowed|valid \w+|between"
    r"|at (least|most)|(less|greater|more|fewer|longer|shorter) than"
    r"|too (long|short|big|small|large|many|few)"
    r"|minimum|maximum|not (of type|an?)|type|provide|give|use|try|want)\b",
    re.IGNORECASE,
)


def reads_as_error(text: str) -> bool:
    if _ERROR_OPENING.match(text[:_OPENING_LENGTH]):
        return True
    if len(text) >= _MAX_ERROR_LENGTH or "{" not in text:
        return False
    value = strict_json.decode(text.encode(errors="replace")).value
    return isinstance(value, dict) and _is_error_object(value)


def _is_error_object(value: Object) -> bool:
    """Whether the call itself failed. A record of another failure, such as a job's, holds more."""
    is_envelope = all(key in _ENVELOPE for key, member in value.items() if member)
    if value.get("error"):
        return len(value) <= 3 or is_envelope or value.get("success") is False
    has_failed = value.get("success") is False or value.get("status") == "error"
    return has_failed and is_envelope and len(value) > 1


def names_argument(text: str, name: str) -> bool:
    """Whether `text` has the name in any of its spellings: `book_id`, `bookId`, "book id"."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name))
    spellings = r"[\s_-]?".join(map(re.escape, words)) or re.escape(name)
    return re.search(rf"(?<!\w)_*{spellings}s?(?![a-z0-9_])", text, re.IGNORECASE) is not None


def says_what_to_do(text: str) -> bool:
    """A guess from English wording. Long texts and non-ASCII texts are assumed to."""
    return bool(_REMEDY.search(text)) or len(text) > _LONG_ENOUGH_TO_EXPLAIN or not text.isascii()


def informative_words(text: str) -> list[str]:
    """The words of an error that say more than that something failed."""
    return re.findall(r"\w+", _GENERIC_WORDS.sub("", _SDK_PREAMBLE.sub("", text)))


def error_flaw(text: str, fields: Sequence[str]) -> str:
    """What is wrong with an error's text, as a predicate of "the tool". Empty if nothing is."""
    message = _SDK_PREAMBLE.sub("", text)
    if STACK_FRAME.search(text):
        return "gave a stack trace"
    if len(text) > _MAX_ERROR_LENGTH:
        return f"gave {len(text):,} characters, where {_MAX_ERROR_LENGTH:,} are plenty"
    # A bare name, as Python's KeyError gives, says nothing about what is wrong with it.
    if len(informative_words(text)) < 2 and not _is_terse_complaint(message, fields):
        return "did not say what went wrong"
    if unnamed := [field for field in fields if not names_argument(message, field)]:
        return f"did not name {listed(map(brief, unnamed))}"
    return ""


def _is_terse_complaint(text: str, fields: Sequence[str]) -> bool:
    """Such as "Invalid date", or a sentence in a script that has no spaces."""
    names_field = any(names_argument(text, field) for field in fields)
    return (names_field and len(re.findall(r"\w+", text)) > 1) or not text.isascii()
