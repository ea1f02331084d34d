"""Running the probes of one visit, and finding out which of them the server did not survive."""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

from mcpjig._check.probe import Inconclusive, Probe, Skip, Stage
from mcpjig._check.prober import NoResponse, Prober
from mcpjig._check.trial import StillWorking, Trial
from mcpjig._check.visit import Visit
from mcpjig._client.opening import NotServed
from mcpjig._client.session import Session
from mcpjig._errors import Error, ProtocolError, RequestTimeout
from mcpjig._protocol.jsonrpc import Object
from mcpjig._protocol.listings import TOOLS
from mcpjig._report.model import Status
from mcpjig._rules.rule import Problem

# A probe that waits longer than this is left waiting while the next one starts, so that several
# unanswered requests cost one deadline between them. Slow tools overlap less readily.
PATIENCE = 0.2
TOOL_PATIENCE = 2.0
MAX_RESTARTS = 8


@dataclass
class Attempt:
    """One probe, on the server or on one tool."""

    probe: Probe
    tool: str = ""
    status: Status = "passed"
    """Whether it ran. Its problems decide later whether it failed."""
    reason: str = ""
    problems: list[tuple[Problem, Session]] = field(default_factory=list)

    def about_subject(self, problem: Problem) -> Problem:
        return replace(problem, subject=f"tool:{self.tool}") if self.tool else problem


@dataclass(eq=False)
class _Job:
    """Probes that run one after the other: a single one, or all those of a tool."""

    probes: Sequence[Probe]
    tool: Object | None = None
    alone: bool = False
    attempts: list[Attempt] = field(default_factory=list)
    prober: Prober | None = None
    failure: Error | None = None

    @property
    def tool_name(self) -> str:
        return str(self.tool["name"]) if self.tool else ""


class Runner:
    def __init__(self, visit: Visit, harmful: set[tuple[Probe, str]]) -> None:
        """`harmful` holds each probe and tool that killed or hung the server, in any visit."""
        self.attempts: list[Attempt] = []
        self.explained: set[Session] = set()
        """The connections whose end a probe has accounted for."""
        self.lost = ""
        """Why the server could not be probed to the end."""
        self._visit = visit
        self._harmful = harmful
        self._trials: list[Trial] = []
        self._restarts = 0

    async def run(self, probes: Sequence[Probe]) -> None:
        visit = self._visit
        for stage in get_args(Stage):
            staged = [
                probe
                for probe in probes
                if probe.stage == stage and probe.holds_in(visit.revision, visit.transport)
            ]
            chosen = [probe for probe in staged if visit.plan.selection.runs(probe)]
            if stage == "tools":
                jobs = self._tool_jobs(staged[0], chosen)
            else:
                alone = stage == "connections"
                jobs = [_Job([it], alone=alone) for it in (staged if stage == "survey" else chosen)]
            await self._run_jobs(deque(jobs))

    def _tool_jobs(self, first_calls: Probe, chosen: list[Probe]) -> list[_Job]:
        plan, allowed = self._visit.plan, self._visit.allowed_tools
        if not allowed:
            reason = "No tool was allowed." if self._visit.items(TOOLS) else "It lists no tools."
            self.attempts += [Attempt(probe, status="skipped", reason=reason) for probe in chosen]
        jobs = []
        for tool in allowed:
            wanted = [it for it in chosen if plan.selection.reports(it, TOOLS.subject(tool))]
            if wanted:  # The others judge the calls that the first one makes.
                jobs.append(_Job(list(dict.fromkeys([first_calls, *wanted])), tool))
        return jobs

    async def _run_jobs(self, queue: deque[_Job]) -> None:
        flying: dict[asyncio.Task[None], _Job] = {}
        try:
            while (queue or flying) and not self.lost:
                if queue and not self._must_wait(queue[0], list(flying.values())):
                    job = queue.popleft()
                    flying[task := asyncio.create_task(self._work(job))] = job
                    patience = TOOL_PATIENCE if job.tool else PATIENCE
                    await asyncio.wait([task], timeout=None if job.alone else patience)
                else:
                    await asyncio.wait(flying, return_when=asyncio.FIRST_COMPLETED)
                finished = [task for task in flying if task.done()]
                if death := await self._visit.cause_of_death():
                    await _cancel(flying)
                    await self._after_death(list(flying.values()), death, queue)
                    flying.clear()
                    continue
                for task in finished:
                    task.result()
                    self._conclude(flying.pop(task))
        finally:
            await _cancel(flying)
        for job in queue:
            self.attempts += [
                Attempt(p, job.tool_name, "inconclusive", self.lost) for p in job.probes
            ]

    def _must_wait(self, job: _Job, flying: list[_Job]) -> bool:
        return any(
            job.alone or other.alone or job.probes[0].after in other.probes for other in flying
        )

    async def _work(self, job: _Job) -> None:
        job.attempts, job.failure = [], None
        job.prober = prober = self._prober_for(job)
        stopped = ""
        for probe in job.probes:
            job.attempts.append(attempt := Attempt(probe, job.tool_name))
            if {(probe, job.tool_name), (probe.after, "")} & self._harmful:
                stopped = "Left out, since the like of it has already killed or hung the server."
            if stopped:
                attempt.status, attempt.reason = "skipped", stopped
                continue
            step = f"{probe.id} {job.tool_name}"
            self._visit.plan.show_progress(f"Checking {self._visit.revision}", step)
            try:
                async for problem in probe.problems(prober):
                    attempt.problems.append((problem, prober.session))
            except Skip as skip:
                attempt.status, attempt.reason = "skipped", str(skip)
            except StillWorking:
                stopped = "The tool was still reporting progress at the deadline. Raise --timeout."
                attempt.status, attempt.reason = "skipped", stopped
            except Inconclusive as doubt:
                attempt.status, attempt.reason = "inconclusive", str(doubt)
            except Error as error:
                job.failure = error
                return

    def _prober_for(self, job: _Job) -> Prober:
        if job.tool is None:
            return Prober(self._visit)
        self._trials.append(trial := Trial(self._visit, job.tool, self._trials))
        return trial

    def _conclude(self, job: _Job, death: Error | None = None) -> None:
        self.attempts += job.attempts
        failure = job.failure or death
        if failure is None or job.prober is None:
            return
        attempt = next(
            (a for a in reversed(job.attempts) if a.status != "skipped"), job.attempts[-1]
        )
        # A reply that cannot be read is for the traffic rules to explain.
        if isinstance(failure, ProtocolError) and not isinstance(failure, NotServed):
            attempt.status, attempt.reason = "inconclusive", str(failure).partition("\n")[0]
        else:
            problem = _casualty(job.prober, failure, answered=job.failure is None)
            attempt.status = "passed"
            attempt.problems.append((problem, job.prober.session))
        self.explained.add(job.prober.session)
        self._harmful.add((attempt.probe, job.tool_name))

    async def _after_death(self, suspects: list[_Job], death: Error, queue: deque[_Job]) -> None:
        self.explained.add(self._visit.session)
        try:
            self._restarts += 1
            if self._restarts > MAX_RESTARTS:
                self.lost = f"The server had to be restarted {MAX_RESTARTS} times."
            else:
                await self._visit.restart()
        except Error as error:
            self.lost = f"The server did not come back. {str(error).splitlines()[0]}"
        if len(suspects) > 1 and not self.lost:
            for job in reversed(suspects):
                job.alone = True
                queue.appendleft(job)
        else:
            self._conclude(suspects[-1], death)
            queue += suspects[:-1]


def _casualty(prober: Prober, failure: Error, *, answered: bool) -> Problem:
    headline, _, details = str(failure).partition("\n")
    details = "\n".join(line for line in details.splitlines() if "while waiting for" not in line)
    if isinstance(failure, NoResponse):
        message, details = f"The server gave no JSON-RPC response to {prober.doing}.", headline
    elif isinstance(failure, NotServed):
        message, details = f"The server refused {prober.doing}.", headline
    elif isinstance(failure, RequestTimeout):
        verb = "stopped answering after" if answered else "did not answer"
        message = f"The server {verb} {prober.doing}."
        details = f"nothing in {prober.session.timeout:g} s (see --timeout)\n{details}"
    elif headline.startswith("The server ") and headline.count(". ") == 0:
        message = f"{headline.removesuffix('.')} after {prober.doing}."
    else:
        message, details = f"The connection failed after {prober.doing}.", str(failure)
    return Problem(
        message,
        expected="an answer, and a server that goes on serving",
        got=details.strip(),
        witness=prober.witness,
        at=prober.sent or None,
        sdk=prober.sdk,
    )


async def _cancel(flying: dict[asyncio.Task[None], _Job]) -> None:
    for task in flying:
        task.cancel()
    await asyncio.gather(*flying, return_exceptions=True)
