"""A run's figures for people: confusion matrices, and cost by case and model."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from mcpjig._evals.attempts import Attempts
from mcpjig._evals.offer import INSTRUCTIONS
from mcpjig._evals.queries import NO_TOOL, Query
from mcpjig._evals.runner import Results
from mcpjig._models.spend import Spend, dollars
from mcpjig._protocol.quoting import excerpt
from mcpjig._report.model import Table

_MOST_COLUMNS = 8


def confusion(results: Results, queries: Sequence[Query]) -> Iterator[Table]:
    """Shown if any pick was wrong. A tool that was never confused with another is left out."""
    rows: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for query in queries:
        if query.tools:
            rows[query.tools] += results.first[query.name].picks
    rows = {tools: picks for tools, picks in rows.items() if picks.keys() - tools}
    if not rows:
        return
    title = f"Confusion: {results.player}"
    names = sorted({name for tools, picks in rows.items() for name in (*tools, *picks)}, key=_order)
    labelled = {" or ".join(map(_label, tools)): rows[tools] for tools in sorted(rows)}
    if len(names) <= _MOST_COLUMNS:
        cells = [(it, *(str(picks[name]) for name in names)) for it, picks in labelled.items()]
        columns = ("Expected \\ picked", *map(_label, names))
    else:
        columns = ("Expected", "Picked", "Times")
        cells = [
            (expected, _label(name), str(times))
            for expected, picks in labelled.items()
            for name, times in picks.most_common()
        ]
    yield Table(title=title, columns=columns, rows=tuple(cells))


def regressions(
    results: Results, queries: Sequence[Query], changes: dict[str, str]
) -> Iterator[Table]:
    """For each case that broke: where its picks went, beside what changed in those tools."""
    broken = {it.queries[0] for it in results.comparison.singles} if results.comparison else ()
    for query in (query for query in queries if query.name in broken):
        before, after = (results.on(query.name, side).picks for side in ("old", "new"))
        names = [*query.tools, *before, *after, *changes.keys() & {INSTRUCTIONS}]
        yield Table(
            title=f"Regression: {excerpt(query.name, 80)} ({results.player})",
            columns=("Tool", "Picked before", "Picked now", "Change"),
            rows=tuple(
                (_label(it), str(before[it]), str(after[it]), excerpt(changes.get(it, ""), 1000))
                for it in dict.fromkeys(names)
            ),
        )


def costs(results: Results, judge: str) -> Table:
    def row(label: str, scored: Attempts, spend: Spend) -> tuple[str, ...]:
        right = str(scored.count) if scored.count.total else ""
        tokens = "unknown" if spend.tokens is None else f"{spend.tokens:,}"
        cost = "unknown" if spend.cost is None else dollars(spend.cost)
        return excerpt(label, 80), right, f"{spend.calls:,}", tokens, cost

    rows = [row(name, tried, results.of(name).spend) for name, tried in results.first.items()]
    everything = results.everything
    if everything.judging.calls:
        rows.append(row(f"(the judge, {judge})", Attempts(), everything.judging))
    rows.append(row("(all)", results.floored, everything.spend + everything.judging))
    columns = ("Case", "Right", "Calls", "Tokens", "Cost")
    return Table(title=results.player, columns=columns, rows=tuple(rows))


def _order(name: str) -> tuple[bool, str]:
    return name == NO_TOOL, name


def _label(name: str) -> str:
    return "(no tool)" if name == NO_TOOL else excerpt(name, 64) or "(unreadable)"
