"""Sharing a run's time."""

import time
from collections import defaultdict


class Clock:
    """Each worker gets a share by its weight, and those who finish early leave theirs to the rest.

    A hang may use up the run. Those who have had less than half of their share then get up to
    `overtime` more, so that one tool cannot keep the others from being tested.
    """

    def __init__(self, duration: float, overtime: float) -> None:
        self.duration = duration
        self.reserve = 0.0
        """Seconds at the end that are not shared out."""
        self.weights: dict[object, float] = {}
        """Of those who still have work."""
        self._overtime = overtime
        self._spent: defaultdict[object, float] = defaultdict(float)
        self._began = self._turn_began = time.monotonic()
        self._current: object = None

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def is_over(self) -> bool:
        return self.elapsed >= self.duration + self._overtime

    def give_turn(self, worker: object) -> None:
        now = time.monotonic()
        self._spent[self._current] += now - self._turn_began
        self._current, self._turn_began = worker, now

    def has_time_for(self, worker: object) -> bool:
        self.give_turn(self._current)
        shared = self.duration - self.reserve
        left = shared - sum(spent for it, spent in self._spent.items() if it not in self.weights)
        share = left * self.weights[worker] / sum(self.weights.values())
        if self.elapsed < shared:
            return self._spent[worker] < share
        fair = shared * self.weights[worker] / max(len(self._spent) - 1, sum(self.weights.values()))
        return not self.is_over and self._spent[worker] < fair / 2

    def grant_overtime(self, seconds: float) -> None:
        """For what must follow the search, however long that took."""
        self._overtime = max(self.elapsed - self.duration, 0) + seconds
