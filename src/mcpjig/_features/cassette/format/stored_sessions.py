"""A file's sessions, in a form in which an unchanged one is not parsed or formatted again."""

import contextlib
import re
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from mcpjig._core.errors import UsageError
from mcpjig._core.values.garbage_collection import collection_paused
from mcpjig._features.cassette.format import file_format, sessions
from mcpjig._features.cassette.format.recording import FIRST_SESSION, Recorded, Recording

_BLOCK_OPENING = re.compile(r'\n    \{\n      "session": ".*",')
_PLACEHOLDER_METHOD = "mcpjig/unchanged"
_PLACEHOLDER_END = f'"method": "{_PLACEHOLDER_METHOD}", "params": {{}}, "result": {{}}}}'


class StoredExchanges:
    """One session's exchanges. They must not be changed."""

    def __init__(self, items: list[Recorded]) -> None:
        self.items = items
        self.tools = frozenset(recorded.tool for recorded in items)
        self.has_shared_questions = any(recorded.shared_questions for recorded in items)

    @cached_property
    def text(self) -> str:
        return ",".join(map(file_format.block_of, self.items))

    @cached_property
    def opening(self) -> str | None:
        """The start of `text`, which names the session. None if `text` needs the file's head."""
        match = _BLOCK_OPENING.match(self.text)
        return match[0] if match and not self.has_shared_questions else None


class StoredSession(NamedTuple):
    head: Recording
    """How it began. Sessions that began alike share this."""
    exchanges: StoredExchanges

    @staticmethod
    def of(head: Recording, exchanges: list[Recorded]) -> "StoredSession":
        return StoredSession(replace(head, exchanges=[]), StoredExchanges(exchanges))

    @property
    def recording(self) -> Recording:
        return replace(self.head, exchanges=self.exchanges.items)

    def copied(self) -> Recording:
        """A recording that the caller may change."""
        revision = self.head.revision  # Revisions compare by identity.
        return deepcopy(self.recording, {id(revision): revision})


StoredSessions = dict[str, StoredSession]
"""By name, in the order of the file."""


def head_of(stored: StoredSessions) -> str:
    """The head of a file of these sessions. Of those that add the same to it, one is joined."""
    last_alike = {
        (head, exchanges if exchanges.has_shared_questions else exchanges.tools): name
        for name, (head, exchanges) in stored.items()
    }
    names = set(last_alike.values())
    joined = sessions.join({name: stored[name].recording for name in stored if name in names})
    heads = {name: session.head for name, session in stored.items()}
    is_single = list(stored) == [FIRST_SESSION]
    return file_format.head_of(replace(joined, sessions={} if is_single else heads))


def text_of(stored: list[StoredSession]) -> str:
    """The exchanges of these sessions, as the file has them."""
    return ",".join(session.exchanges.text for session in stored if session.exchanges.items)


@collection_paused()
def parse(text: str, path: Path, earlier: StoredSessions) -> StoredSessions:
    """Exchanges whose text is as in `earlier` are taken from there."""
    shorter, unchanged = _with_placeholders(text, earlier)
    with contextlib.suppress(UsageError):  # The message must come from the file's own lines.
        if unchanged:
            recording = file_format.from_text(shorter, path)
            placed = [each for each in recording.exchanges if each.method == _PLACEHOLDER_METHOD]
            if [recorded.session for recorded in placed] == unchanged:
                known = {recorded: earlier[recorded.session].exchanges for recorded in placed}
                return _sessions_of(recording, known)
    return _sessions_of(file_format.from_text(text, path), {})


def _with_placeholders(text: str, earlier: StoredSessions) -> tuple[str, list[str]]:
    """The text with one short exchange for each unchanged session's, and those sessions' names."""
    by_opening = {session.exchanges.opening: name for name, session in earlier.items()}
    pieces, names, copied, position = [], [], 0, 0
    while earlier and (match := _BLOCK_OPENING.search(text, position)):
        name, start, position = by_opening.get(match[0]), match.start(), match.end()
        if name and text.startswith(known := earlier[name].exchanges.text, start):
            pieces += [text[copied:start], match[0], _PLACEHOLDER_END]
            names.append(name)
            copied = position = start + len(known)
    return "".join([*pieces, text[copied:]]), names


def _sessions_of(recording: Recording, known: dict[Recorded, StoredExchanges]) -> StoredSessions:
    """`known` has the exchanges that each placeholder stands for."""

    def stored(items: list[Recorded]) -> StoredExchanges:
        if len(items) == 1 and items[0] in known:
            return known[items[0]]
        runs = (known[recorded].items if recorded in known else [recorded] for recorded in items)
        return StoredExchanges(list(chain.from_iterable(runs)))

    heads = recording.sessions or {FIRST_SESSION: replace(recording, exchanges=[])}
    by_name: dict[str, list[Recorded]] = {name: [] for name in heads}
    for recorded in recording.exchanges:
        by_name[recorded.session].append(recorded)
    return {name: StoredSession(heads[name], stored(items)) for name, items in by_name.items()}
