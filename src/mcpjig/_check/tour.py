"""Connecting in each revision that is wanted, one after the other, and probing there."""

from dataclasses import dataclass, field

from mcpjig._check.catalogue import PROBES
from mcpjig._check.openings import Opening, Openings
from mcpjig._check.plan import Plan
from mcpjig._check.probe import Probe
from mcpjig._check.probes.requests import unknown_method
from mcpjig._check.runner import Runner
from mcpjig._check.visit import ANSWERS, Visit
from mcpjig._client.opening import NotServed
from mcpjig._client.session import Session
from mcpjig._errors import Error, UsageError
from mcpjig._protocol import revisions
from mcpjig._protocol.revisions import HANDSHAKE, Span
from mcpjig._rules.traffic_rules.http import TURNED_AWAY
from mcpjig._transcript.events import HttpResponse


@dataclass
class Tour:
    openings: Openings
    visits: list[tuple[Visit, Runner]] = field(default_factory=list)
    unreached: Opening | None = None
    """The attempt at which the tour had to stop."""


async def make_tour(plan: Plan) -> Tour:
    tour = Tour(Openings(plan))
    harmful: set[tuple[Probe, str]] = set()
    for wanted in _itinerary(plan):
        if set(wanted) & set(tour.openings.served):
            continue
        opening = await _open(plan, wanted)
        if opening.failure and _is_out_of_reach(opening, tour):
            tour.unreached = opening
            break
        tour.openings.made.append(opening)
        if opening.failure:
            if wanted == revisions.ALL and not plan.required and not plan.every_revision:
                break
            continue
        visit = Visit(plan, opening.session, lacks_stateless_era=_fell_back(opening))
        try:
            if visit.revision in plan.required or plan.every_revision or not plan.required:
                tour.visits.append((visit, runner := Runner(visit, harmful)))
                await runner.run(PROBES)
        finally:
            await visit.close()
    tour.openings.unknown_methods_harm = (unknown_method, "") in harmful
    return tour


def _itinerary(plan: Plan) -> list[Span]:
    """Only an attempt that may fall back can tell a silent older server from a slow one."""
    if not plan.required and not plan.every_revision:
        return [revisions.ALL, HANDSHAKE]
    named = revisions.ALL if plan.every_revision else plan.required
    return [
        revisions.ALL if revision.stateless else (revision,)
        for revision in reversed(revisions.ALL)
        if revision in named
    ]


def _fell_back(opening: Opening) -> bool:
    return opening.wanted == revisions.ALL and not opening.session.revision.stateless


async def _open(plan: Plan, wanted: Span) -> Opening:
    plan.show_progress("Connecting", "")
    session = Session(plan.target, timeout=plan.timeout, answers=ANSWERS)
    try:
        await session.open(wanted, timeout=plan.start_timeout)
    except UsageError:
        raise
    except Error as failure:
        return Opening(wanted, session, failure)
    return Opening(wanted, session, None)


def _is_out_of_reach(opening: Opening, tour: Tour) -> bool:
    """Once a server has been reached, failing to open is an answer about that revision."""
    if isinstance(opening.failure, NotServed) or hasattr(opening.session, "greeting"):
        return False
    statuses = [e.status for e in opening.session.recorder if isinstance(e, HttpResponse)]
    never_answered = opening.session.recorder.transport == "http" and not statuses
    turned_away = bool(statuses) and statuses[-1] in TURNED_AWAY
    return not tour.openings.served or never_answered or turned_away
