"""Telling apart the reasons why something that a server sent is no message."""

import re
from typing import Literal

from mcpjig._rules.sites import Said
from mcpjig._rules.traffic import Traffic

Cause = Literal["text", "blank", "broken", "bare", "length-prefix", "multi-line"]

_LENGTH_PREFIX = re.compile(rb"content-length:\s*\d+\s*$", re.IGNORECASE)
_MESSAGE_START = re.compile(rb"""\s*[{\[].*["']jsonrpc["']\s*:""", re.DOTALL)
_JSONRPC_MEMBER_ALONE = re.compile(rb'\s*"jsonrpc"\s*:')


def noise_with_causes(traffic: Traffic) -> list[tuple[Said, Cause]]:
    """Where the framing is wrong, every line is a symptom, so only the first is given."""
    if traffic.transport == "stdio":
        for said in traffic.noise:
            if _LENGTH_PREFIX.match(said.event.raw):
                return [(said, "length-prefix")]
            if _JSONRPC_MEMBER_ALONE.match(said.event.raw):
                return [(said, "multi-line")]
    unanswered = [exchange for exchange in traffic.exchanges if exchange.response is None]
    first_unanswered = unanswered[0].request.number if unanswered else traffic.recorder.count
    return [
        (said, _cause(said, traffic, may_be_reply=said.number > first_unanswered))
        for said in traffic.noise
        # The refusal of an invalid HTTP request may take any form.
        if not (said.during and said.during.provoking)
    ]


def _cause(said: Said, traffic: Traffic, *, may_be_reply: bool) -> Cause:
    raw = said.event.raw
    unreadable = said.value is None and bool(said.event.decoded.flaws)
    if traffic.transport != "stdio":
        return "broken" if unreadable else "bare"
    if not raw.strip():
        return "blank"
    if unreadable and _MESSAGE_START.match(raw[:100] + raw[-100:]):
        return "broken"
    return "bare" if may_be_reply and isinstance(said.value, dict) else "text"
