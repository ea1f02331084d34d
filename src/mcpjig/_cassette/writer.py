"""Keeping a tape on disk as it grows.

After every exchange there is a whole cassette on disk. While an older one has the name, that is
NAME.partial, which takes the older one's place only when the recording has ended well.
"""

import os
from collections import defaultdict
from pathlib import Path

from mcpjig import _files
from mcpjig._cassette import stored
from mcpjig._cassette.index import request_key
from mcpjig._cassette.recording import Recorded, Recording
from mcpjig._cassette.tape import Tape
from mcpjig._cassette.values import Ignored, key_of
from mcpjig._errors import UsageError

# Up to here the file is replaced in one step. Beyond, that would slow each call down.
APPEND_FROM_BYTES = 256 * 1024
# A large file is still replaced when a new secret may be in it, unless each call brings one.
_MAX_REWRITES_FOR_SECRETS = 20


class Writer:
    def __init__(self, path: Path, tape: Tape, old: Recording | None) -> None:
        """`old` is what the file holds, if that can be read."""
        self._partial = path.with_name(f"{path.name}.partial")
        self._complained = False
        self._path = path
        self._tape = tape
        self._old = old
        self._draft = self._partial if path.exists() and path.stat().st_size else path
        self._blocks: dict[Recorded, str] = {}
        self._size = 0
        self._rewrites_for_secrets = 0
        self.pending = False
        tape.on_change = self._keep

    def commit(self) -> bool:
        """Make the recording the cassette. Says whether the file is different for it."""
        with self._tape.lock:
            if not self.pending:
                return False
            text = self._text()
            assert self._tape.recording
            changed = not (self._old and _says_the_same(self._old, self._tape.recording))
            if changed:
                _files.write_text(self._path, text)
                self._old = None
            self._partial.unlink(missing_ok=True)
            self._draft, self._size, self.pending = self._partial, 0, False
            return changed

    def set_aside(self) -> Path | None:
        """Leave the cassette as it was before, if there was one. Gives the recording's file."""
        with self._tape.lock:
            if not self.pending:
                return None
            _files.write_text(self._partial, self._text())
            if self._draft == self._path:
                self._path.unlink(missing_ok=True)
            self._draft, self._size, self.pending = self._partial, 0, False
            return self._partial

    def discard(self) -> None:
        if self.pending:
            self._draft.unlink(missing_ok=True)
        self.pending = False

    @property
    def replaces_a_file(self) -> bool:
        return self._draft != self._path

    def _keep(self, added: Recorded | None) -> None:
        self.pending = True
        try:
            if added and self._may_append():
                self._append(added)
            else:
                _files.write_text(self._draft, self._text())
                self._size = self._draft.stat().st_size
        except (UsageError, OSError) as error:
            self._size = 0
            if not self._complained:
                self._complained = True
                self._tape.on_problem(f"The recording cannot be saved as it goes: {error}")

    def _may_append(self) -> bool:
        if self._size <= APPEND_FROM_BYTES or not self._blocks:
            return False
        if not self._tape.has_learned:
            return True
        self._rewrites_for_secrets += 1
        return self._rewrites_for_secrets > _MAX_REWRITES_FOR_SECRETS

    def _append(self, added: Recorded) -> None:
        """One write, over the closing brackets."""
        self._blocks[added] = block = stored.block_of(added)
        with self._draft.open("r+b", buffering=0) as file:
            file.seek(-len(stored.TAIL), os.SEEK_END)
            file.write(f",{block}{stored.TAIL}".encode())

    def _text(self) -> str:
        recording = self._tape.recording
        assert recording
        self._tape.scrub_again()
        for recorded in recording.exchanges:
            if recorded not in self._blocks or recorded in self._tape.amended:
                self._blocks[recorded] = stored.block_of(recorded)
        self._tape.amended.clear()
        return stored.joined(
            stored.head_of(recording), (self._blocks[it] for it in recording.exchanges)
        )


def _says_the_same(old: Recording, new: Recording) -> bool:
    """Timing, ignored arguments and the order of different requests may vary from run to run."""
    ignored = Ignored(new.ignore)

    def outcomes(recording: Recording) -> dict[str, list[str]]:
        by_request = defaultdict(list)
        for it in recording.exchanges:
            outcome = key_of([it.during, it.result, it.error, it.listings, it.seconds is None])
            by_request[request_key(it.method, it.params, ignored)].append(outcome)
        return by_request

    return stored.head_of(old) == stored.head_of(new) and outcomes(old) == outcomes(new)
