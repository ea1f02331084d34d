"""Deadlines that count only the time that a server could use.

Time counts while the server sleeps or computes. It does not count while the server waits for a CPU,
or while our own event loop is held up. So a busy machine delays a verdict, and does not change it.
"""

import asyncio
import contextlib
import math
import os
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from functools import partial
from typing import Any

from mcpjig._core.errors import Error, RequestTimeout
from mcpjig._wire.transport.process.cpu_usage import CpuUsage, CpuUsageReader, own_delay

# A wait ends after this many times its limit, even if the server has not had its time by then.
MAX_STRETCH = 20
# How many times the server's CPU usage is sampled in a wait.
_STEPS = 20
# A reply that is quicker than this costs no sample at all.
_FIRST_SAMPLE = 0.1
# The kernel counts CPU time in units of this length, so faster sampling shows nothing new.
_SHORTEST_STEP = 0.01
# A timer that is later than this shows that replies, too, may be waiting to be read.
_LATE_TIMER = 0.25
# A server that is suspended for longer than this at a time is taken to be hung.
_LONGEST_SUSPENSION = 5.0


class Overloaded(RequestTimeout):
    """A wait ended before the server had had its time, which says nothing about the server."""


def too_busy(seconds: float) -> str:
    return (
        f"The machine is too busy: the server did not get its {seconds:g} s to answer "
        f"within {seconds * MAX_STRETCH:g} s. Try again with less load."
    )


class ServerClock:
    def __init__(self, find_pids: Callable[[], Collection[int]] = lambda: [os.getpid()]) -> None:
        """`find_pids` is called only in a long wait. By default the server runs in our process."""
        self._at_start = self.latest = CpuUsage(own_delay())
        self._reader = CpuUsageReader(find_pids)
        self._read_at = -math.inf
        self._suspended_at = math.inf
        self._unarmed: dict[Deadline, None] = {}
        self._arming: asyncio.TimerHandle | None = None

    def call_later(self, seconds: float, callback: Callable[..., object], *args: Any) -> "Deadline":
        deadline = Deadline(self, seconds, partial(callback, *args))
        if seconds < _FIRST_SAMPLE:
            deadline.arm()
            return deadline
        # Most deadlines are cancelled at once, so they share one timer until they need their own.
        self._unarmed[deadline] = None
        if not self._arming:
            self._arming = asyncio.get_running_loop().call_later(_FIRST_SAMPLE, self._arm_all)
        return deadline

    def _arm_all(self) -> None:
        deadlines, self._unarmed, self._arming = self._unarmed, {}, None
        for deadline in deadlines:
            deadline.arm()

    async def wait(self, futures: Iterable[asyncio.Future[Any]], seconds: float) -> "Deadline":
        """Returns when one of the futures is done, or the time is up. It cancels none of them."""
        expiry = asyncio.get_running_loop().create_future()
        deadline = self.call_later(seconds, expiry.set_result, None)
        try:
            await asyncio.wait([expiry, *futures], return_when=asyncio.FIRST_COMPLETED)
        finally:
            deadline.cancel()
        return deadline

    @contextlib.asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator["Deadline"]:
        """Like `asyncio.timeout`."""
        async with asyncio.timeout(None) as scope:
            deadline = self.call_later(seconds, scope.reschedule, 0)
            try:
                yield deadline
            finally:
                deadline.cancel()

    @contextlib.asynccontextmanager
    async def limit(self, seconds: float, error: Callable[[], Error]) -> AsyncIterator[None]:
        """Like `timeout`, but raises `error()`, or Overloaded if the machine is to blame."""
        try:
            async with self.timeout(seconds) as deadline:
                yield
        except TimeoutError:
            if not deadline.expired:
                raise
            raise (Overloaded(too_busy(seconds)) if deadline.overloaded else error()) from None

    def stopwatch(self) -> Callable[[], float]:
        """Gives a function that tells the server's time since now."""
        before, began = self._reader.read(), time.monotonic()
        return lambda: self._own_time(before, time.monotonic() - began)

    def own_time_since_start(self, elapsed: float) -> float:
        """The server's share of the seconds that have passed since it was started."""
        return elapsed if elapsed < _FIRST_SAMPLE else self._own_time(self._at_start, elapsed)

    def _own_time(self, before: CpuUsage, elapsed: float) -> float:
        after = self._reader.read()
        delay = after.own_delay - before.own_delay
        delay += sum(total - before.delays.get(key, 0) for key, total in after.delays.items())
        return min(elapsed, max(after.cpu - before.cpu, elapsed - delay, 0))

    def sample(self) -> bool:
        """Updates `latest`, and tells whether the server has work that it could be doing."""
        now = time.monotonic()
        if now - self._read_at >= _SHORTEST_STEP:
            before, self.latest, self._read_at = self.latest, self._reader.read(), now
            if not self.latest.is_suspended:
                self._suspended_at = math.inf
            elif not before.is_suspended or self.latest.cpu != before.cpu:
                self._suspended_at = now
        return self.latest.is_runnable or 0 <= now - self._suspended_at < _LONGEST_SUSPENSION


class Deadline:
    expired = False
    overloaded = False
    """Whether it expired at `MAX_STRETCH`, before the server had had its time."""

    _timer: asyncio.TimerHandle | None = None

    def __init__(self, clock: ServerClock, seconds: float, callback: Callable[[], object]) -> None:
        self._clock, self._remaining = clock, seconds
        self._callback: Callable[[], object] | None = callback
        self._usage, self._began = clock.latest, time.monotonic()

    def arm(self) -> None:
        """Set its first timer, counted from when it was made."""
        self._hard_limit = self._remaining * MAX_STRETCH
        self._step = max(self._remaining / _STEPS, _SHORTEST_STEP)
        self._schedule(min(self._remaining, max(self._step, _FIRST_SAMPLE)))

    def cancel(self) -> None:
        # The callback often leads back here, and such a cycle would keep a whole message alive.
        self._callback = None
        if self._timer:
            self._timer.cancel()
        else:
            self._clock._unarmed.pop(self, None)

    def _schedule(self, step: float) -> None:
        wait = self._began + step - time.monotonic()
        self._timer = asyncio.get_running_loop().call_later(wait, self._tick, step)

    def _tick(self, step: float) -> None:
        elapsed = time.monotonic() - self._began
        has_work = self._clock.sample()
        before, usage = self._usage, self._clock.latest
        self._usage = usage
        # A server that floods us waits for our reading, so our CPU time counts as the server's.
        computed = min(max(usage.cpu - before.cpu, usage.own_cpu - before.own_cpu), elapsed)
        if elapsed - step < _LATE_TIMER or usage.is_in_process:
            usable = 0 if has_work else elapsed - (usage.own_delay - before.own_delay)
            self._remaining -= max(computed, usable)
        self._hard_limit -= step
        if self._remaining > 0 and self._hard_limit > 0:
            self._began = time.monotonic()
            self._schedule(max(min(self._remaining, self._step), _SHORTEST_STEP))
        elif self._callback:
            self.expired, self.overloaded = True, self._remaining > 0
            self._callback()
