"""A file that is saved after every addition, and stays valid if its writer is killed."""

import contextlib
import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from mcpjig._core.errors import UsageError
from mcpjig._core.files import move_over

# A smaller file is as quick to write whole, and then a killed writer leaves no spare copy behind.
_MIN_BYTES_FOR_SPARE = 64 * 1024
# Far longer than it takes to read and write the largest file that we open.
_LOCK_SECONDS = 300.0
_LOCK_POLL_SECONDS = 0.001

_Identity = tuple[int, int, int] | None


class GrowingFile:
    """A file whose saves cost time in proportion to what changed, not to the file's size.

    The file is never written in place. A hidden spare copy, which is one save behind, is brought up
    to date and renamed over the file, and the old file becomes the next spare. Where several
    processes write, each must hold `locked(path)` to save or close.
    """

    def __init__(self, path: Path, *, max_bytes: int = sys.maxsize) -> None:
        """`max_bytes` is the largest size that the file's reader accepts."""
        self._max_bytes = max_bytes
        self.path = path
        self._real = real = path.resolve()
        self._spare = real.with_name(f".{real.name}.spare")
        self._next_spare = real.with_name(f".{real.name}.next")
        self._parts: list[bytes] = []
        self._offsets = [0]
        # How many leading parts each copy holds, and each copy's identity when it was last written.
        self._in_file = self._in_spare = 0
        self._file_identity: _Identity = None
        self._spare_identity: _Identity = None

    @property
    def is_current(self) -> bool:
        """Whether the file is the one that was last saved here."""
        return self._file_identity is not None and self._file_identity == _identity(self._real)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """As `locked(path)`, without following the path's links again."""
        return _locked(self.path, self._real)

    def save(self, start: int, parts: Iterable[bytes]) -> None:
        """Keep the first `start` parts, and put these after them. A failure changes no file."""
        self._parts[start:] = parts
        del self._offsets[start + 1 :]
        for part in self._parts[start:]:
            self._offsets.append(self._offsets[-1] + len(part))
        self._in_file = min(self._in_file, start) if self.is_current else 0
        is_ours = self._in_spare and self._spare_identity == _identity(self._spare)
        self._in_spare = min(self._in_spare, start) if is_ours else 0
        if self._offsets[-1] > self._max_bytes:
            limit = f"{self._max_bytes // 2**20} MiB"
            raise UsageError(f"Cannot write {self.path}: a file over {limit} could not be read.")
        try:
            self._update_spare()
            self._swap()
        except OSError as error:
            self._spare_identity = _identity(self._spare)
            raise UsageError(f"Cannot write {self.path}: {error.strerror}.") from None

    def trim_spare(self) -> None:
        """Leave no trace in the spare copy of the parts that the last save replaced."""
        try:
            os.truncate(self._spare, self._offsets[self._in_spare])
            self._spare_identity = _identity(self._spare)
        except OSError:
            self.close()

    def close(self) -> None:
        """Remove the spare copy, even one that a killed writer left. Later saves still work."""
        for path in (self._spare, self._next_spare):
            with contextlib.suppress(OSError):
                path.unlink()

    def remove(self) -> None:
        self.close()
        self._real.unlink(missing_ok=True)

    def _update_spare(self) -> None:
        if not self._in_spare:
            self._real.parent.mkdir(parents=True, exist_ok=True)
            self.close()
            self._spare.touch()
            if self._real.exists():
                self._spare.chmod(self._real.stat().st_mode)
        with self._spare.open("r+b") as spare:
            spare.seek(self._offsets[self._in_spare])
            spare.write(b"".join(self._parts[self._in_spare :]))
            spare.truncate()

    def _swap(self) -> None:
        reusable = self._in_file if self._offsets[self._in_file] >= _MIN_BYTES_FOR_SPARE else 0
        try:
            if reusable:
                os.link(self._real, self._next_spare)
        except OSError:
            reusable = 0  # Without hard links, each save writes the whole file.
        move_over(self._spare, self._real)
        self._in_file, self._file_identity = len(self._parts), _identity(self._real)
        self._in_spare = 0
        if reusable:
            move_over(self._next_spare, self._spare)
            self._in_spare, self._spare_identity = reusable, _identity(self._spare)


def locked(path: Path) -> contextlib.AbstractContextManager[None]:
    """Keep other writers of a file waiting. It leaves no lock file, and is not reentrant."""
    return _locked(path, path.resolve())


@contextlib.contextmanager
def _locked(path: Path, real: Path) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        try:
            real.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_lock(real))
        except TimeoutError:
            raise UsageError(f"Cannot write {path}: another process keeps it locked.") from None
        except OSError as error:
            raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
        yield


if sys.platform == "win32":
    from filelock import FileLock

    def _lock(path: Path) -> FileLock:
        """On Windows, filelock removes its file."""
        return FileLock(path.with_name(f".{path.name}.lock"), timeout=_LOCK_SECONDS)

else:
    import fcntl

    @contextlib.contextmanager
    def _lock(path: Path) -> Iterator[None]:
        """The folder is locked, since the file itself is replaced at each save."""
        folder, deadline = os.open(path.parent, os.O_RDONLY), time.monotonic() + _LOCK_SECONDS
        try:
            while time.monotonic() < deadline:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(_LOCK_POLL_SECONDS)
            else:
                raise TimeoutError
            yield
        finally:
            os.close(folder)


def _identity(path: Path) -> _Identity:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
