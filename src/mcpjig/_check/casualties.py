"""Saying how a server failed under a probe."""

from mcpjig._check.prober import NoResponse, Prober
from mcpjig._client.opening import NotServed
from mcpjig._errors import Error, RequestTimeout
from mcpjig._report.model import Level
from mcpjig._rules.rule import Problem

_EXPECTED = "an answer, and a server that goes on serving"


def casualty(prober: Prober, failure: Error, *, answered: bool) -> Problem:
    """`answered` is whether the probe got all its answers, so that the failure showed later."""
    headline, details = _parts(failure)
    level: Level | None = None
    if isinstance(failure, NoResponse):
        message, details = f"The server gave no JSON-RPC response to {prober.doing}.", headline
        level = "warning" if prober.expects_error and failure.is_refusal else None
    elif isinstance(failure, NotServed):
        message, details = f"The server refused {prober.doing}.", headline
    elif isinstance(failure, RequestTimeout):
        verb = "stopped answering after" if answered else "did not answer"
        message = f"The server {verb} {prober.doing}."
        details = f"nothing in {prober.session.timeout:.3g} s (see --timeout)\n{details}"
    elif headline.startswith("The server ") and ". " not in headline:
        message = f"{headline.removesuffix('.')} after {prober.doing}."
    else:
        message, details = f"The connection failed after {prober.doing}.", f"{headline}\n{details}"
    return Problem(
        message,
        expected=_EXPECTED,
        got=details.strip(),
        witness=prober.witness,
        at=prober.sent or None,
        level=level,
        sdk=prober.sdk,
    )


def unattributed(death: Error, last: str) -> Problem:
    """For a death that none of the latest probes brings about again."""
    headline, details = _parts(death)
    return Problem(
        "The server stopped serving, though no one request makes it do so every time.",
        expected=_EXPECTED,
        got=f"{headline} That was after {last}.\n{details}".strip(),
    )


def _parts(failure: Error) -> tuple[str, str]:
    headline, *details = str(failure).splitlines()
    return headline, "\n".join(line for line in details if "while waiting for" not in line)
