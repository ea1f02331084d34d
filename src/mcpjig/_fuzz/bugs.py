"""From a fault to a bug: one for each root cause, with the smallest case that shows it."""

import contextlib
import time
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from mcpjig._fuzz import rules
from mcpjig._fuzz.judging import death_of
from mcpjig._fuzz.limits import differences
from mcpjig._fuzz.rules import Fault
from mcpjig._fuzz.shrinking import Enough, Test, drop_steps, simplify_arguments
from mcpjig._fuzz.steps import Case, Outcome, Step, case_of
from mcpjig._report.model import Level
from mcpjig._schema.edge_numbers import LARGEST_USUAL
from mcpjig._schema.places import identity, leaves

if TYPE_CHECKING:
    from mcpjig._fuzz.lab import Lab

_MOST_CAUSES = 5
_MOST_TRIES = 120
_MOST_SECONDS = 6.0
_MOST_RESTARTS = {rules.CRASH: 4, rules.HANG: 2}
_MOST_RESTARTS_TO_BLAME = 12
# How long a server that has answered is watched for a death that comes later.
_LINGER = 0.3


@dataclass(eq=False)
class Bug:
    fault: Fault
    outcomes: list[Outcome]
    """Of the smallest case that is known to show it."""
    witness: Step
    phase: str
    first: Outcome
    fallbacks: list[Case] = field(default_factory=list)
    """Longer cases, for when the smallest relied on what earlier calls had left behind."""
    contrast: list[Outcome] = field(default_factory=list)
    """Of a case whose last answer should have been the same."""
    count: int = 1
    stands_alone: bool = True
    """False if it did not show again on a fresh server."""

    @property
    def level(self) -> Level:
        return "note" if self.is_far_fetched else self.fault.level

    @property
    def is_far_fetched(self) -> bool:
        """Whether it is a mere error that takes a number which no model is likely to send."""
        return self.fault.rule is not rules.CRASH and _is_far_fetched(self.witness)


def _is_far_fetched(step: Step) -> bool:
    sizes = (abs(it) for _, it in leaves(step.arguments) if isinstance(it, int | float) and it)
    return any(not 1 / LARGEST_USUAL <= size <= LARGEST_USUAL for size in sizes)


class Bugs:
    def __init__(self, lab: "Lab") -> None:
        self._lab = lab
        self._known: dict[tuple[str, str, str], Bug] = {}

    @property
    def found(self) -> list[Bug]:
        """Two causes that shrank to the same case are one."""
        distinct: dict[tuple[str, str], Bug] = {}
        for bug in self._known.values():
            calls = identity([[it.step.tool, it.step.arguments] for it in bug.outcomes])
            cause = bug.fault.cause if bug.fault.rule is rules.INVARIANT else ""
            if not self._lab.driver.was_answered_late(bug.first):
                distinct.setdefault((bug.fault.rule.id + cause, calls), bug)
        return list(distinct.values())

    def add(self, fault: Fault, outcomes: list[Outcome], phase: str, witness: Step) -> Bug | None:
        """Returns the bug if it is new."""
        if not self._lab.plan.selection.reports(fault.rule, f"tool:{witness.tool}"):
            return None
        key = (fault.rule.id, witness.tool, fault.cause)
        siblings = [it for it in self._known if it[:2] == key[:2]]
        if key not in self._known and witness.wrong and fault.rule is rules.UNHANDLED_EXCEPTION:
            key = (*key[:2], "invalid")  # Whatever is raised, the cause is a missing check.
        if key not in self._known and len(siblings) >= _MOST_CAUSES:
            key = siblings[-1]
        known = self._known.get(key)
        if known and not (known.is_far_fetched and not _is_far_fetched(witness)):
            known.count += 1
            return None
        self._known[key] = Bug(fault, outcomes, witness, phase, outcomes[-1])
        return self._known[key]

    async def investigate(self, fault: Fault, outcomes: list[Outcome], phase: str) -> None:
        lab, step = self._lab, outcomes[-1].step
        history = tuple(lab.driver.history)
        bug = Bug(fault, outcomes, step, phase, outcomes[-1])
        if fault.rule is rules.CRASH and (fault.rule.id, step.tool, fault.cause) not in self._known:
            await self._blame(bug, history)
        if new := self.add(bug.fault, bug.outcomes, phase, bug.witness):
            new.stands_alone = bug.stands_alone
            bug = new
            if not bug.first.was_fatal:
                bug.fallbacks = [case_of(outcomes), self._related(history), self._changes(history)]
            if bug.stands_alone:
                await self._shrink(bug)
        if bug.first.was_fatal and bug.stands_alone:
            subject = lab.subjects[bug.witness.tool]
            if phase == "sequences" and len(bug.outcomes) > len(subject.base):
                lab.unfit_for_sequences.add(subject.name)
            else:
                hung = fault.rule is rules.HANG
                subject.limits.note_death(bug.witness.arguments, subject.usual, hung=hung)

    async def confirm(self) -> None:
        """See each bug again on a fresh server, which is where a user will try it."""
        lab = self._lab
        bugs = sorted((it for it in self.found if it.fallbacks), key=lambda it: len(it.outcomes))
        if not bugs or not any(self._changes(bug.fallbacks[-1][:-1]) for bug in bugs):
            return
        await lab.driver.restart()
        unseen = [bug for bug in bugs if not await self._shows(bug, case_of(bug.outcomes))]
        for bug in unseen:
            bug.stands_alone = False
        for bug in unseen:
            with contextlib.suppress(Enough):
                fails = self._test(bug, restarts=30, afresh=True)
                for case in bug.fallbacks:
                    if len(case) > 1 and await fails(case):
                        bug.stands_alone = True
                        await drop_steps(case, fails)
                        break

    async def _blame(self, bug: Bug, history: Case) -> None:
        """The call in flight may not be the one that killed the server, or not by itself."""
        with contextlib.suppress(Enough):
            fails = self._test(bug, restarts=_MOST_RESTARTS_TO_BLAME, lingers=True)
            if await fails(case_of(bug.outcomes)):
                return
            for case in dict.fromkeys([min(len(history), 8), min(len(history), 64), len(history)]):
                if await fails(history[-case:]):
                    await drop_steps(case_of(bug.outcomes), fails, keep_last=False)
                    return
            bug.stands_alone = False

    async def _shrink(self, bug: Bug) -> None:
        subject, rule = self._lab.subjects[bug.witness.tool], bug.fault.rule
        is_late = bug.outcomes[-1].ending == "answered" and rule is rules.CRASH
        fails = self._test(bug, restarts=_MOST_RESTARTS.get(rule, 2), lingers=is_late)
        is_plain = len(differences(bug.witness.arguments, subject.usual)) <= 1
        with contextlib.suppress(Enough):
            if len(bug.outcomes) > 1 and (self._lab.driver.can_reset or not subject.changes):
                await drop_steps(case_of(bug.outcomes), fails)
            if not (rule is rules.HANG and is_plain):
                await simplify_arguments(case_of(bug.outcomes), subject, fails)

    def _test(
        self, bug: Bug, *, restarts: int, afresh: bool = False, lingers: bool = False
    ) -> Test:
        lab, tries, deaths, began = self._lab, 0, 0, time.monotonic()

        async def fails(case: Case) -> bool:
            nonlocal tries, deaths
            tries += 1
            is_long = time.monotonic() - began > _MOST_SECONDS and tries > 3
            if tries > _MOST_TRIES or deaths >= restarts or is_long or lab.clock.is_over:
                raise Enough
            if afresh:
                await lab.driver.restart()
            shows = await self._shows(bug, case, lingers=lingers)
            deaths += afresh or (shows and bug.first.was_fatal)
            return shows

        return fails

    async def _shows(self, bug: Bug, case: Case, *, lingers: bool = False) -> bool:
        """If it does, the bug takes this case for its own."""
        lab, rule = self._lab, bug.fault.rule
        outcomes = await lab.play(case, "shrinking", hurried=rule is rules.HANG)
        last = outcomes[-1]
        if lingers and not last.was_fatal and (how := await lab.driver.death_within(_LINGER)):
            last.faults = [death_of(replace(last, ending="crashed", text=how, stderr=how))]
        if len(outcomes) < len(case) and rule is not rules.CRASH:
            return False
        for fault in last.faults:
            if fault.rule is rule and (rule is rules.CRASH or fault.cause == bug.fault.cause):
                bug.outcomes, bug.witness = outcomes, last.step
                bug.fault = bug.fault if rule is rules.HANG else fault
                return True
        return False

    def _changes(self, history: Case) -> Case:
        subjects = self._lab.subjects
        return (
            *(it for it in history[:-1] if not subjects[it.tool].reads and not it.wrong),
            *history[-1:],
        )

    def _related(self, history: Case) -> Case:
        """The calls that share a value with the last, and the few just before it."""
        changes = self._changes(history)
        values = {identity(value) for _, value in leaves(changes[-1].arguments)}
        sharing = [
            it for it in changes[:-4] if values & {identity(v) for _, v in leaves(it.arguments)}
        ]
        return (*sharing[-20:], *changes[-4:])
