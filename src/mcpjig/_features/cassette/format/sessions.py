"""Splitting a cassette into its sessions, and joining them again.

A session is one run of `record`, or one test's part of a file that tests share. Each has its own
server info, capabilities and listings, so replacing a session never changes another.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from mcpjig._features.cassette.format.recording import FIRST_SESSION, Recording


def split(recording: Recording) -> dict[str, Recording]:
    """Each session as a recording of its own, in the order of the file."""
    if not recording.sessions:
        return {FIRST_SESSION: replace(recording)}
    sessions = {
        name: replace(head, ignore=recording.ignore, exchanges=[])
        for name, head in recording.sessions.items()
    }
    for recorded in recording.exchanges:
        sessions[recorded.session].exchanges.append(recorded)
    return sessions


def join(sessions: Mapping[str, Recording]) -> Recording:
    """One recording, with the last session's server info and every tool that any session calls."""
    *earlier, last = sessions.values()
    if list(sessions) == [FIRST_SESSION]:
        return last
    joined = replace(
        last,
        ignore=tuple(dict.fromkeys(rule for part in sessions.values() for rule in part.ignore)),
        exchanges=[recorded for part in sessions.values() for recorded in part.exchanges],
        sessions={name: replace(part, exchanges=[]) for name, part in sessions.items()},
    )
    for part in reversed(earlier):
        joined.listings = part.listings | joined.listings
        lacking = {recorded.tool for recorded in part.exchanges}
        lacking -= {tool.get("name") for tool in joined.tools}
        if tools := [tool for tool in part.tools if tool.get("name") in lacking]:
            joined.listings["tools"] = joined.tools + tools
    return joined


def for_test(recording: Recording, test: str | None) -> Recording:
    """A test that has a session of its own replays only that."""
    return split(recording)[test] if test and test in recording.sessions else recording


def is_numbered(name: str) -> bool:
    """A test's session has the test's name, and any other has a number."""
    return name.isdecimal()


def next_number(names: Iterable[str]) -> str:
    return str(max((int(name) for name in names if is_numbered(name)), default=0) + 1)
