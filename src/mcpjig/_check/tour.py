"""Connecting in each revision that is wanted, one after the other, and probing there."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from mcpjig._check.authorization.evidence import Evidence
from mcpjig._check.catalogue import AUTH_RULES, PROBES
from mcpjig._check.openings import Opening, Openings
from mcpjig._check.plan import Plan
from mcpjig._check.prober import BOGUS_CALL
from mcpjig._check.probes.requests import unknown_method
from mcpjig._check.runner import Runner
from mcpjig._check.visit import ANSWERS, Harms, Visit, turned_away
from mcpjig._client.opening import NotServed
from mcpjig._client.refusals import refusal_in
from mcpjig._client.session import Session
from mcpjig._errors import Error, UsageError
from mcpjig._protocol import revisions
from mcpjig._protocol.revisions import HANDSHAKE, Span
from mcpjig._rules.rule import ANY_HTTP
from mcpjig._transcript.events import HttpRequest, HttpResponse
from mcpjig._transport.targets import Http


@dataclass
class Tour:
    openings: Openings
    visits: list[tuple[Visit, Runner]] = field(default_factory=list)
    unreached: Opening | None = None
    """The attempt at which the tour had to stop."""
    authorization: list[Evidence] = field(default_factory=list)
    """For each revision in which the server proved to be protected."""


async def make_tour(plan: Plan) -> Tour:
    tour, harms = Tour(Openings(plan)), Harms()
    for wanted in _itinerary(tour.openings):
        opening = await _open(plan, wanted)
        if opening.failure and _is_out_of_reach(opening, tour):
            tour.unreached = opening
            break
        tour.openings.made.append(opening)
        if opening.failure:
            continue
        visit = Visit(plan, opening.session, harms, lacks_stateless_era=_fell_back(opening))
        runner = Runner(visit)
        try:
            if visit.revision in plan.required or plan.every_revision or not plan.required:
                tour.visits.append((visit, runner))
                await runner.run(PROBES)
                if not runner.gone and any(map(plan.selection.runs, AUTH_RULES)):
                    await _prompt_a_sign_in(visit)
        finally:
            await visit.close()
        if runner.gone:
            tour.unreached = Opening((visit.revision,), visit.session, runner.gone)
            break
    tour.openings.unknown_methods_harm = harms.blames(unknown_method)
    if any(map(plan.selection.runs, AUTH_RULES)):
        await _look_at_authorization(tour)
    return tour


async def _prompt_a_sign_in(visit: Visit) -> None:
    """A server may ask for one only at a call, which the selected rules need not have made."""
    target = visit.session.target
    can_sign_in = isinstance(target, Http) and target.auth and target.auth.flow != "stored"
    if can_sign_in and visit.declares("tools") and not _involves_a_token(visit):
        with contextlib.suppress(Error):
            await visit.session.ask("tools/call", BOGUS_CALL)


async def _look_at_authorization(tour: Tour) -> None:
    """Last, since a server may lock out a client that has sent wrong tokens."""
    plan, unreached = tour.openings.plan, tour.unreached
    visits = [it for it, runner in tour.visits if not runner.gone and _involves_a_token(it)]
    shut_out = unreached and not tour.visits and refusal_in(unreached.session)
    if not (visits or shut_out):
        return
    from mcpjig._check.authorization.gathering import Gatherer

    plan.show_progress("Checking authorization", "")
    gatherer = Gatherer(plan)
    tour.authorization = [await gatherer.after(visit) for visit in visits]
    if unreached and shut_out:
        tour.authorization.append(await gatherer.from_outside(unreached.session, unreached.wanted))


def _involves_a_token(visit: Visit) -> bool:
    return visit.transport in ANY_HTTP and any(
        (isinstance(event, HttpResponse) and event.status == 401)
        or (isinstance(event, HttpRequest) and "authorization" in map(str.lower, event.headers))
        for session in visit.sessions
        for event in session.recorder
    )


def _itinerary(openings: Openings) -> Iterator[Span]:
    """What to ask for next, given how the earlier attempts went.

    Only an attempt that may fall back can tell a silent older server from a slow one.
    """
    plan = openings.plan
    if plan.required or plan.every_revision:
        named = revisions.ALL if plan.every_revision else plan.required
        for revision in reversed(revisions.ALL):
            if revision in named and revision not in openings.served:
                yield revisions.ALL if revision.stateless else (revision,)
        return
    yield revisions.ALL
    if openings.stateless:
        yield HANDSHAKE
    # Some servers refuse a version that is too new for them, and do not say what would do.
    for older in reversed(HANDSHAKE[:-1]):
        refusal = openings.made[-1].failure
        hopeful = isinstance(refusal, NotServed) and not refusal.offered
        if hopeful and (not openings.stateless or older.name in openings.claimed):
            yield (older,)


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
    recorder = opening.session.recorder
    answered = any(isinstance(event, HttpResponse) for event in recorder)
    unreachable = recorder.transport == "http" and not answered
    return not tour.openings.served or unreachable or bool(turned_away(opening.session))
