"""Recording a cassette that several tests name, in one process or under xdist."""

import hashlib
from pathlib import Path
from typing import Self

import pytest
from filelock import FileLock, Timeout

from mcpjig._cassette.taping import Mode
from mcpjig._errors import UsageError

_PATIENCE = 600.0


class Turn:
    """The tests take turns. The first that records begins the file anew, and the others add."""

    def __init__(self, path: Path, request: pytest.FixtureRequest) -> None:
        own: Path = request.getfixturevalue("tmp_path_factory").getbasetemp()
        of_the_run = own.parent if hasattr(request.config, "workerinput") else own
        name = f"mcpjig-{hashlib.sha256(bytes(path.resolve())).hexdigest()[:16]}"
        self._path = path
        self._lock = FileLock(of_the_run / f"{name}.lock", timeout=_PATIENCE)
        self._begun = of_the_run / f"{name}.begun"

    def __enter__(self) -> Self:
        try:
            self._lock.acquire()
        except Timeout:
            raise UsageError(f"Other tests have held {self._path} for {_PATIENCE:g} s.") from None
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._lock.release()

    def mode_for(self, wanted: Mode) -> Mode:
        return "new" if self._begun.exists() else wanted

    def note_recorded(self) -> None:
        self._begun.touch()
