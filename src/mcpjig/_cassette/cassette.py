"""The cassette that users hold."""

import contextlib
import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

from mcpjig._cassette import staleness, stored, taping, trajectory
from mcpjig._cassette.index import Repeat
from mcpjig._cassette.playing import Player, Settings
from mcpjig._cassette.recording import Recording
from mcpjig._cassette.secrets import Scrubber
from mcpjig._cassette.taping import Mode, Taping
from mcpjig._cassette.telltales import Patterns
from mcpjig._cassette.values import Ignored
from mcpjig._client.gate import Gate
from mcpjig._client.sync_client import LoopThread
from mcpjig._drift.snapshot import Snapshot
from mcpjig._errors import UsageError
from mcpjig._protocol.quoting import counted
from mcpjig._report.model import Level, Report
from mcpjig._serve.endpoint import Endpoint
from mcpjig._serve.faults import Fault
from mcpjig._serve.injection import Faults
from mcpjig._serve.journal import Journal, ReceivedCall, history
from mcpjig._serve.proxy import hosting
from mcpjig._serve.trajectories import Comparison, Made, Step, departure
from mcpjig._transport.targets import Hosted, as_target

Names = str | Iterable[str]

_SHOWN = 10


class Cassette(Endpoint):
    """A recording of a server, which stands in for it on any transport and in either era.

    `record` is "none" (only replay), "once" (record if there is no file), "new" (replay, and add
    what is missing) or "all". Recording needs a `target`: anything that `Client` takes. Used in a
    `with` block, it fails at the end for any miss, and an exception keeps the old file.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        target: object = None,
        *,
        record: Mode = "none",
        ignore: Names = (),
        redact: Patterns = (),
        repeat: Repeat = "same",
        timing: bool = False,
        faults: Iterable[Fault] = (),
        allow: Callable[[dict[str, Any]], bool] | None = None,
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise UsageError(f"A cassette's first argument is its file's path, not {path!r}.")
        self.path = Path(path)
        self.misses: list[str] = []
        """The requests that had no recording, each with the nearest that there are."""
        self.problems: list[str] = []
        """What went wrong with the server or could not be recorded, and clients' mistakes."""
        self._settings = Settings(
            path=self.path.absolute(),
            ignored=Ignored(ignore),
            scrubber=Scrubber(redact),
            repeat=repeat,
            timing=timing,
            on_miss=self.misses.append,
            on_problem=self.problems.append,
        )
        self._journal = Journal()
        self._hosting = contextlib.ExitStack()
        self._taping: Taping | None = None
        if taping.records(record, self.path):
            self._taping = self._start_taping(target, record, allow)
            self._player, service = self._taping.player, self._taping.service
        else:
            self._player = Player(self._load(), self._settings)
            service = self._player.service
        super().__init__(replace(service, watch=self._journal.watch, faults=Faults(faults)))

    def __repr__(self) -> str:
        return f"Cassette({os.fspath(self.path)!r})"

    def __enter__(self) -> Self:
        if self._taping:
            self._taping.ends_with_each_client = False  # The end of the block says how it went.
        return self

    def __exit__(self, *exc_info: Any) -> None:
        __tracebackhide__ = True
        error: BaseException | None = exc_info[1] if exc_info else None
        self._finish(failed=error is not None)
        if error is None:
            self.assert_no_misses()
        elif self.misses and self.misses[0] not in str(getattr(error, "message", "")):
            error.add_note(self._about_misses())

    def close(self) -> None:
        """Stop listening, and finish a recording."""
        self._finish(failed=False)

    def inject(self, *faults: Fault) -> None:
        """Add faults. They strike on the client's side, so they are never recorded."""
        self._service.faults.add(faults)

    # Looking

    @property
    def recording(self) -> bool:
        """Whether requests may reach the real server."""
        return self._taping is not None

    @property
    def revision(self) -> str:
        """The protocol revision in which it was recorded."""
        return self._content.revision.name

    @property
    def fingerprint(self) -> str:
        """A hash of the tools' definitions."""
        return self._content.fingerprint

    @property
    def sdks(self) -> dict[str, str]:
        """The versions of mcp and fastmcp that it was recorded with, where known."""
        return dict(self._content.sdks)

    @property
    def requests(self) -> list[ReceivedCall]:
        """Every request that clients have made of this object, in the order of arrival."""
        return list(self._journal.requests)

    @property
    def calls(self) -> list[ReceivedCall]:
        """The tool calls among them."""
        return [call for call in self.requests if call.method == "tools/call"]

    @property
    def unplayed(self) -> list[str]:
        """The recorded exchanges that no client has asked for."""
        return [str(it) for it in self._player.index.unplayed] if self._player else []

    # Asserting

    def assert_no_misses(self) -> None:
        __tracebackhide__ = True
        if self.misses:
            raise AssertionError(self._about_misses())

    def assert_all_played(self) -> None:
        __tracebackhide__ = True
        if unplayed := self.unplayed:
            raise AssertionError(_itemised(f"{self!r} has", "unplayed exchange", unplayed))

    def assert_fresh(self, snapshot: Snapshot | str | os.PathLike[str] | None = None) -> None:
        """Fail if it was recorded with another SDK version, or with other tools than these."""
        __tracebackhide__ = True
        reasons = [*staleness.against_sdks(self._content), *self._against(snapshot)]
        if reasons:
            raise AssertionError(staleness.needs_recording(self.path, reasons))

    def assert_trajectory(
        self, steps: Iterable[Step] | None = None, *, compare: Comparison = "exact"
    ) -> None:
        """As `MockServer.assert_trajectory`. Without steps, they are the recorded calls."""
        __tracebackhide__ = True
        made: list[Made] = [(str(call.name), call.arguments) for call in self.calls]
        if steps is not None:
            if problem := departure(steps, made, compare):
                shown = self._settings.scrubber.text(f"{problem} {history(self.calls)}")
                raise AssertionError(shown)
            return
        ignored = self._player.index.ignored if self._player else self._settings.ignored
        made = trajectory.scrubbed(made, self._settings.scrubber)
        # While it is being recorded from the start, this run is what later ones are held to.
        saved = self._player.recording.calls() if self._player else made
        if problem := trajectory.departure(saved, made, compare, ignored):
            raise AssertionError(f"The calls differ from those in {self.path.name}. {problem}")

    def verify(
        self,
        target: object,
        *,
        compare: Literal["value", "shape"] = "value",
        ignore: Names = (),
        ignore_text: Patterns = (),
        secrets: dict[str, str] | None = None,
        allow: Names = (),
        allow_read_only: bool = False,
        allow_all: bool = False,
        timeout: float = 30,
        fail_on: Level = "error",
    ) -> Report:
        """Send the recorded requests to a server, as `mcpjig verify` does. It blocks.

        `secrets` gives the values of redacted arguments, by name.
        """
        from mcpjig._cassette.comparison import Yardstick
        from mcpjig._cassette.verifying import Verification
        from mcpjig._client.blocking import run_blocking

        patterns = (allow,) if isinstance(allow, str) else tuple(allow)
        verification = Verification(
            recording=self._content,
            name=os.fspath(self.path),
            target=as_target(target),
            gate=Gate(patterns=patterns, read_only=allow_read_only, everything=allow_all),
            yardstick=Yardstick(compare, Ignored(ignore), ignore_text),
            scrubber=self._settings.scrubber,
            secrets=secrets or {},
            timeout=timeout,
            fail_on=fail_on,
        )
        return run_blocking("Cassette.verify", verification.run())

    @property
    def _content(self) -> Recording:
        source = self._taping.tape if self._taping else self._player
        content = source.recording if source else None
        if content is None:
            raise UsageError(f"{self!r} holds nothing yet. Connect a client to it first.")
        return content

    def _against(self, snapshot: Snapshot | str | os.PathLike[str] | None) -> list[str]:
        if snapshot is None:
            return []
        snapshot = snapshot if isinstance(snapshot, Snapshot) else Snapshot.load(snapshot)
        return list(staleness.against_snapshot(self._content, snapshot, self._settings.scrubber))

    def _load(self) -> Recording:
        if not self.path.exists():
            raise UsageError(
                f"There is no cassette {self.path}. Record it with: mcpjig record, "
                'pytest --jig-record=once, or Cassette(path, target, record="once").'
            )
        return stored.load(self.path)

    def _start_taping(self, target: object, mode: Mode, allow: Any) -> Taping:
        if target is None:
            raise UsageError(f"To record {self.path}, give the real server as its target.")
        sdks = staleness.installed_sdks()
        started = Taping(as_target(target), mode, self._settings, sdks=sdks, allow=allow)
        if isinstance(started.server.target, Hosted):
            with contextlib.ExitStack() as stack:
                thread, host = stack.enter_context(LoopThread()), contextlib.AsyncExitStack()
                thread.run(host.enter_async_context(hosting(started.server)))
                stack.callback(lambda: thread.run(host.aclose()))
                self._hosting = stack.pop_all()
        return started

    def _finish(self, *, failed: bool) -> None:
        with self._hosting:
            super().close()
        if self._taping:
            self._taping.finish(failed=failed)

    def _about_misses(self) -> str:
        return _itemised(f"{self!r} saw", "unrecorded request", self.misses)


def _itemised(opening: str, noun: str, items: list[str]) -> str:
    distinct = list(dict.fromkeys(items))
    lines = ["  " + item.replace("\n", "\n  ") for item in distinct[:_SHOWN]]
    more = [f"  and {len(distinct) - _SHOWN:,} more"] if len(distinct) > _SHOWN else []
    return "\n".join([f"{opening} {counted(len(items), noun)}:", *lines, *more])
