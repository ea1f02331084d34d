"""The service that records a cassette, from its start to the file's last word."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

from mcpjig import _files
from mcpjig._cassette import stored
from mcpjig._cassette.extending import ExtendingConversation
from mcpjig._cassette.observer import Observer
from mcpjig._cassette.playing import Player, Settings
from mcpjig._cassette.recorder import Allow, Line, RecordingConversation
from mcpjig._cassette.recording import Recording
from mcpjig._cassette.tape import Tape
from mcpjig._cassette.writer import Writer
from mcpjig._errors import UsageError
from mcpjig._protocol.quoting import counted
from mcpjig._serve.injection import Faults
from mcpjig._serve.peer import Conversation, Peer
from mcpjig._serve.proxy import proxy
from mcpjig._serve.upstream import Server
from mcpjig._transport.targets import Target

Mode = Literal["none", "once", "new", "all"]

# A script may pipe all its requests and close the pipe. A host that tires of waiting sends SIGTERM.
_PATIENCE = 30.0


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def records(mode: Mode, path: Path) -> bool:
    if mode not in get_args(Mode):
        raise UsageError(f"record is 'none', 'once', 'new' or 'all', not {mode!r}.")
    return mode in ("new", "all") or (mode == "once" and not has_content(path))


class Taping:
    def __init__(
        self,
        target: Target,
        mode: Mode,
        settings: Settings,
        *,
        sdks: dict[str, str],
        allow: Allow | None = None,
        on_stderr: Callable[[bytes], object] = lambda data: None,
    ) -> None:
        self.ending = ""
        """What became of the file."""
        self.ends_with_each_client = True
        """Whether a client's leaving finishes the file, before the server is stopped."""
        self.saved = False
        """Whether the file now says what was recorded."""
        self.spoilt = False
        """Whether its user has failed. The cassette then stays what it was before."""
        path = self._path = settings.path
        _files.check_writable(path)
        old = _old_recording(path, must_read=mode == "new")
        settings.scrubber.know_target(target)
        ignore = tuple(dict.fromkeys([*(old.ignore if old else ()), *settings.ignored.rules]))
        self.player = Player(old, settings) if old and mode == "new" else None
        self.tape = Tape(
            settings.scrubber,
            settings.on_problem,
            onto=replace(old, ignore=ignore) if old and self.player else None,
            sdks=sdks,
            ignore=ignore,
            timing=settings.timing,
        )
        self._writer = Writer(path, self.tape, old)
        self._allow = allow
        self.server = Server(
            target, on_stderr, settings.on_problem, tap=lambda: Observer(self.tape)
        )
        service = self.player.service if self.player else proxy(self.server, Faults())
        self.service = replace(
            service, converse=self._converse, tool=self.tape.tool, patience=_PATIENCE
        )

    def finish(self) -> None:
        with self.tape.lock:
            if self._writer.pending or not self.ending:
                self.ending = self._settle()

    def _settle(self) -> str:
        recording, writer, path = self.tape.recording, self._writer, self._path
        # A host may start a server only to greet it.
        is_empty = not (self.player or self.tape.used) and writer.replaces_a_file
        if is_empty or not recording:
            writer.discard()
            return f"Nothing was recorded to {path}.{' It is as it was.' * has_content(path)}"
        if self.spoilt or (self.server.failure and writer.replaces_a_file):
            aside = writer.set_aside()
            kept = f" What was recorded is in {aside.name}." if aside else ""
            fate = "is as it was" if has_content(path) else "is not written"
            return f"{path} {fate}, since the recording did not end well.{kept}"
        changed, self.saved = writer.commit(), True
        if not changed:
            return f"{path} is unchanged."
        return f"Recorded {counted(len(recording.exchanges), 'exchange')} to {path}."

    def _client_left(self) -> None:
        if self.ends_with_each_client:
            # The recording stays pending, so its owner's own `finish` meets the error again.
            with contextlib.suppress(UsageError):
                self.finish()

    def _converse(self, peer: Peer) -> Conversation:
        line = Line(self.server, self.tape, self._allow, self._client_left)
        if self.player:
            return ExtendingConversation(line, peer, self.player)
        return RecordingConversation(line, peer)


def _old_recording(path: Path, *, must_read: bool) -> Recording | None:
    """A damaged cassette may be recorded over, but no other file."""
    if not has_content(path):
        return None
    if must_read:
        return stored.load(path)
    if not stored.is_cassette(path):
        raise UsageError(
            f"{path} is not a cassette, so it is not recorded over. Name another file."
        )
    with contextlib.suppress(UsageError):
        return stored.load(path)
    return None
