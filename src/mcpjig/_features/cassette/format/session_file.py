"""Saving one session in a cassette's file, beside whatever else is there by then.

Other recorders may write the same file. A session knows its own exchanges by their text, and
removes no others but those that it was told to replace.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from mcpjig._core import files
from mcpjig._core.errors import UsageError
from mcpjig._core.growing_file import GrowingFile, locked
from mcpjig._features.cassette.format import file_format, sessions, stored_sessions
from mcpjig._features.cassette.format.recording import Recorded, Recording
from mcpjig._features.cassette.format.shared_file import read_sessions
from mcpjig._features.cassette.format.stored_sessions import StoredSession, StoredSessions

_TAIL = file_format.TAIL.encode()
# In the file as we write it, only the list of exchanges and its items are indented like these.
_END_OF_HEAD = b'\n  "exchanges": ['
_START_OF_BLOCK = b"\n    {"


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def load_whole(path: Path) -> Recording:
    """Load under the lock, since another recorder may reuse the open file as its spare copy."""
    with locked(path):
        return file_format.load(path)


class SessionFile:
    def __init__(self, path: Path, name: str | None, *, may_be_damaged: bool = False) -> None:
        """Without a name, the session takes the next free number."""
        self.path = path
        self._name = name or ""
        self._is_numbered = name is None
        self._is_of_test = name is not None and not sessions.is_numbered(name)
        self._over_damage = may_be_damaged
        self._file = GrowingFile(path, max_bytes=files.MAX_FILE_BYTES)
        self._blocks: dict[Recorded, bytes] = {}
        self._is_in_file = False
        self._saved: list[bytes] = []
        """This session's exchanges, as the file has them."""
        self._replaced: list[bytes] = []
        self._replaced_names: set[str] = set()
        self._searched_names: set[str] = set()
        """The sessions under which the file may have saved or replaced exchanges."""
        self._others: StoredSessions | None = None
        """What else the file holds, unless it has changed since that was read."""
        self._parts_before = 0
        """How many of the file's parts come before this session's."""
        self._parts_after: list[bytes] = []
        self._stale_from: int | None = None
        """The first exchange that the file may lack. None if it needs a new head too."""

    @property
    def saved_count(self) -> int:
        return len(self._saved)

    def replace(self, exchanges: list[Recorded], names: Iterable[str] = ()) -> None:
        """The next save removes these exchanges, and these sessions if that leaves them empty."""
        self._replaced += map(_block, exchanges)
        self._replaced_names.update(names)
        self._searched_names.update(recorded.session for recorded in exchanges)
        self._others = self._stale_from = None

    def note_change(self, start: int | None, amended: Iterable[Recorded] = ()) -> None:
        """The exchanges from `start` on have changed, or with None the head too."""
        for recorded in amended:
            self._blocks.pop(recorded, None)
        if self._stale_from is not None:
            self._stale_from = None if start is None else min(start, self._stale_from)

    def save(self, session: Recording) -> None:
        with self._file.locked():
            start, is_current = self._stale_from, self._file.is_current
            if not is_current:
                self._others = None
            if start is None or not self._saved:
                self._merge(session)
            elif not is_current:
                self._splice_in(session)
            elif start < len(session.exchanges):
                blocks = self._render(session.exchanges[start:])
                parts = _parts(blocks, is_first=self._parts_before + start == 1)
                self._file.save(self._parts_before + start, parts + self._parts_after)
                if start < len(self._saved):  # They may have held a secret that is masked now.
                    self._file.trim_spare()
                self._saved[start:] = blocks
            self._stale_from = len(session.exchanges)

    def withdraw(self) -> None:
        """Take this session out again. A file that holds nothing else is removed."""
        if not (self._is_in_file and self.path.exists()):
            return
        with self._file.locked():
            others = _without_unused(self._read_others({self._name}))
            if others:
                text = stored_sessions.head_of(others) + stored_sessions.text_of([*others.values()])
                self._file.save(0, [_encoded(text), _TAIL])
            else:
                self._file.remove()
            self._saved, self._others, self._stale_from = [], None, None
            self._is_in_file = False
            if self._is_numbered:
                self._name = ""

    def close(self) -> None:
        if self.path.parent.exists():
            with self._file.locked():
                self._file.close()
        if self._is_of_test:  # A test's objects may outlive it, and must not keep the whole file.
            self._file = GrowingFile(self.path, max_bytes=files.MAX_FILE_BYTES)
            self._others, self._stale_from, self._parts_after = None, None, []

    def _splice_in(self, session: Recording) -> None:
        """Another recorder has written. Its exchanges are kept as text, which is quick."""
        data = self.path.read_bytes() if self.path.exists() else b""
        head, _, body = data.partition(_END_OF_HEAD)
        _, *rests = (b"," + body.removesuffix(_TAIL)).split(b"," + _START_OF_BLOCK)
        blocks = [_START_OF_BLOCK + rest for rest in rests]
        start = blocks.index(self._saved[0]) if self._saved[0] in blocks else 0
        end = start + len(self._saved)
        if data.endswith(_TAIL) and blocks[start:end] == self._saved:
            self._write(head + _END_OF_HEAD, blocks[:start], session, blocks[end:])
        else:
            self._merge(session)

    def _merge(self, session: Recording) -> None:
        others = self._read_others() if self._others is None else self._others
        if self._is_numbered:
            self._choose_number(others)
        existing = others[self._name].exchanges.items if self._name in others else []
        own = {self._name: StoredSession.of(session, session.exchanges + existing)}
        parts = _without_unused(others | own) or own
        stored = list(parts.values())
        index = list(parts).index(self._name) if self._name in parts else len(stored)
        before = _as_block(stored[:index])
        after = [*map(_block, existing), *_as_block(stored[index + 1 :])]
        self._write(_encoded(stored_sessions.head_of(parts)), before, session, after)
        self._others, self._replaced, self._replaced_names = others, [], set()

    def _write(
        self, head: bytes, before: list[bytes], session: Recording, after: list[bytes]
    ) -> None:
        own = self._render(session.exchanges)
        parts = [head, *_parts(before + own + after, is_first=True), _TAIL]
        self._file.save(0, parts)
        self._searched_names.add(self._name)
        self._saved, self._parts_before, self._is_in_file = own, 1 + len(before), True
        self._parts_after = parts[self._parts_before + len(own) :]

    def _choose_number(self, others: StoredSessions) -> None:
        used = _without_unused(others)
        if not self._name or self._name in used:
            self._name = sessions.next_number(used)
            self._blocks.clear()

    def _read_others(self, names: Iterable[str] = ()) -> StoredSessions:
        try:
            parts = dict(self._read_sessions()) if has_content(self.path) else {}
        except UsageError:
            if not self._over_damage:
                raise
            return {}
        ours = Counter([*self._saved, *self._replaced])
        for name in self._searched_names.intersection(parts) if ours else ():
            kept = []
            for recorded in parts[name].exchanges.items:
                ours[block := _block(recorded)] -= 1
                if ours[block] < 0:
                    kept.append(recorded)
            parts[name] = StoredSession.of(parts[name].head, kept)
        gone = {*self._replaced_names, *names}
        return {
            name: part for name, part in parts.items() if part.exchanges.items or name not in gone
        }

    def _read_sessions(self) -> StoredSessions:
        """Only a file that tests share is worth keeping in memory."""
        if self._is_of_test:
            return read_sessions(self.path)
        return stored_sessions.parse(files.read_text(self.path), self.path, {})

    def _render(self, exchanges: list[Recorded]) -> list[bytes]:
        for recorded in exchanges:
            if recorded not in self._blocks:
                self._blocks[recorded] = _block(replace(recorded, session=self._name))
        return [self._blocks[recorded] for recorded in exchanges]


def _without_unused(parts: StoredSessions) -> StoredSessions:
    """A test that only lists the tools needs its session. A run of `record` does not."""
    return {
        name: part
        for name, part in parts.items()
        if part.exchanges.items or not sessions.is_numbered(name)
    }


def _parts(blocks: list[bytes], *, is_first: bool) -> list[bytes]:
    parts = [b"," + block for block in blocks]
    return blocks[:1] + parts[1:] if is_first else parts


def _as_block(stored: list[StoredSession]) -> list[bytes]:
    """The exchanges of other sessions as one block, or as none if there are none."""
    return [_encoded(text)] if (text := stored_sessions.text_of(stored)) else []


def _block(recorded: Recorded) -> bytes:
    return _encoded(file_format.block_of(recorded))


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
