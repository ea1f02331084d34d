"""A suite without a model: the advice that a ranking of the tools can give."""

from collections.abc import Iterator
from math import inf

from mcpjig._evals import rules
from mcpjig._evals.queries import NO_TOOL, Query
from mcpjig._evals.selection import Selection
from mcpjig._protocol.quoting import brief, counted, excerpt, listed
from mcpjig._ranking.advice import CAVEAT, Method, Placing, Request, advise
from mcpjig._ranking.ranker import Confusable
from mcpjig._report.model import Case, Finding, Level, Report, at_least


def report_on(selection: Selection, method: Method, fail_on: Level) -> Report:
    ranked = [query for query in selection.tried if _wanted(query)]
    advice = advise(
        [Request(query.user, _wanted(query)) for query in ranked],
        list(selection.new.tools.values()),
        old_tools=list(selection.old.tools.values()) if selection.old else None,
        method=method,
    )
    placings = {query.name: it for query, it in zip(ranked, advice.placings, strict=True)}
    told = {it.name: found for it in ranked if (found := _finding(it, placings[it.name]))}
    first = sum(placing.rank == 1 for placing in advice.placings)
    return Report(
        command="eval",
        cases=tuple(
            selection.set_aside(it) or _case(it, placings.get(it.name), told.get(it.name), fail_on)
            for it in selection.new.plan.queries
        ),
        findings=(
            *selection.findings(),
            *told.values(),
            *_confusables(advice.confusables, selection),
        ),
        measurements={"ranked": len(ranked), "ranked_first": first},
        summary={
            "Offline": f"{method} ranks an expected tool first in {first:,} of "
            f"{counted(len(ranked), 'case')}. No model was asked, and no tool was called.",
            "Advisory": CAVEAT,
        },
        tables=tuple(advice.tables()),
        fail_on=fail_on,
    )


def _wanted(query: Query) -> list[str]:
    return [name for name in query.tools or query.steps[:1] if name != NO_TOOL]


def _case(query: Query, placing: Placing | None, finding: Finding | None, fail_on: Level) -> Case:
    if placing is None:
        reason = "It expects no tool, so there is nothing to rank."
        return Case(name=query.name, status="skipped", reason=reason)
    return Case(
        name=query.name,
        status="failed" if finding and at_least(finding.level, fail_on) else "passed",
        reason=f"Advisory: {_rank(placing.rank)}, by wording alone.",
        rule=finding.rule if finding else "",
    )


def _finding(query: Query, placing: Placing) -> Finding | None:
    tool, said = " or ".join(map(excerpt, _wanted(query))), brief(query.user, 200)
    if placing.lost_words and (placing.rank or inf) > (placing.old_rank or inf):
        return rules.LOST_VOCABULARY.finding(
            f"{tool} no longer says {listed(map(brief, placing.lost_words))}. For {said} it was "
            f"{_rank(placing.old_rank)}, and is now {_rank(placing.rank)}.",
            **query.place(),
        )
    if placing.rank == 1:
        return None
    rival = f", and {excerpt(placing.rival)} first" if placing.rival else ""
    message = f"For {said}, {tool} is {_rank(placing.rank)}{rival}."
    if placing.old_rank not in (None, placing.rank):
        message += f" In the snapshot it was {_rank(placing.old_rank)}."
    return rules.OUTRANKED.finding(message, **query.place())


def _confusables(pairs: tuple[Confusable, ...], selection: Selection) -> Iterator[Finding]:
    own = {tool["name"] for tool in selection.new.own}
    for pair in pairs:
        one, other = sorted(pair.names, key=lambda name: name not in own)
        if one in own:
            yield rules.CONFUSABLE_TOOLS.finding(
                f"{excerpt(one)} and {excerpt(other)} say much the same.",
                subject=f"tool:{one}",
                other_subjects=(f"tool:{other}",),
            )


def _rank(rank: int | None) -> str:
    return "unranked" if rank is None else "ranked first" if rank == 1 else f"ranked number {rank}"
