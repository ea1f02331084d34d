"""One report from every player's results."""

from collections.abc import Iterator, Sequence

from mcpjig._evals import tables
from mcpjig._evals.attempts import Attempts
from mcpjig._evals.players import AGENT
from mcpjig._evals.regression import RERUNS
from mcpjig._evals.runner import Results
from mcpjig._evals.selection import Selection
from mcpjig._evals.stage import HOW_TO_ALLOW
from mcpjig._evals.statistics import percent
from mcpjig._evals.verdicts import Verdicts, figures, rate_of
from mcpjig._protocol.quoting import counted, excerpt, listed
from mcpjig._report.model import Case, Level, Report, Table
from mcpjig._report.stored import from_json, to_json
from mcpjig._transcript.redaction import Redactor


def report_on(selection: Selection, runs: Sequence[Results], judge: str, fail_on: Level) -> Report:
    plan, tried = selection.new.plan, selection.tried
    verdicts = [
        Verdicts(
            results=results,
            queries=tried,
            floor=plan.floor,
            changes=selection.changes,
            fail_on=fail_on,
            suffix=f" [{results.player}]" if len(runs) > 1 else "",
        )
        for results in runs
    ]
    cases: list[Case] = []
    for query in plan.queries:
        aside = selection.set_aside(query)
        cases += [aside] if aside else [each.case(query) for each in verdicts]
    return Report(
        command="eval",
        cases=tuple(cases),
        findings=(*selection.findings(), *(it for each in verdicts for it in each.findings())),
        measurements=_measurements(runs),
        summary={label: text for label, text in _summary(selection, runs) if text},
        tables=tuple(table for it in runs if tried for table in _tables(selection, it, judge)),
        fail_on=fail_on,
    )


def redacted(report: Report, redactor: Redactor) -> Report:
    """A model repeats what tools tell it, and a tool may tell it a secret."""
    return from_json(redactor.value(to_json(report)))


def _tables(selection: Selection, results: Results, judge: str) -> Iterator[Table]:
    yield from tables.regressions(results, selection.tried, selection.changes)
    yield from tables.confusion(results, selection.tried)
    yield tables.costs(results, judge)


def _measurements(runs: Sequence[Results]) -> dict[str, float]:
    floored = Attempts(attempt for results in runs for attempt in results.floored)
    measured = figures(floored, Attempts(it for results in runs for it in results.everything))
    for results in runs if len(runs) > 1 else ():
        own = figures(results.floored, results.everything)
        measured |= {f"{name} [{results.player}]": own[name] for name in ("rate", "cost_usd")}
    return measured


def _summary(selection: Selection, runs: Sequence[Results]) -> Iterator[tuple[str, str]]:
    offer, plan = selection.new, selection.new.plan
    distractors = f", among {counted(len(plan.distractors), 'distractor')}"
    yield "Offered", counted(len(offer.own), "tool") + (distractors if plan.distractors else "")
    times = "once" if plan.repeats == 1 else f"{plan.repeats:,} times"
    cases = counted(len(selection.tried), "case")
    yield "Tried", f"{cases}, each {times}, against a floor of {percent(plan.floor)}"
    rates = {it.player: it.floored.tally for it in runs}
    yield "Right", "\n".join(f"{name}: {rate_of(it)}" for name, it in rates.items() if it.total)
    yield "Snapshot", _comparison(selection, runs) if selection.old else ""

    attempts = [attempt for results in runs for attempt in results.everything]
    episodes = [attempt.episode for attempt in attempts]
    assert selection.stage
    made = [
        it.call.name for episode in episodes for it in episode.outputs if it.call.malformed is None
    ]
    called = [name for name in made if name in selection.stage.allowed]
    names = listed(map(excerpt, dict.fromkeys(called)))
    yield "Called", f"{names} ({counted(len(called), 'call')})" if called else "no tool"
    withheld = {name for episode in episodes for name in episode.withheld}
    for query in plan.queries:
        withheld.update(selection.stage.lacks(query) if query.end_to_end else ())
    if withheld:
        yield "Withheld", f"{listed(map(excerpt, sorted(withheld)))}. {HOW_TO_ALLOW}"
    if blocked := sum(attempt.blocked for attempt in attempts):
        yield "Not scored", f"{counted(blocked, 'attempt')} that a withheld call may have spoilt"
    if gate_misses := selection.stage.unmatched:
        yield "Allowed in vain", f"No tool matches {listed(map(excerpt, gate_misses))}."
    if any(results.player == AGENT for results in runs):
        yield "Agent", "It saw only the server. What it spent is not counted, and no cap covers it."
    replies = [reply for it in attempts for reply in (*it.episode.replies, *it.judging)]
    if replayed := sum(reply.replayed for reply in replies):
        told = f"{replayed:,} of {len(replies):,} replies, from {plan.replies}."
        yield "Replayed", f"{told} The cost shown is what they took live."
    if any(reply.cost is None for reply in replies):
        yield "Cost", "Not known for every reply. --price gives a model's price."


def _comparison(selection: Selection, runs: Sequence[Results]) -> str:
    if not selection.changes:
        return "Nothing that a model reads has changed, so nothing can have regressed."
    lines = [f"Changed: {listed(map(excerpt, selection.changes))}."]
    for results in runs:
        if found := results.comparison:
            lines.append(
                f"{results.player}: {len(found.suspects):,} of "
                f"{counted(len(selection.compared), 'case')} dropped and ran {RERUNS} more times "
                f"on each side, where {len(found.singles):,} dropped again beyond chance."
            )
        else:
            lines.append(f"{results.player} was not compared.")
    if rest := len(selection.tried) - len(selection.compared):
        lines.append(f"Not compared: {counted(rest, 'case')}, end to end or for a new tool.")
    return "\n".join(lines)
