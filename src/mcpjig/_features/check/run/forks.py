"""Forking a Python server's later starts, from a parent that loads the SDK during the first.

The first start is always cold, and so is each one in which a tool may be called. A forked start
that fails is not judged, but made again cold.
"""

from mcpjig._features.check.run.time_zone import in_other_zone, why_zone_stays
from mcpjig._wire.transport.python.forking import ForkPool
from mcpjig._wire.transport.targets import Target


class Forks:
    def __init__(self) -> None:
        self._pool = ForkPool()

    @property
    def is_usable(self) -> bool:
        return self._pool.has_parent

    def prepare(self, target: Target) -> None:
        """The cold start loads the SDK in this machine's time zone, so the parent uses another."""
        elsewhere = target if why_zone_stays(target) else in_other_zone(target)
        self._pool.preload(elsewhere)

    def speed_up(self, target: Target) -> Target:
        return self._pool.speed_up(target) if self.is_usable else target

    def close(self) -> None:
        self._pool.close()
