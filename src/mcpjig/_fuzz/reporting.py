"""A run as a report: its findings, and what was and was not covered."""

from dataclasses import replace

from mcpjig._check import sources
from mcpjig._fuzz import rules
from mcpjig._fuzz.bugs import Bug
from mcpjig._fuzz.campaign import Campaign
from mcpjig._fuzz.lab import Lab
from mcpjig._fuzz.reproduction import call_lines, masked
from mcpjig._fuzz.steps import PHASES
from mcpjig._fuzz.subject import Subject
from mcpjig._protocol.lifecycles import server_label
from mcpjig._protocol.quoting import counted, excerpt, listed, pointer
from mcpjig._report.model import LEVELS, Case, Finding, Level, Report, Table, at_least
from mcpjig._transport.targets import describe

_NO_ARGUMENTS = "No valid arguments could be made from its schema. Give some in config."


def report_of(campaign: Campaign, fail_on: Level) -> Report:
    plan, lab = campaign.plan, campaign.lab
    report = Report(command="fuzz", target=describe(plan.target), fail_on=fail_on)
    if lab is None:
        return replace(
            report, cases=(Case(name="connect", status="inconclusive", reason=campaign.failure),)
        )
    each = [_finding(bug, lab) for bug in lab.bugs.found]
    findings = sorted(_merged(each), key=lambda it: LEVELS.index(it.level))
    failed = {it.subject for it in each if at_least(it.level, fail_on)}
    subjects = sorted(lab.subjects.values(), key=lambda it: it.name)
    calls = sum(it.calls.total() for it in subjects)
    return replace(
        report,
        cases=tuple(_cases(campaign, lab, failed)),
        findings=tuple(sources.located(findings, plan.target)),
        measurements={"seed": plan.seed, "calls": calls} if calls else {},
        summary=_summary(campaign, lab),
        tables=(_coverage(subjects),) if subjects else (),
    )


def _finding(bug: Bug, lab: Lab) -> Finding:
    rule, problem, redactor = bug.fault.rule, bug.fault.problem, lab.driver.redactor
    message, where = problem.message, f"the {bug.phase} phase, with seed {lab.plan.seed}"
    is_unexplained = rule is rules.CRASH and not bug.stands_alone
    if is_unexplained:
        message = "The server died during this call, but did not when the calls were made again."
    elif not bug.stands_alone:
        where += ". It did not show on a fresh server, so it needs the run's earlier calls"
    elif len(bug.outcomes) > 1:
        where += f". It takes {len(bug.outcomes):,} calls to one running server"
    if bug.is_far_fetched:
        message += " It takes a number that a model is unlikely to send."
    return Finding(
        rule=rule.id,
        level=bug.level,
        subject=f"tool:{bug.witness.tool}",
        message=redactor.text(message),
        fix=rule.fix,
        witness=masked(bug.witness.arguments, redactor),
        expected=redactor.text(problem.expected),
        got=redactor.text(problem.got),
        where=where,
        link=rule.link,
        sdk=problem.sdk,
        count=bug.count,
        evidence=bug.outcomes[-1].evidence,
        reproduce=call_lines(bug, lab.plan, redactor),
    )


def _merged(findings: list[Finding]) -> list[Finding]:
    """A note that many tools share is the SDK's doing, and so is one finding."""
    merged: dict[object, Finding] = {}
    for index, finding in enumerate(findings):
        is_shared = finding.level == "note" and finding.rule != rules.UNHANDLED_EXCEPTION.id
        key = (finding.rule, finding.message) if is_shared else index
        if (first := merged.setdefault(key, finding)) is not finding:
            others = (*first.other_subjects, finding.subject)
            merged[key] = replace(first, other_subjects=others, count=first.count + finding.count)
    return list(merged.values())


def _withheld(campaign: Campaign, lab: Lab) -> list[str]:
    names = dict.fromkeys(it["name"] for it in campaign.tools if isinstance(it.get("name"), str))
    return [it for it in names if it not in lab.subjects and it not in campaign.unusable]


def _untested(subject: Subject) -> str:
    if not subject.calls:
        return "The time ran out before its turn. Raise --duration."
    if subject.endings["worked"] or subject.endings["answered"]:
        return ""
    if subject.endings["slow"]:
        return "Its calls were still at work at the deadline. Raise --timeout."
    return "None of its calls got an answer."


def _cases(campaign: Campaign, lab: Lab, failed: set[str]) -> list[Case]:
    reasons = {name: _untested(subject) for name, subject in sorted(lab.subjects.items())}
    reasons |= dict.fromkeys(campaign.unusable, _NO_ARGUMENTS)
    reasons |= dict.fromkeys(_withheld(campaign, lab), "The tool was not allowed.")
    cases = [
        Case(name=f"tool:{name}", status="failed")
        if f"tool:{name}" in failed
        else Case(name=f"tool:{name}", status="skipped" if reason else "passed", reason=reason)
        for name, reason in reasons.items()
    ]
    if campaign.failure:
        cases.append(
            Case(name="the rest of the run", status="inconclusive", reason=campaign.failure)
        )
    return cases or [Case(name="tools", status="skipped", reason="The server lists no tools.")]


def _summary(campaign: Campaign, lab: Lab) -> dict[str, str]:
    plan, session = campaign.plan, lab.driver.session
    label, withheld = server_label(lab.driver.greeting), _withheld(campaign, lab)
    calls = sum(subject.calls.total() for subject in lab.subjects.values())
    restarts = f", {counted(lab.relay.restarts, 'restart')}" * (lab.relay.restarts > 0)
    rows = {
        "Server": f"{label}, over {session.recorder.transport}, in {lab.driver.revision.name}",
        "Fuzzed": f"{counted(len(lab.subjects), 'tool')}: {counted(calls, 'call')} in "
        f"{campaign.seconds:.1f} s{restarts}. --seed {plan.seed} makes the same calls again.",
        "Withheld": f"{listed(map(excerpt, withheld), 4)}. {plan.gate.advice}" if withheld else "",
        "Not covered": "\n".join(_gaps(campaign, lab)),
    }
    if not calls:
        del rows["Fuzzed"]
    return {name: lab.driver.redactor.text(text) for name, text in rows.items() if text}


def _gaps(campaign: Campaign, lab: Lab) -> list[str]:
    plan, names = campaign.plan, [str(tool.get("name")) for tool in campaign.tools]
    gaps = {_NO_ARGUMENTS: campaign.unusable}
    for subject in lab.subjects.values():
        for gap in _gaps_of(subject):
            gaps.setdefault(gap, []).append(subject.name)
    lines = [f"{listed(map(excerpt, tools), 4)}: {gap}" for gap, tools in gaps.items() if tools]
    lines += [
        f"--allow {excerpt(it)} matches no tool." for it in plan.gate.unmatched(campaign.tools)
    ]
    return lines + [
        f"Arguments were given for {excerpt(it)}, which is no tool."
        for it in plan.arguments
        if it not in names
    ]


def _gaps_of(subject: Subject) -> list[str]:
    if reason := _untested(subject):
        return [reason]
    gaps = []
    if not subject.endings["worked"]:
        gaps.append(
            "No call worked, so little of it ran. Give arguments in config, or a --cassette."
        )
    if subject.limits.is_spent:
        gaps.append("Stopped early, since it kept killing the server.")
    if subject.endings["slow"]:
        gaps.append("Some calls were still at work at the deadline. Raise --timeout.")
    for path, ceiling in subject.limits.ceilings.items():
        gaps.append(
            f"{excerpt(pointer(path))} was kept below {ceiling:,}, where calls get slow or large."
        )
    return gaps


def _coverage(subjects: list[Subject]) -> Table:
    rows = [
        (
            it.name,
            *(
                f"{n:,}"
                for n in (
                    *(it.calls[phase] for phase in PHASES),
                    it.calls.total(),
                    it.endings["worked"],
                )
            ),
        )
        for it in subjects
    ]
    columns = ("Tool", *map(str.title, PHASES), "All", "Worked")
    return Table(title="Calls", columns=columns, rows=tuple(rows))
