"""Making calls, judging each, and handing what is wrong to `Bugs`."""

from collections.abc import Sequence

from mcpjig._fuzz.bugs import Bugs
from mcpjig._fuzz.clock import Clock
from mcpjig._fuzz.driver import Driver
from mcpjig._fuzz.judging import faults_of
from mcpjig._fuzz.limits import differences
from mcpjig._fuzz.plan import Plan
from mcpjig._fuzz.runtime_errors import gist
from mcpjig._fuzz.steps import Case, Outcome, Step, case_of
from mcpjig._fuzz.subject import Subject
from mcpjig._schema.places import leaves
from mcpjig._schema.strings import words_in
from mcpjig._schema.walking import Path

_DELAYS = {"sleep", "delay", "wait", "seconds", "secs", "duration", "timeout", "ms"}
_SHARED_PHASES = ("sequences", "preparing", "shrinking")
_HEAVY_SECONDS = 0.25
_HEAVY_CHARACTERS = 500_000


class Lab:
    def __init__(self, plan: Plan, driver: Driver, subjects: Sequence[Subject]) -> None:
        self.plan = plan
        self.driver = driver
        self.subjects = {subject.name: subject for subject in subjects}
        self.clock = Clock(plan.duration, overtime=plan.timeout)
        self.bugs = Bugs(self)
        self.unfit_for_sequences: set[str] = set()
        """The tools that have killed the server at the end of one."""

    def is_done_with(self, subject: Subject) -> bool:
        own = subject.calls.total() - sum(subject.calls[it] for it in _SHARED_PHASES)
        return own >= self.plan.calls or subject.limits.is_spent

    def has_time_for(self, subject: Subject) -> bool:
        return not self.is_done_with(subject) and self.clock.has_time_for(subject)

    def is_fit_for_sequences(self, subject: Subject) -> bool:
        is_quick = (
            subject.fastest < _HEAVY_SECONDS if subject.proof else subject.endings["answered"]
        )
        is_fatal = subject.limits.is_spent or subject.name in self.unfit_for_sequences
        return bool(is_quick) and not is_fatal

    def renewed(self, case: Case) -> Case:
        return tuple(self.subjects[step.tool].renewed(step) for step in case)

    def varied(self, subject: Subject, arguments: dict[str, object], wrong: str = "") -> Case:
        """The tool's usual case, with other arguments."""
        *before, step = subject.base
        return self.renewed((*before, step.with_arguments(arguments, wrong)))

    async def works(self, case: Case, phase: str) -> bool:
        outcomes = await self.attempt(case, phase)
        return len(outcomes) == len(case) and outcomes[-1].worked

    async def attempt(
        self, case: Case, phase: str, earlier: Sequence[Outcome] = ()
    ) -> list[Outcome]:
        """The outcomes so far. They end early with a call that is held back, or that is fatal."""
        outcomes = list(earlier)
        if not all(self.subjects[step.tool].permits(step) for step in case):
            return outcomes
        for step in case:
            subject = self.subjects[step.tool]
            is_own = step is case[-1] or phase == "sequences"
            outcomes.append(
                outcome := await self._call(step, outcomes, phase if is_own else "preparing")
            )
            await self._learn(subject, outcomes, phase)
            for fault in outcome.faults:
                await self.bugs.investigate(fault, list(outcomes), phase)
            if outcome.was_fatal:
                await self.driver.revive()
                break
        return outcomes

    async def play(self, case: Case, phase: str, *, hurried: bool = False) -> list[Outcome]:
        """Like `attempt`, but nothing is concluded. If `hurried`, a short silence is a hang."""
        outcomes: list[Outcome] = []
        for step in case:
            outcomes.append(await self._call(step, outcomes, phase, hurried=hurried))
            if outcomes[-1].was_fatal:
                break
        return outcomes

    async def _call(
        self, step: Step, earlier: list[Outcome], phase: str, *, hurried: bool = False
    ) -> Outcome:
        subject, step = self.subjects[step.tool], step.resolved(earlier)
        # Until a tool has done its work once, nothing says how long that takes.
        limit = max(
            self.plan.timeout * (1 if subject.endings["worked"] else 2), 3 * subject.slowest
        )
        if hurried:
            limit = min(limit, max(1.0, 10 * subject.slowest))
        outcome = await self.driver.call(step, subject.tool, subject.output, limit)
        if outcome.ending == "hung" and (delay := _delay_asked(step, limit)):
            outcome.ending = "slow"
            subject.limits.note_cost(*delay)
        outcome.faults = faults_of(outcome, subject.tool, self.plan)
        if outcome.faults and not outcome.evidence:
            outcome.evidence = self.driver.evidence()
        subject.calls[phase] += 1
        subject.endings["worked" if outcome.worked else outcome.ending] += 1
        return outcome

    async def _learn(self, subject: Subject, outcomes: list[Outcome], phase: str) -> None:
        outcome, step = outcomes[-1], outcomes[-1].step
        if outcome.ending == "answered":
            subject.limits.note_answer(step.arguments)
            subject.slowest = max(subject.slowest, outcome.seconds)
        if step.wrong:
            return
        if outcome.worked:
            subject.fastest = min(subject.fastest, outcome.seconds)
            if not subject.proof and not outcome.faults and phase != "sequences":
                subject.adopt(list(outcomes))
        elif outcome.ending == "answered":
            subject.refusals.add(gist(outcome.text))
        if _is_heavy(subject, outcome):
            odd = differences(step.arguments, subject.usual).items()
            sizes = [(path, it) for path, it in odd if type(it) in (int, float) and abs(it) >= 2]
            # Once more, since a busy machine makes any call slow now and then.
            if len(sizes) == 1 and (
                outcome.seconds > self.plan.timeout / 5
                or _is_heavy(subject, (await self.play(case_of(outcomes), "shrinking"))[-1])
            ):
                subject.limits.note_cost(*sizes[0])


def _is_heavy(subject: Subject, outcome: Outcome) -> bool:
    usual = subject.fastest if subject.endings["worked"] else 0
    is_slow = outcome.seconds > 1.5 * usual + _HEAVY_SECONDS and not outcome.was_fatal
    return is_slow or len(outcome.text) > _HEAVY_CHARACTERS


def _delay_asked(step: Step, limit: float) -> tuple[Path, float] | None:
    """An argument that may have told the tool to take that long."""
    for path, value in leaves(step.arguments):
        words = {*words_in(str(path[-1]))}
        seconds = value / (1000 if "ms" in words else 1) if type(value) in (int, float) else 0
        if words & _DELAYS and seconds >= limit / 2:
            return path, value
    return None
