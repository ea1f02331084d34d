"""Judging a check's record: what each rule found, and whether it had anything to judge."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from mcpjig._core.errors import TransportError
from mcpjig._core.protocol.revisions import Revision
from mcpjig._core.report.model import Case, Level, Status, at_least
from mcpjig._core.rules.judging import DEFINITION_RULES, TRAFFIC_RULES, judge
from mcpjig._core.rules.occurrences import Occurrence, occurrence_of
from mcpjig._core.rules.rule import BYTES, Problem, Rule, RuleFailure, TrafficRule
from mcpjig._core.rules.selection import Selection
from mcpjig._core.rules.traffic import Analyses, Traffic
from mcpjig._core.rules.traffic_items import Site
from mcpjig._core.rules.traffic_rules.http import redirect
from mcpjig._core.rules.traffic_rules.stdio import crash, exit_at_start
from mcpjig._core.rules.traffic_rules.tool_results import output_schema, stack_trace
from mcpjig._features.apps.api import VIEW_RULES
from mcpjig._features.check.apps.rendering import Rendering
from mcpjig._features.check.authorization.evidence import Evidence
from mcpjig._features.check.bad_days.evidence import ToolTrial
from mcpjig._features.check.bad_days.rules import BAD_DAY_RULES
from mcpjig._features.check.catalogue import AUTH_RULES, OPENING_RULES
from mcpjig._features.check.probes.arguments import error_as_success, vague_error
from mcpjig._features.check.probes.calls import failure_as_rpc_error
from mcpjig._features.check.probes.replies import (
    failure_as_empty,
    swallowed_failures,
    unhandled_exception,
)
from mcpjig._features.check.probes.sessions import second_client
from mcpjig._features.check.report import rendering_results
from mcpjig._features.check.report.bad_day_results import NO_TOOL, status_of
from mcpjig._features.check.report.call_results import CallResults
from mcpjig._features.check.revision_rules import Opening
from mcpjig._features.check.run.no_verdict import Inconclusive, Skip
from mcpjig._features.check.run.probe_runner import ProbeRunner
from mcpjig._features.check.run.revision_loop import CheckRecord, LockedOut
from mcpjig._features.check.run.revision_run import RevisionRun

# When a rule ran on several tools or connections, the first of these that applies is its status.
_PRECEDENCE: tuple[Status, ...] = ("inconclusive", "passed", "skipped")


@dataclass
class CheckResults:
    selection: Selection
    occurrences: list[Occurrence] = field(default_factory=list)
    traffic: list[Traffic] = field(default_factory=list)
    analyses: Analyses = field(default_factory=dict)
    _ran: dict[tuple[str, str], tuple[Status, str]] = field(default_factory=dict)
    _rule_failures: dict[str, Case] = field(default_factory=dict)

    def cases(self, counted: Iterable[Occurrence], fail_on: Level) -> list[Case]:
        """A case for each rule in each revision, which fails on a grave enough occurrence."""
        grave = (found for found in counted if at_least(found.level, fail_on))
        failed = {(found.rule.id, found.traffic.revision.name) for found in grave}
        cases = [
            Case(
                name=f"{rule} [{revision}]",
                status="failed" if (rule, revision) in failed else status,
                reason=reason,
                rule=rule,
                revision=revision,
            )
            for (rule, revision), (status, reason) in sorted(self._ran.items())
        ]
        # The failure of a rule must show even if its findings elsewhere fail its cases.
        shown = {case.rule for case in cases if case.status == "inconclusive"}
        return cases + [case for rule, case in self._rule_failures.items() if rule not in shown]

    def note(self, rule: Rule, revision: Revision, status: Status, reason: str = "") -> None:
        if self.selection.runs(rule):
            earlier, _ = self._ran.setdefault((rule.id, revision.name), (status, reason))
            if _PRECEDENCE.index(status) < _PRECEDENCE.index(earlier):
                self._ran[rule.id, revision.name] = status, reason

    def add(self, rule: Rule, problem: Problem, traffic: Traffic) -> None:
        site = Site("", traffic.site.evidence)
        if occurrence := occurrence_of(rule, problem, site, traffic, self.selection):
            self.occurrences.append(occurrence)

    def apply(self, rules: Iterable[TrafficRule], traffic: Traffic) -> None:
        traffic.analyses = self.analyses  # Each era usually lists the same definitions.
        for rule, occurrences in judge(traffic, rules, self.selection):
            self.note(rule, traffic.revision, "passed")
            for occurrence in occurrences:
                if isinstance(occurrence.problem, RuleFailure):
                    self._note_failure(occurrence)
                else:
                    self.occurrences.append(occurrence)

    def _note_failure(self, failure: Occurrence) -> None:
        """A rule that raised gives no finding, since that says nothing about the server."""
        rule, problem, traffic = failure.rule, failure.problem, failure.traffic
        reason = traffic.recorder.redactor.text(
            f"{rule.id} could not judge {failure.subject}. {problem.message} {problem.got}"
        )
        case = Case(name=rule.id, status="inconclusive", reason=reason)
        first = self._rule_failures.setdefault(rule.id, case)
        self.note(rule, traffic.revision, "inconclusive", first.reason)


def judge_check(record: CheckRecord, results: CallResults) -> CheckResults:
    verdicts = CheckResults(record.plan.selection)
    for opening in record.openings.made:
        _judge_opening(opening, record, verdicts)
    for evidence in record.authorization:
        _judge_authorization(evidence, verdicts)
    for run, runner in record.runs:
        never_worked = {calls.name for calls in results[run] if not calls.worked}
        _judge_run(run, runner, never_worked, verdicts)
    if record.bad_days is not None:
        _judge_bad_days(record.bad_days, record.runs[0][0].revision, verdicts)
    if record.renderings is not None:
        _judge_renderings(record.renderings, record.runs[0][0].revision, verdicts)
    verdicts.occurrences = _without_symptoms(verdicts.occurrences)
    if unreached := record.unreached:
        # A server that is there but cannot be understood has findings. Of one that is gone, or a
        # page that is no MCP endpoint, there is nothing to say but where it sends us.
        rules = [redirect] if isinstance(unreached.failure, TransportError) else TRAFFIC_RULES
        traffic = Traffic(unreached.session.recorder, _revision_of(unreached))
        for rule, occurrences in judge(traffic, rules, verdicts.selection):
            if occurrences:
                verdicts.note(rule, traffic.revision, "passed")
                verdicts.occurrences += occurrences
        # It gets no case, since nothing could be tested.
        if isinstance(unreached.failure, TransportError) and not record.runs:
            for _, occurrences in judge(traffic, [exit_at_start], verdicts.selection):
                verdicts.occurrences += occurrences
        if isinstance(unreached.failure, LockedOut):
            _judge_lockout(unreached.failure, traffic, verdicts)
    return verdicts


def _judge_lockout(lockout: LockedOut, traffic: Traffic, verdicts: CheckResults) -> None:
    """Reports the lockout, unless the probe has already, as it does if we were the first client."""
    if not any(occurrence.rule is second_client for occurrence in verdicts.occurrences):
        message = "The server refused a second client's initialize."
        verdicts.note(second_client, traffic.revision, "passed")
        verdicts.add(second_client, Problem(message, got=lockout.refusal), traffic)


def _without_symptoms(occurrences: list[Occurrence]) -> list[Occurrence]:
    """Where the cause of a failed call is reported, the form of its error is no second finding."""
    causes = [found for found in occurrences if found.rule in (unhandled_exception, output_schema)]
    replies = {(cause.traffic, cause.site.where) for cause in causes}
    raising = {cause.subject for cause in causes if cause.rule is unhandled_exception}

    def is_symptom(occurrence: Occurrence) -> bool:
        if occurrence.rule is stack_trace:  # It also sees the calls that other probes repeat.
            return occurrence.subject in raising
        of_form = occurrence.rule in (failure_as_rpc_error, error_as_success, vague_error)
        return of_form and (occurrence.traffic, occurrence.site.where) in replies

    return [occurrence for occurrence in occurrences if not is_symptom(occurrence)]


def _revision_of(opening: Opening) -> Revision:
    """The revision that was agreed on, or else the last that we offered."""
    handshake = [revision for revision in opening.wanted if not revision.stateless]
    return opening.revision or (handshake or opening.wanted)[-1]


def _judge_opening(opening: Opening, record: CheckRecord, verdicts: CheckResults) -> None:
    for rule in OPENING_RULES:
        if rule.when(opening, record.openings):
            problems = list(rule.logic(opening, record.openings))
            # What a stateless server does with a handshake is judged as part of its own revision.
            own = _revision_of(opening) in rule.revisions
            revision = _revision_of(opening) if own else rule.revisions[-1]
            if problems or opening.revision or not own:
                verdicts.note(rule, revision, "passed")
            for problem in problems:
                verdicts.add(rule, problem, Traffic(opening.session.recorder, revision))


def _judge_authorization(evidence: Evidence, verdicts: CheckResults) -> None:
    revision, anonymous = evidence.revision, evidence.anonymous
    redact = anonymous.session.recorder.redactor.text
    for rule in AUTH_RULES:
        if revision not in rule.revisions:
            continue
        try:
            for problem, attempt in rule.logic(evidence):
                traffic = Traffic((attempt or anonymous).session.recorder, revision)
                verdicts.add(rule, problem if attempt else replace(problem, at=Site()), traffic)
        except Skip as skip:
            verdicts.note(rule, revision, "skipped", redact(str(skip)))
        except Inconclusive as error:
            verdicts.note(rule, revision, "inconclusive", redact(str(error)))
        else:
            verdicts.note(rule, revision, "passed")


def _judge_bad_days(trials: list[ToolTrial], revision: Revision, verdicts: CheckResults) -> None:
    for rule in BAD_DAY_RULES:
        for trial in trials:
            verdicts.note(rule, revision, *status_of(rule, trial))
            for problem, ending in rule.problems(trial):
                verdicts.add(rule, problem, Traffic(ending.session.recorder, revision))
        verdicts.note(rule, revision, "skipped", NO_TOOL)


def _judge_renderings(
    renderings: list[Rendering], revision: Revision, verdicts: CheckResults
) -> None:
    for rendering in renderings:
        traffic = None
        for rule in VIEW_RULES:
            verdicts.note(rule, revision, *rendering_results.status_of(rule, rendering))
            for problem in rendering_results.problems_in(rule, rendering):
                traffic = traffic or Traffic(rendering.records[0].recorder, revision)
                verdicts.add(rule, problem, traffic)
    for rule in VIEW_RULES:
        verdicts.note(rule, revision, "skipped", rendering_results.NO_VIEW)


def _judge_run(
    run: RevisionRun, runner: ProbeRunner, never_worked: set[str], verdicts: CheckResults
) -> None:
    traffic = {session: Traffic(session.recorder, run.revision) for session in run.sessions}
    verdicts.traffic += traffic.values()
    for attempt in runner.attempts:
        if attempt.status == "passed" and attempt.tool in never_worked and not attempt.problems:
            verdicts.note(attempt.probe, run.revision, "skipped", "No call of the tool worked.")
        else:
            verdicts.note(attempt.probe, run.revision, attempt.status, attempt.reason)
        for problem, session in attempt.problems:
            verdicts.add(attempt.probe, attempt.about_subject(problem), traffic[session])
    for prober in runner.tool_probers:
        for call in prober.valid:
            if call.defect and call.defect.kind == "refused-output":
                verdicts.note(output_schema, run.revision, "passed")
                verdicts.add(output_schema, call.problem, traffic[prober.session])
    for prober, problem in swallowed_failures(runner.tool_probers):
        verdicts.add(failure_as_empty, problem, traffic[prober.session])
    rules = (*TRAFFIC_RULES, *DEFINITION_RULES, *verdicts.selection.house_rules)
    for session, session_traffic in traffic.items():
        # A further connection may have settled on another revision, or on none.
        if hasattr(session, "lifecycle") and session.revision is run.revision:
            explained = [crash] if session in runner.explained else []
            # A restart that fails is the sequel of whatever ended the first process.
            explained += [] if session is run.sessions[0] else [exit_at_start]
            verdicts.apply((rule for rule in rules if rule not in explained), session_traffic)
    for auth_rule in AUTH_RULES:
        if auth_rule.holds_in(run.revision, run.transport):
            verdicts.note(auth_rule, run.revision, "skipped", "It asked for no token.")
    for rule in rules:
        if rule.holds_in(run.revision, run.transport):
            verdicts.note(rule, run.revision, "skipped", f"There was no {rule.scope.noun}.")
        elif run.revision in rule.revisions and rule.transports == BYTES:
            verdicts.note(rule, run.revision, "skipped", "In memory there are no bytes to see.")
