"""One test's cassette: finding it, loading or recording it, and judging how it was used."""

import contextlib
import hashlib
import inspect
import re
from pathlib import Path
from typing import Any, Self

import pytest

from mcpjig._cassette import staleness, taping
from mcpjig._cassette.cassette import Cassette
from mcpjig._protocol import revisions
from mcpjig._protocol.quoting import counted, listed, suggestion
from mcpjig._pytest.engine.failing import fail, in_words
from mcpjig._pytest.engine.sources import source_of, transports_of
from mcpjig._pytest.stash import harness_of
from mcpjig._render.text import plain

_OWN_OPTIONS = ("path", "target", "snapshot", "revision", "all_played")
_PASSED_ON = [
    it for it in inspect.signature(Cassette).parameters if it not in (*_OWN_OPTIONS, "record")
]
_LONGEST_NAME = 100


def file_of(request: pytest.FixtureRequest, folder: str) -> Path:
    """FOLDER/MODULE/TEST.json beside the test. A name that had to be altered gets a hash."""
    name = ".".join([*([request.cls.__qualname__] if request.cls else []), request.node.name])
    # xdist adds the group to a test's id.
    name = (
        name.removesuffix(f"@{name.rpartition('@')[2]}") if re.search(r"@[^\]]*$", name) else name
    )
    safe = re.sub(r"[^\w.\[\]-]", "_", name, flags=re.ASCII)[:_LONGEST_NAME]
    if safe != name:
        safe += "-" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return request.path.parent / folder / request.path.stem / f"{safe}.json"


class CassetteInUse:
    cassette: Cassette

    def __init__(self, request: pytest.FixtureRequest) -> None:
        self.remarks: list[str] = []
        """Lines for the end of the run."""
        self._request = request
        self._options = _options_of(request.node)
        self._judged = 0
        self._passed = False
        self._server = contextlib.ExitStack()

    def __enter__(self) -> Self:
        request, options = self._request, self._options
        given, mode = options.get("path"), request.config.getoption("jig_record")
        path = request.path.parent / given if given else file_of(request, "cassettes")
        if mode == "none" and not path.exists():
            fail(f"There is no cassette {path}. Record it with: pytest --jig-record=once")
        with in_words(), contextlib.ExitStack() as server:
            target = self._target(server) if taping.records(mode, path) else None
            passed_on = {name: options[name] for name in _PASSED_ON if name in options}
            self.cassette = Cassette(path, target, record=mode, **passed_on).__enter__()
            self._server = server.pop_all()
        return self

    def __exit__(self, *exc_info: object) -> None:
        """A test that has not passed leaves the cassette as it was."""
        cassette = self.cassette
        with self._server, in_words():
            cassette._finish(failed=not self._passed)
        self.remarks += self._last_words()
        if self._passed and len(cassette.misses) > self._judged:
            fail(self.problems())

    def problems(self) -> str:
        cassette = self.cassette
        told = dict.fromkeys(cassette.problems if cassette.recording else ())
        if cassette.misses:
            advice = "If the request is right, record it with: pytest --jig-record=new"
            return plain("\n".join([cassette._about_misses(), *told, advice]))
        return plain("\n".join(told))

    def judge(self) -> None:
        cassette, options = self.cassette, self._options
        self._judged = len(cassette.misses)
        if cassette.misses:
            fail(self.problems())
        with in_words():
            stale = list(self._staleness())
        if stale:
            fail(f"{staleness.needs_recording(cassette.path, stale)} Use: pytest --jig-record=all")
        if options.get("all_played"):
            try:
                cassette.assert_all_played()
            except AssertionError as unplayed:
                fail(str(unplayed))
        self._passed = True

    def _staleness(self) -> list[str]:
        cassette, options, reasons = self.cassette, self._options, []
        if (wanted := options.get("revision")) and revisions.named(
            wanted
        ).name != cassette.revision:
            reasons.append(
                f"it was made in revision {cassette.revision}, and the test wants {wanted}"
            )
        if snapshot := options.get("snapshot"):
            is_path = isinstance(snapshot, str | Path)
            reasons += cassette._against(
                self._request.path.parent / snapshot if is_path else snapshot
            )
        return reasons

    def _target(self, stack: contextlib.ExitStack) -> object:
        """The server is not even looked for unless it is to be recorded."""
        request = self._request
        if (given := self._options.get("target")) is None:
            return harness_of(request.config).target_for(request.getfixturevalue("jig_target"))
        harness = harness_of(request.config)
        variant = harness.variant
        source = source_of(given, variant._config, request.path.parent)
        return stack.enter_context(harness.serve(variant, source, transports_of(source)[0]))

    def _last_words(self) -> list[str]:
        cassette = self.cassette
        if cassette._taping:
            return [plain(cassette._taping.ending)]
        lines = []
        if reasons := list(staleness.against_sdks(cassette._content)):
            lines.append(staleness.needs_recording(cassette.path, reasons))
        if self._request.config.getoption("jig_unplayed") and (unplayed := cassette.unplayed):
            count = counted(len(unplayed), "unplayed exchange")
            lines.append(f"{cassette.path} has {count}: {listed(unplayed)}")
        return list(map(plain, lines))


def _options_of(item: pytest.Item) -> dict[str, Any]:
    """A module's marker and a test's add up, and the closer one wins."""
    options: dict[str, Any] = {}
    for marker in reversed(list(item.iter_markers("jig_cassette"))):
        if len(marker.args) > 1:
            fail("The marker jig_cassette takes one path, and all else by keyword.")
        options |= {**marker.kwargs, **({"path": marker.args[0]} if marker.args else {})}
    known = [*_OWN_OPTIONS, *_PASSED_ON]
    for name in options.keys() - known:
        hint = " Pass --jig-record to pytest." if name == "record" else suggestion(name, known)
        fail(f"The marker jig_cassette takes no {name}=.{hint}")
    return options
