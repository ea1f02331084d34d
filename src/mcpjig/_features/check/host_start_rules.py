"""Servers that a host cannot start, or connect to."""

import os
from collections.abc import Iterator

from mcpjig._core.protocol.quoting import excerpt, listed
from mcpjig._core.protocol.revisions import HANDSHAKE, STATELESS
from mcpjig._core.rules.hosts import BY_NAME, ORDINARY_START_SECONDS, hosts_where, labels
from mcpjig._core.rules.rule import STDIO, Problem
from mcpjig._features.check.revision_rules import Opening, Openings, opening_rule


@opening_rule(
    "compat/newest-revision-only",
    "warning",
    lambda opening, openings: opening.wanted == HANDSHAKE and openings.stateless,
    revisions=STATELESS,
    spec="basic/versioning#backward-compatibility-with-initialization-based-versions",
    fix="Also answer initialize, as the official SDKs do.",
)
def newest_revision_only(opening: Opening, openings: Openings) -> Iterator[Problem]:
    """The server speaks only the stateless era, which most hosts do not.

    They lose the whole server. Codex speaks it on stdio alone. It is a plain use of the protocol,
    so this is a note, unless `--portable-to` names such a host.
    """
    transport = opening.session.recorder.transport
    if openings.served == list(STATELESS) and not opening.was_answered:
        hosts = hosts_where(lambda host: not host.speaks_stateless(transport))
        message = f"The server speaks only {STATELESS[-1]}, so {labels(hosts)} cannot connect."
        yield Problem(message, got=str(opening.failure), hosts=hosts, on_request=True)


def _is_first_timed(opening: Opening, openings: Openings) -> bool:
    return opening is next((each for each in openings.made if each.start_seconds is not None), None)


def _quickest_start(openings: Openings) -> float | None:
    """The quickest start counts, since the first may have filled a cache."""
    times = (each.start_seconds for each in openings.made if each.start_seconds is not None)
    return min(times, default=None)


def _hosts_that_give_up(seconds: float, openings: Openings) -> tuple[str, ...]:
    hosts = hosts_where(lambda host: host.start_seconds and seconds > host.start_seconds)
    is_asked = not set(hosts).isdisjoint(openings.plan.selection.portable_to)
    return hosts if is_asked or seconds > ORDINARY_START_SECONDS else ()


def has_started_in_time(openings: Openings) -> bool:
    """Whether `compat/slow-start` has passed, however long later starts take."""
    seconds = _quickest_start(openings)
    return seconds is not None and not _hosts_that_give_up(seconds, openings)


@opening_rule(
    "compat/slow-start",
    "warning",
    _is_first_timed,
    transports=STDIO,
    spec="https://developers.openai.com/codex/mcp",
    fix="Answer first, and load or connect on the first call. Meanwhile, tell users of Codex to "
    "set required = true for the server.",
)
def slow_start(opening: Opening, openings: Openings) -> Iterator[Problem]:
    """The server answers so late that a host goes on without it.

    Codex waits one second before it asks the model, and opencode 30. Time that the server spent
    waiting for a CPU is not counted. This is a note from 2.5 seconds on, and a warning from the
    host's own limit if `--portable-to` names the host.
    """
    seconds = _quickest_start(openings) or 0
    if hosts := _hosts_that_give_up(seconds, openings):
        yield Problem(
            f"The server starts too slowly for {labels(hosts)} to wait for it.",
            expected=f"a first answer within {BY_NAME[hosts[0]].start_seconds:g} s",
            got=f"{seconds:.1f} s",
            hosts=hosts,
            on_request=True,
        )


@opening_rule(
    "compat/inherited-variable",
    "warning",
    lambda opening, openings: (
        openings.needed_variables is not None and opening.revision is openings.served[-1]
    ),
    transports=STDIO,
    spec="https://modelcontextprotocol.io/docs/tools/debugging#environment-variables",
    fix="Tell users to set it under env in the host's entry for the server, and give it to mcpjig "
    "likewise, with --env.",
)
def inherited_variable(opening: Opening, openings: Openings) -> Iterator[Problem]:
    """The server needs a variable of your shell, which a host would not pass on.

    Without it, the server does not start, or lists fewer tools. Codex and the SDK clients pass on
    only a few variables, such as PATH, and Gemini CLI none that looks like a secret.

    The server is started once without them, and no tool is called then. Variables that you gave
    for the server are kept. So are paths and the URLs of databases, lest the server open other
    data than the test's, unless `--portable-to` names such a host.
    """
    for needed in openings.needed_variables or ():
        values = {name: os.environ.get(name, "") for name in needed.names}
        which = listed(map(excerpt, values))
        yield Problem(
            f"The server needs {'one of ' if len(values) > 1 else ''}{which} from your shell, "
            "which hosts do not pass on.",
            got=needed.failure,
            hosts=_withholding(values),
        )


def _withholding(variables: dict[str, str]) -> tuple[str, ...]:
    return hosts_where(
        lambda host: host.withholds and all(host.withholds(*item) for item in variables.items())
    )
