"""Saves a recording as it grows, and decides what happens to the file's old content.

Each exchange is saved before the client gets its reply. A recording that only adds goes straight
into the file. One that may still be rejected goes to NAME.partial until it has succeeded.
"""

import contextlib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from mcpjig._core.errors import UsageError
from mcpjig._features.cassette.format import file_format, repeats, sessions
from mcpjig._features.cassette.format.recording import Recorded, Recording
from mcpjig._features.cassette.format.repeats import Repeats, request_of, starts_with
from mcpjig._features.cassette.format.session_file import SessionFile, has_content
from mcpjig._features.cassette.format.shared_file import load_sessions
from mcpjig._features.cassette.record.recording_builder import RecordingBuilder


@dataclass(frozen=True, kw_only=True)
class WritePlan:
    """What a recording does to the sessions that the file had when it began."""

    name: str | None = None
    """The name of the recording's own session. None takes a free number."""
    replaced: dict[str, Recording] = field(default_factory=dict)
    superseded: dict[str, Recording] = field(default_factory=dict)
    """Unnamed sessions, which are removed once named sessions have all of their requests."""
    kept: dict[str, Recording] = field(default_factory=dict)
    """A recording that only repeats one of these may add nothing."""
    is_direct: bool = False
    may_be_damaged: bool = False


class Writer:
    def __init__(self, path: Path, builder: RecordingBuilder, plan: WritePlan) -> None:
        self.pending = False
        self.keeps_earlier_runs = bool(_exchanges_of(plan.kept))
        self.unnamed_count = 0
        """How many exchanges a shared file still has under no test's name."""
        self._builder = builder
        self._plan = plan
        self._file = SessionFile(path, plan.name, may_be_damaged=plan.may_be_damaged)
        self._file.replace(_exchanges_of(plan.replaced), plan.replaced.keys() - {plan.name})
        self._partial = _partial_file(path, plan.name)
        self.draft = self._file if plan.is_direct else self._partial
        """Where the recording is saved as it grows."""
        self._repeats = Repeats(plan.kept, builder.ignored)
        self._has_committed = self._has_reported_error = False
        self._is_format_2 = False
        builder.on_change = self._save_change

    def commit(self) -> bool:
        """Make the recording part of the cassette. Returns whether the file changed."""
        with self._builder.lock, contextlib.closing(self):
            if not self.pending:
                return False
            recording = self._final_recording()
            changed = self._has_committed or not self._repeats_file(recording)
            if changed:
                self._drop_outdated_copy(recording)
                self._file.save(recording)
                self._supersede(recording)
                self._has_committed = True
            if not (changed and self.draft is self._file):
                self.draft.withdraw()
            if not self._plan.kept:
                self.draft = self._partial
            self.pending = False
            return changed

    def set_aside(self) -> Path | None:
        """Move the recording to NAME.partial and return that path. The cassette is unchanged."""
        with self._builder.lock, contextlib.closing(self):
            if not self.pending:
                return None
            self._partial.save(self._final_recording())
            if self.draft is self._file:
                self._file.withdraw()
            self.draft, self.pending = self._partial, False
            return self._partial.path

    def discard(self) -> None:
        with contextlib.closing(self):
            if self.pending:
                self.draft.withdraw()
            self.pending = False

    def close(self) -> None:
        self._file.close()
        self._partial.close()

    def changed_answers(self) -> list[Recorded]:
        """The requests that the kept sessions have too, but never with this outcome."""
        assert self._builder.recording
        known = repeats.outcomes_of(_exchanges_of(self._plan.kept), self._builder.ignored)
        answers = {key: set(outcomes) for key, outcomes in known.items()}
        return [
            recorded
            for recorded in self._builder.recording.exchanges
            if (earlier := answers.get(request_of(recorded, self._builder.ignored)))
            and repeats.outcome_of(recorded) not in earlier
        ]

    def _save_change(self, added: Recorded | None) -> None:
        self.pending = True
        builder, recording = self._builder, self._builder.recording
        assert recording
        was_amended, is_head_masked = bool(builder.amended), builder.scrub_again()
        changed = [*builder.amended, *filter(None, [added])]
        if is_head_masked or not (added or was_amended) or self._changes_head(changed):
            self._note_change(None)
        else:
            self._note_change(min(_index_of(recorded, recording) for recorded in changed))
        if self._repeats.still_repeats(added):
            return
        try:
            self.draft.save(recording)
        except UsageError as error:
            if not self._has_reported_error:
                self._has_reported_error = True
                builder.on_problem(f"The recording cannot be saved while it runs: {error}")

    def _changes_head(self, changed: list[Recorded]) -> bool:
        """A shared question does, and so does the first exchange that needs format 2."""
        if any(recorded.shared_questions for recorded in changed):
            return True
        if self._is_format_2:
            return False
        self._is_format_2 = any(map(file_format.needs_format_2, changed))
        return self._is_format_2

    def _note_change(self, start: int | None) -> None:
        for file in (self._file, self._partial):
            file.note_change(start, self._builder.amended)
        self._builder.amended.clear()

    def _final_recording(self) -> Recording:
        if self._builder.scrub_again() or self._builder.amended:
            self._note_change(None)
        assert self._builder.recording
        return self._builder.recording

    def _repeats_file(self, recording: Recording) -> bool:
        """Timing, ignored arguments and the order of different requests may vary between runs."""
        plan = self._plan
        if plan.replaced and plan.is_direct:
            return False  # They have been replaced already.
        if earlier := plan.replaced or plan.superseded:
            only, *others = earlier.values()
            return not others and starts_with(only, recording) and starts_with(recording, only)
        if self.keeps_earlier_runs and not recording.exchanges:
            return True
        return any(starts_with(part, recording) for part in self._repeats.sessions)

    def _supersede(self, recording: Recording) -> None:
        """Remove the unnamed sessions, but only once named sessions have all their requests.

        Until then another test may replay them, and its later requests need the earlier ones.
        """
        if not self._plan.superseded:
            return
        ignored, old = self._builder.ignored, []
        covered: Counter[str] = Counter()
        for name, (_, exchanges) in load_sessions(self._file.path).items():
            if not sessions.is_numbered(name):
                covered |= Counter(request_of(recorded, ignored) for recorded in exchanges.items)
            elif name in self._plan.superseded:
                old += exchanges.items
        if Counter(request_of(recorded, ignored) for recorded in old) <= covered:
            self._file.replace(old)
            self._file.save(recording)
        else:
            self.unnamed_count = len(old)

    def _drop_outdated_copy(self, recording: Recording) -> None:
        ignored, kept = self._builder.ignored, self._plan.kept
        old, new = _exchanges_of(kept), recording.exchanges
        is_comparable = len(kept) == 1 and len(old) == len(new)
        if is_comparable and repeats.outcomes_of(old, ignored) == repeats.outcomes_of(new, ignored):
            # Only the head is new, such as an SDK's version.
            self._file.withdraw()
            self._file.replace(old)
            self.keeps_earlier_runs = False


def _partial_file(path: Path, name: str | None) -> SessionFile:
    """The .partial file, in which this recording replaces an earlier attempt at it."""
    path = path.with_name(f"{path.name}.partial")
    file, earlier = SessionFile(path, name, may_be_damaged=True), {}
    with contextlib.suppress(UsageError):
        earlier = load_sessions(path) if has_content(path) else {}
    if name and not sessions.is_numbered(name):
        earlier = {name: earlier[name]} if name in earlier else {}
    file.replace([each for part in earlier.values() for each in part.exchanges.items], earlier)
    return file


def _exchanges_of(parts: dict[str, Recording]) -> list[Recorded]:
    return [recorded for part in parts.values() for recorded in part.exchanges]


def _index_of(recorded: Recorded, recording: Recording) -> int:
    """Searches from the end, where the exchange nearly always is."""
    exchanges = recording.exchanges
    return next(index for index in reversed(range(len(exchanges))) if exchanges[index] is recorded)
