"""Reading a cassette that many tests share, each of which needs only its own session."""

import contextlib
import time
from functools import lru_cache
from pathlib import Path

from mcpjig._core import files
from mcpjig._core.growing_file import locked
from mcpjig._features.cassette.format import file_format, stored_sessions
from mcpjig._features.cassette.format.recording import Recording
from mcpjig._features.cassette.format.stored_sessions import StoredSessions

# Two changes within one step of a file system's clock leave the same time. FAT's is the longest.
_CLOCK_STEP_NS = 2 * 10**9


def load_for_test(path: Path, test: str | None) -> Recording:
    """The test's own session, or the whole file if it has none. The caller may change it."""
    if test and (own := read_sessions(path).get(test)):
        return own.copied()
    return file_format.load(path)


def load_sessions(path: Path) -> StoredSessions:
    """Read under the lock, since another recorder may reuse the open file as its spare copy."""
    with locked(path):
        return read_sessions(path)


def read_sessions(path: Path) -> StoredSessions:
    """The file's present sessions. They are kept for the next test, and must not be changed."""
    return _reader_of(path).read()


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._latest: tuple[object, bytes | None, StoredSessions] = None, None, {}
        """The version, the content and the sessions that were last read."""

    def read(self) -> StoredSessions:
        known_version, known_data, stored = self._latest
        if (version := _version_of(self._path)) and version == known_version:
            return stored
        if (data := files.read_bytes(self._path)) != known_data:
            text = files.decode_text(data, str(self._path))
            stored = stored_sessions.parse(text, self._path, stored)
        self._latest = version, data, stored
        return stored


_reader_of = lru_cache(maxsize=8)(_Reader)


def _version_of(path: Path) -> tuple[int, ...] | None:
    """A value that any change of the file alters. None if its last change is too recent."""
    with contextlib.suppress(OSError):
        now, status = time.time_ns(), path.stat()
        if now - max(status.st_mtime_ns, status.st_ctime_ns) > _CLOCK_STEP_NS:
            return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None
