"""Recording a cassette that several tests name, in one process or under xdist."""

import hashlib
import shutil
from pathlib import Path
from typing import Self

import pytest
from filelock import FileLock, Timeout

from mcpjig import _files
from mcpjig._cassette.taping import Mode, has_content
from mcpjig._errors import UsageError

_PATIENCE = 600.0


class Turn:
    """The tests take turns. The first that records begins the file anew, and the others add.

    If one fails, its exchanges would be lost to a file begun anew, so the old file comes back.
    """

    def __init__(self, path: Path, request: pytest.FixtureRequest) -> None:
        own: Path = request.getfixturevalue("tmp_path_factory").getbasetemp()
        of_the_run = own.parent if hasattr(request.config, "workerinput") else own
        name = f"mcpjig-{hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]}"
        self._path = path
        self._lock = FileLock(of_the_run / f"{name}.lock", timeout=_PATIENCE)
        self._begun = of_the_run / f"{name}.begun"
        self._old = of_the_run / f"{name}.old"
        self._failed = of_the_run / f"{name}.failed"

    def __enter__(self) -> Self:
        try:
            self._lock.acquire()
        except Timeout:
            raise UsageError(f"Other tests have held {self._path} for {_PATIENCE:g} s.") from None
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._lock.release()

    @property
    def is_in_vain(self) -> bool:
        """Whether the old file has come back, and is to stay."""
        return self._failed.exists()

    def begin(self, wanted: Mode) -> Mode:
        """Gives the mode in which this test records."""
        if self._begun.exists() and not self.is_in_vain:
            return "new"
        if wanted == "all" and has_content(self._path):
            shutil.copyfile(self._path, self._old)
        return wanted

    def note_recorded(self) -> None:
        self._begun.touch()

    def note_failed(self) -> None:
        if self._old.exists() and not self.is_in_vain:
            self._failed.touch()
            _files.write_bytes(self._path, self._old.read_bytes())
