"""The service that records a cassette, and decides at the end what happens to the file."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Literal, get_args

from mcpjig._core import files
from mcpjig._core.errors import UsageError
from mcpjig._core.protocol.quoting import counted, listed
from mcpjig._features.cassette.format import sessions
from mcpjig._features.cassette.format.marker import is_cassette
from mcpjig._features.cassette.format.recording import Recording
from mcpjig._features.cassette.format.session_file import has_content, load_whole
from mcpjig._features.cassette.format.shared_file import load_sessions
from mcpjig._features.cassette.format.stored_sessions import StoredSessions
from mcpjig._features.cassette.format.writer import WritePlan, Writer
from mcpjig._features.cassette.record.extending import ExtendingConversation
from mcpjig._features.cassette.record.observer import Observer
from mcpjig._features.cassette.record.proxy import Allow, RecordingConversation, RecordingProxy
from mcpjig._features.cassette.record.recording_builder import RecordingBuilder
from mcpjig._features.cassette.replay.service import ReplayService, ReplaySettings
from mcpjig._wire.serve.faults.injection import Faults
from mcpjig._wire.serve.peer import Conversation, Peer
from mcpjig._wire.serve.proxy.connection import ProxiedServer
from mcpjig._wire.serve.proxy.service import proxy
from mcpjig._wire.transport.targets import Stdio, Target

Mode = Literal["none", "once", "new", "all"]

# A script may pipe all its requests and close the pipe. A host that tires of waiting sends SIGTERM.
_DRAIN_SECONDS = 30.0


def will_record(mode: Mode, path: Path, test: str | None = None) -> bool:
    if mode not in get_args(Mode):
        raise UsageError(f"record is 'none', 'once', 'new' or 'all', not {mode!r}.")
    if mode != "once":
        return mode != "none"
    if not has_content(path):
        return True
    names = load_sessions(path) if test else ()
    return bool(test) and not any(name == test or sessions.is_numbered(name) for name in names)


class RecordService:
    def __init__(
        self,
        target: Target,
        mode: Mode | Literal["add"],
        settings: ReplaySettings,
        *,
        test: str | None = None,
        can_be_rejected: bool = True,
        sdks: dict[str, str],
        allow: Allow | None = None,
        on_stderr: Callable[[bytes], object] = lambda data: None,
    ) -> None:
        """`test` names the only session that is recorded, in a file that tests may share."""
        self.summary = ""
        """A message that says what happened to the file."""
        self.ends_with_each_client = True
        """Whether a client's leaving finishes the file, before the server is stopped."""
        self.is_rejected = False
        """Whether the test or block has failed. The cassette then stays unchanged."""
        path = self._path = settings.path
        files.check_writable(path)
        shared = _sessions_of_tests(path) if test else {}
        may_be_damaged = mode in ("once", "all") and not test
        old = _own_part(shared, test) or _old_recording(path, may_be_damaged=may_be_damaged)
        settings.scrubber.learn_target(target)
        ignore = tuple(dict.fromkeys([*(old.ignore if old else ()), *settings.ignored.rules]))
        plan = _plan(mode, sessions.split(old) if old else {}, test)
        onto = plan.replaced[plan.name] if mode == "new" and plan.name in plan.replaced else None
        if old and mode == "new" and not (onto or test):
            onto = replace(old, exchanges=[], sessions={})
        # The salt of the sessions that this one replaces comes first.
        parts = [*plan.replaced.values(), *([old] if old else [])]
        earlier = chain(
            *(part.exchanges for part in parts), *(part.exchanges.items for part in shared.values())
        )
        settings.scrubber.resume(earlier, extended=old if onto else None)
        replayed = sessions.for_test(old, test) if old and onto else None
        self.replayer = ReplayService(replayed, settings) if replayed else None
        self.builder = RecordingBuilder(
            settings.scrubber,
            settings.on_problem,
            onto=onto and replace(onto, ignore=ignore),
            sdks=sdks,
            ignore=ignore,
            timing=settings.timing,
            process_per_connection=isinstance(target, Stdio),
        )
        self._only_adds = mode in ("add", "new") and not can_be_rejected
        self._had_content = has_content(path)
        is_direct = self._only_adds or not (self._had_content or test)
        self._writer = Writer(path, self.builder, replace(plan, is_direct=is_direct))
        self._allow = allow
        self.server = ProxiedServer(
            target, on_stderr, settings.on_problem, tap=lambda: Observer(self.builder)
        )
        service = self.replayer.service if self.replayer else proxy(self.server, Faults())
        self.service = replace(
            service,
            new_conversation=self._new_conversation,
            tool=self.builder.tool,
            min_drain_seconds=_DRAIN_SECONDS,
        )

    def finish(self) -> None:
        with self.builder.lock:
            if self._writer.pending or not self.summary:
                self.summary = self._finish_file()

    def _finish_file(self) -> str:
        recording, writer, path = self.builder.recording, self._writer, self._path
        has_old = self._had_content or bool(self.summary and has_content(path))
        # A host may start a server only to initialize it.
        if not recording or (has_old and not (self.replayer or self.builder.used)):
            writer.discard()
            unchanged = " The file is unchanged." if has_content(path) else ""
            return f"Nothing was recorded to {path}.{unchanged}"
        if self.is_rejected or (self.server.failure and has_old and not self._only_adds):
            partial_file = writer.set_aside()
            kept = f" What was recorded is in {partial_file.name}." if partial_file else ""
            outcome = "is unchanged" if has_content(path) else "was not written"
            return f"Recording failed. {path} {outcome}.{kept}"
        count = counted(len(recording.exchanges), "exchange")
        try:
            if not writer.commit():
                return f"{path} is unchanged."
        except UsageError as error:
            raise UsageError(
                f"{error} Of the recording's {count}, {writer.draft.saved_count:,} are saved in "
                f"{writer.draft.path.name}."
            ) from None
        if writer.unnamed_count:
            return (
                f"Recorded {count} to {path}. It keeps {writer.unnamed_count:,} under no test's "
                "name, until tests have recorded those requests again. If no test makes them, "
                "delete the file and record it anew."
            )
        if not writer.keeps_earlier_runs:
            return f"Recorded {count} to {path}."
        summary = f"Added {count} to {path}."
        if changed := dict.fromkeys(map(str, writer.changed_answers())):
            summary += (
                f" It has another answer to {listed(changed)} from an earlier run, which replays "
                "first. If that is out of date, record with --overwrite."
            )
        return summary

    def _client_left(self) -> None:
        if self.ends_with_each_client:
            # The recording stays pending, so its owner's own `finish` meets the error again.
            with contextlib.suppress(UsageError):
                self.finish()

    def _new_conversation(self, peer: Peer) -> Conversation:
        shared = RecordingProxy(self.server, self.builder, self._allow, self._client_left)
        if self.replayer:
            return ExtendingConversation(shared, peer, self.replayer)
        return RecordingConversation(shared, peer)


def _plan(mode: Mode | Literal["add"], parts: dict[str, Recording], test: str | None) -> WritePlan:
    numbered = {name: part for name, part in parts.items() if sessions.is_numbered(name)}
    own = {test: parts[test]} if test and test in parts else {}
    if mode == "add":
        return WritePlan(kept=parts)
    if mode == "new" and (extended := own or numbered):
        *_, name = extended
        return WritePlan(name=name, replaced={name: parts[name]})
    if test:
        return WritePlan(name=test, replaced=own, superseded=numbered)
    return WritePlan() if mode == "new" else WritePlan(replaced=parts, may_be_damaged=True)


def _sessions_of_tests(path: Path) -> StoredSessions:
    """The sessions of a sound file that has only those of tests, which need not see each other."""
    with contextlib.suppress(UsageError):  # `_old_recording` says what is wrong.
        if has_content(path) and not any(map(sessions.is_numbered, stored := load_sessions(path))):
            return stored
    return {}


def _own_part(shared: StoredSessions, test: str | None) -> Recording | None:
    """The file as if it had only the test's session or, if there is none, only its first."""
    name = test if test in shared else next(iter(shared), None)
    return sessions.join({name: shared[name].copied()}) if name else None


def _old_recording(path: Path, *, may_be_damaged: bool) -> Recording | None:
    """A damaged cassette may be recorded over, but no other file."""
    if path.exists() and not path.is_file():
        raise UsageError(f"Cannot record to {path}: it is not a regular file.")
    if not has_content(path):
        return None
    if not is_cassette(path):
        raise UsageError(
            f"{path} is not a cassette, so it is not recorded over. Name another file."
        )
    try:
        return load_whole(path)
    except UsageError as error:
        if may_be_damaged:
            return None
        raise UsageError(f"{error} To record all of it anew, delete the file first.") from None
