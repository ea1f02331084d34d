"""Trying every case on one player, and again on the old definitions where they differ."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from mcpjig._evals import regression
from mcpjig._evals.attempts import Attempt, Attempts
from mcpjig._evals.judge import judged
from mcpjig._evals.offer import Offer
from mcpjig._evals.players import Player
from mcpjig._evals.queries import Query
from mcpjig._evals.regression import Comparison, Side
from mcpjig._evals.scoring import score
from mcpjig._evals.selection import Selection
from mcpjig._evals.statistics import Count
from mcpjig._evals.together import together
from mcpjig._models.model import Model


@dataclass
class Results:
    """One player's attempts, by the case's name."""

    player: str
    first: dict[str, Attempts]
    """Those that the floor is held against."""
    further: dict[tuple[str, Side], Attempts] = field(default_factory=lambda: defaultdict(Attempts))
    """Those that the comparison with the snapshot took."""
    comparison: Comparison | None = None

    def on(self, name: str, side: Side) -> Attempts:
        first = self.first[name] if side == "new" else []
        return Attempts([*first, *self.further.get((name, side), ())])

    def of(self, name: str) -> Attempts:
        return Attempts(self.on(name, "new") + self.on(name, "old"))

    @property
    def floored(self) -> Attempts:
        return Attempts(attempt for attempts in self.first.values() for attempt in attempts)


def everything(runs: Iterable[Results]) -> Attempts:
    return Attempts(it for results in runs for name in results.first for it in results.of(name))


@dataclass(frozen=True)
class Runner:
    selection: Selection
    judge: Model | None
    on_attempt: Callable[[], None]

    async def run(self, player: Player) -> Results:
        new, old = self.selection.new, self.selection.old
        queries = {query.name: query for query in self.selection.tried}
        repeats = new.plan.repeats
        tried = await together(self._try(player, query, new, repeats) for query in queries.values())
        results = Results(player.name, dict(zip(queries, tried, strict=True)))

        async def sample(name: str, side: Side, times: int) -> Count:
            offer = old if old and side == "old" else new
            attempts = await self._try(player, queries[name], offer, times)
            results.further[name, side] += attempts
            return attempts.tally

        compared = self.selection.compared if player.reads_offer else ()
        counts = {query.name: results.first[query.name].tally for query in compared}
        if counts := {name: count for name, count in counts.items() if count.total}:
            results.comparison = await regression.compare(counts, sample, repeats)
        return results

    async def _try(self, player: Player, query: Query, offer: Offer, times: int) -> Attempts:
        return Attempts(await together(self._once(player, query, offer) for _ in range(times)))

    async def _once(self, player: Player, query: Query, offer: Offer) -> Attempt:
        attempt = score(query, await player.play(query, offer, self.selection.stage), offer)
        if self.judge and query.judge and attempt.scored and not attempt.miss:
            attempt = await judged(attempt, query, self.judge)
        self.on_attempt()
        return attempt
