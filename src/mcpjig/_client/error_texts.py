"""Whether a tool's error gives a model something to act on."""

import re
from collections.abc import Sequence

from mcpjig._protocol.quoting import brief, listed

LONGEST = 2000

# What SDKs put before the author's words, or in place of them.
_SDK_PREAMBLE = re.compile(r"MCP error -?\d+|Error (?:calling|executing) tool \S+")
_EMPTY_WORDS = re.compile(
    r"\b(?:an?|the|is|was|has|error|exception|failed|failure|occurred|internal|server|unknown"
    r"|unexpected|something|went|wrong|invalid|bad|input|request|arguments?|param(?:eter)?s?|tool"
    r"|call|execution|none|null|undefined|object|oops|sorry)\b",
    re.IGNORECASE,
)


def error_flaw(text: str, fields: Sequence[str]) -> str:
    """What is wrong with an error's text, as a predicate of "the tool". Empty if nothing is."""
    from mcpjig._rules.traffic_rules.tool_results import _STACK_FRAME

    said = _SDK_PREAMBLE.sub("", text)
    if _STACK_FRAME.search(text):
        return "gave a stack trace"
    if len(text) > LONGEST:
        return f"gave {len(text):,} characters, where {LONGEST:,} are plenty"
    # A bare name, as Python's KeyError gives, says nothing about what is wrong with it.
    if len(re.findall(r"\w+", _EMPTY_WORDS.sub("", said))) < 2 and not _complains(said, fields):
        return "did not say what went wrong"
    if unnamed := [field for field in fields if not _names(said, field)]:
        return f"did not name {listed(map(brief, unnamed))}"
    return ""


def _complains(text: str, fields: Sequence[str]) -> bool:
    """Such as "Invalid date", or a sentence in a script that has no spaces."""
    terse = len(re.findall(r"\w+", text)) > 1 and any(_names(text, field) for field in fields)
    return terse or not text.isascii()


def _names(text: str, field: str) -> bool:
    whole_word = rf"(?<![A-Za-z0-9_]){re.escape(field)}(?![A-Za-z0-9_])"
    return re.search(whole_word, text, re.IGNORECASE) is not None
