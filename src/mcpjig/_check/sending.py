"""Which probes are sent, given the rules that were selected."""

from mcpjig._check.probe import Probe
from mcpjig._check.probes.calls import crash_or_hang
from mcpjig._check.probes.lifecycle import client_without_capabilities, undeclared
from mcpjig._check.probes.survey import endless, list_templates
from mcpjig._rules.judging import DEFINITION_RULES, TRAFFIC_RULES
from mcpjig._rules.rule import Rule
from mcpjig._rules.selection import Selection


def is_sent(probe: Probe, selection: Selection, subject: str = "") -> bool:
    """It is if it was selected, or if it is not ignored and a selected rule needs its traffic."""

    def holds(rule: Rule, chosen: Selection) -> bool:
        return chosen.reports(rule, subject) if subject else chosen.runs(rule)

    if probe.stage == "survey" or holds(probe, selection):
        return True
    not_ignored = holds(probe, Selection(ignore=selection.ignore))
    return not_ignored and any(holds(rule, selection) for rule in _readers(probe))


def _readers(probe: Probe) -> tuple[Rule, ...]:
    if probe in (list_templates, undeclared):
        return (*TRAFFIC_RULES, *DEFINITION_RULES, endless)
    if probe is crash_or_hang:
        return (*TRAFFIC_RULES, client_without_capabilities)
    return () if probe.stage == "malformed" else TRAFFIC_RULES
