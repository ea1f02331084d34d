"""The recording side of a transcript: it numbers events and keeps memory bounded."""

import heapq
import math
import threading
import time
import weakref
from collections.abc import Iterator
from operator import attrgetter
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from mcpjig._core.protocol.limits import MAX_MESSAGE_BYTES
from mcpjig._core.protocol.quoting import STDERR_HEADING
from mcpjig._core.secrets.assignments import may_name_secret
from mcpjig._core.secrets.redactor import Redactor
from mcpjig._core.transcript import events
from mcpjig._core.transcript.events import Event, Message, Stderr
from mcpjig._core.transcript.stderr_excerpt import last_exception, last_lines
from mcpjig._core.transcript.window import Window

E = TypeVar("E", bound=Event)

MAX_EVENTS = 50_000
MAX_BYTES = 2 * MAX_MESSAGE_BYTES
# Of log and progress notifications. A check keeps several transcripts at once.
MAX_LOG_BYTES = 16 * 1024 * 1024
MAX_STDERR_BYTES = 1024 * 1024
MAX_STDERR_EVENTS = 5_000
# The opening exchange says what was negotiated, so the first events are never dropped.
OPENING_EVENTS = 30
_MAX_SHOWN_STDERR = 100_000
_LARGE_BYTES = 2000

_number_of = attrgetter("number")


class _UnseenTraffic:
    """Gives a redactor the messages and headers that it has not seen yet.

    It is called when something is shown, so recording an event costs nothing more. The reference is
    weak because a result keeps its redactor, and must not keep the whole transcript alive.
    """

    def __init__(self, recorder: "Recorder") -> None:
        self._recorder = weakref.ref(recorder)
        self._last_seen = 0

    def __call__(self) -> Iterator[Any]:
        recorder = self._recorder()
        if recorder is None or recorder.count == self._last_seen:
            return
        last_large = None
        for event in recorder.traffic_after(self._last_seen):
            self._last_seen = event.number
            if isinstance(event, Message) and may_name_secret(event.raw):
                value = event.decoded.value
                # A check gets the same listing dozens of times, under other ids.
                if len(event.raw) > _LARGE_BYTES and isinstance(value, dict):
                    if (rest := value | {"id": None}) == last_large:
                        continue
                    last_large = rest
                yield value
            elif isinstance(event, events.HttpRequest | events.HttpResponse):
                yield dict(event.headers)
            elif isinstance(event, events.UpstreamRequest):
                yield [dict(event.headers), dict(parse_qsl(event.url.partition("?")[2]))]


class Recorder:
    def __init__(self) -> None:
        self.transport: events.TransportKind = "stdio"
        self.redactor = Redactor(traffic=_UnseenTraffic(self))
        self.count = 0
        self.process_began = 0
        """The number of the last event before the server's latest process started."""
        self._opening: list[Event] = []
        self._traffic: Window[Event] = Window(MAX_EVENTS, MAX_BYTES)
        # Kept separately, so that a chatty server cannot push the messages out.
        self._logs: Window[Event] = Window(MAX_EVENTS, min(MAX_BYTES, MAX_LOG_BYTES))
        self._stderr: Window[Event] = Window(MAX_STDERR_EVENTS, MAX_STDERR_BYTES)
        self._began = time.monotonic()
        self._adding = threading.RLock()  # An upstream's stand-in adds from threads of its own.

    def __iter__(self) -> Iterator[Event]:
        return heapq.merge(
            [*self._opening, *self._traffic], self._logs, self._stderr, key=_number_of
        )

    @property
    def dropped(self) -> int:
        return self._traffic.dropped + self._logs.dropped

    def add(self, event: E, size: int = 0) -> E:
        with self._adding:
            self.count = event.number = self.count + 1
            event.time = time.monotonic() - self._began
            if type(event) is Stderr:
                self._stderr.add(event, size)
            elif len(self._opening) < OPENING_EVENTS and not self._traffic and size < 2**20:
                self._opening.append(event)
            elif isinstance(event, Message) and event.is_log:
                self._logs.add(event, size)
            else:
                self._traffic.add(event, size)
        return event

    def traffic_after(self, number: int) -> list[Event]:
        """The events after `number`, except stderr. The cost does not grow with earlier events."""
        count = self.count - number
        recent = [*self._opening[-count:], *self._traffic.newest(count), *self._logs.newest(count)]
        return sorted((event for event in recent if event.number > number), key=_number_of)

    def add_stderr(self, data: bytes) -> None:
        self.add(Stderr(data), len(data))

    def stderr(self, *, after: int = 0, before: int | None = None) -> str:
        later = [event for event in self._stderr if after < event.number < (before or math.inf)]
        chunks = [event.data for event in later if isinstance(event, Stderr)]
        return b"".join(chunks).decode(errors="backslashreplace")

    def stderr_tail(self, count: int | None = None) -> list[str]:
        """The end of stderr, safe to show, under a heading. Empty if there is none.

        That is `count` lines or, for a server that has died, its last exception whole.
        """
        text = self.redactor.fragment(self.stderr(after=self.process_began)[-_MAX_SHOWN_STDERR:])
        lines = last_lines(text, count) if count else last_exception(text)
        return [f"  {STDERR_HEADING}", *(f"    {line}" for line in lines)] if lines else []
