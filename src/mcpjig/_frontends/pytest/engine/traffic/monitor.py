"""Judging each test's traffic, and showing it when the test fails."""

import inspect
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pytest

from mcpjig._core.render.text import one_line
from mcpjig._core.report.model import Finding, Report
from mcpjig._core.rules.judging import TRAFFIC_RULES, judge_traffic
from mcpjig._core.rules.rule import TrafficRule
from mcpjig._core.rules.selection import Selection, matches_rule
from mcpjig._core.transcript.recorder import Recorder
from mcpjig._frontends.pytest.engine.failing import fail, fail_on_error, format_findings
from mcpjig._frontends.pytest.engine.servers.matrix import Matrix
from mcpjig._frontends.pytest.engine.servers.serving import JigTarget
from mcpjig._frontends.pytest.engine.traffic import traces
from mcpjig._frontends.pytest.stash import PLUGIN_MODULES, RUNNING, ReportHook
from mcpjig._wire.client.session.requester import Requester
from mcpjig._wire.client.sync_client import SyncClient
from mcpjig._wire.transport.process.child import EXIT_LIMIT, ExitLimit


@dataclass(eq=False)
class MonitoredConnection:
    """A connection, which may outlast the test that made it."""

    target: JigTarget
    requester: Requester
    validates: bool
    """Whether its client asked for validation."""
    events_before_test: int = 0
    events_judged: int = 0
    findings_judged: Counter[tuple[str, str]] = field(default_factory=Counter)

    @property
    def recorder(self) -> Recorder:
        return self.requester.session.recorder

    def new_findings(self, ignore: tuple[str, ...] | None) -> list[Finding]:
        """The findings since the last call. With `ignore` None, all are ignored."""
        if self.events_judged == self.recorder.count:
            return []
        self.events_judged = self.recorder.count
        judge = partial(judge_traffic, self.recorder, self.target._variant._config.house_rules)
        findings = judge()
        counts = Counter({(finding.rule, finding.message): finding.count for finding in findings})
        grown, self.findings_judged = counts - self.findings_judged, counts
        if ignore is None:
            return []
        findings = judge(ignore=ignore) if ignore else findings
        return [finding for finding in findings if (finding.rule, finding.message) in grown]


class TrafficMonitor:
    """A plugin, registered once a test uses a server."""

    def __init__(self, config: pytest.Config, matrix: Matrix) -> None:
        self.on_connection: list[Callable[[JigTarget, Requester], None]] = []
        self.saves_traces = True
        self._config = config
        self._matrix = matrix
        self._connections: list[MonitoredConnection] = []
        self._exit_limits: dict[tuple[str, str | None], ExitLimit] = {}
        self._closable: SyncClient | None = None
        self._findings: list[Finding] = []

    @property
    def used(self) -> list[MonitoredConnection]:
        """The connections that have carried something since the running test began."""
        return [conn for conn in self._connections if conn.recorder.count > conn.events_before_test]

    def add(self, target: JigTarget, requester: Requester) -> None:
        connection = MonitoredConnection(target, requester, requester.validate)
        self._connections.append(connection)
        self._update_validation(connection)
        for callback in self.on_connection:
            callback(target, requester)
        server = (repr(target), target.revision)
        requester.session.exit_limit = self._exit_limits.setdefault(server, ExitLimit(EXIT_LIMIT))

    def close_before_judging(self, client: SyncClient) -> None:
        """Close this client first, so that output at exit fails the test and not its teardown."""
        self._closable = client

    def note(self, findings: list[Finding]) -> None:
        """Add findings to the running test's report. Warnings go to the terminal summary."""
        self._findings += findings

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        self._connections = [
            conn for conn in self._connections if not conn.requester.session.closed
        ]
        for connection in self._connections:
            connection.events_before_test = connection.events_judged
            self._update_validation(connection)
        try:
            yield
        except BaseException:
            self._judge()
            raise
        for marker in item.iter_markers("jig_ignore"):
            with fail_on_error():
                _check_marker(marker, self._matrix.config_for(item.path.parent).house_rules)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(
        self, fixturedef: "pytest.FixtureDef[Any]"
    ) -> Generator[None, object, object]:
        may_clean_up = _may_clean_up(fixturedef)
        value = yield
        if may_clean_up:  # The fixture ends before jig_client does, and may use it then.
            self._closable = None
        return value

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        try:
            yield
        except BaseException:
            self._judge()
            raise
        self._refuse_stale_connections()
        function = getattr(item, "function", None)
        if self._closable and function and "request" not in inspect.signature(function).parameters:
            self._closable.close()
        self._fail_on(self._judge())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, None, None]:
        self._closable = None
        try:
            yield
        finally:
            errors = self._judge()
        self._fail_on(errors)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> ReportHook:
        report = yield
        findings, self._findings = self._findings, []
        if warnings := [finding for finding in findings if finding.level == "warning"]:
            texts = [(finding.rule, finding.subject, finding.message) for finding in warnings]
            vars(report)["jig_warnings"] = [list(map(one_line, text)) for text in texts]
        if errors := [finding for finding in findings if finding.level == "error"]:
            report.sections.append(("mcpjig findings", _format(errors)))
        logs = [(repr(conn.target), conn.recorder, conn.target._host_log) for conn in self.used]
        if logs and self.saves_traces:
            failed = bool(call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception))
            report.sections += traces.save_or_discard(item, call.when, logs, failed=failed)
        return report

    def _ignored(self, connection: MonitoredConnection) -> tuple[str, ...] | None:
        markers = list(self._config.stash[RUNNING].iter_markers("jig_ignore"))
        if any(not marker.args for marker in markers):
            return None
        config = connection.target._variant._config
        configured = config.check.get("ignore", ())
        rules = (*TRAFFIC_RULES, *config.house_rules)
        patterns = [*configured, *(str(pattern) for marker in markers for pattern in marker.args)]
        return tuple(pattern for pattern in patterns if _matches_any(pattern, rules))

    def _update_validation(self, connection: MonitoredConnection) -> None:
        """The client must not raise for an ignored built-in rule. The other rules still apply."""
        ignored = self._ignored(connection)
        relaxed = ignored is None or any(_matches_any(name, TRAFFIC_RULES) for name in ignored)
        connection.requester.validate = connection.validates and not relaxed

    def _judge(self) -> list[Finding]:
        """Returns the new errors."""
        by_connection = (conn.new_findings(self._ignored(conn)) for conn in self._connections)
        self._findings += {str(new): new for found in by_connection for new in found}.values()
        return [finding for finding in self._findings if finding.level == "error"]

    def _fail_on(self, errors: list[Finding]) -> None:
        if errors:
            self._findings = [finding for finding in self._findings if finding.level != "error"]
            rules = ", ".join(dict.fromkeys(finding.rule for finding in errors))
            is_built_in = any(_matches_any(finding.rule, TRAFFIC_RULES) for finding in errors)
            headline = "The server broke the protocol" if is_built_in else "A house rule failed"
            fail(f"{headline}: {rules}\n\n{_format(errors)}")

    def _refuse_stale_connections(self) -> None:
        for connection in (conn for conn in self.used if not conn.requester.session.closed):
            made_for = connection.target._variant
            wanted = self._matrix.variant_of(self._config.stash[RUNNING])
            if (made_for.transport, made_for.revision) != (wanted.transport, wanted.revision):
                fail(
                    f"This test is for {wanted}, but used a connection made for {made_for}. Set "
                    "jig_scope, and have the fixture that connects request jig_variant."
                )


def _matches_any(pattern: str, rules: Iterable[TrafficRule]) -> bool:
    return any(matches_rule(pattern.partition("@")[0], rule.id) for rule in rules)


def _check_marker(marker: pytest.Mark, house_rules: Iterable[TrafficRule]) -> None:
    from mcpjig._features.apps.judge.rules import VIEW_RULES

    if marker.kwargs or not all(isinstance(pattern, str) for pattern in marker.args):
        fail('jig_ignore takes the ids of rules, as in jig_ignore("stdio/stdout-noise").')
    Selection(ignore=marker.args).verify((*TRAFFIC_RULES, *VIEW_RULES, *house_rules))


def _may_clean_up(fixture: "pytest.FixtureDef[Any]") -> bool:
    # The fixtures of pytest and its plugins do not use our client as they end.
    if getattr(fixture.func, "__module__", "").startswith(PLUGIN_MODULES):
        return False
    function = inspect.unwrap(fixture.func)
    yields = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
    return yields or "request" in fixture.argnames


def _format(findings: list[Finding]) -> str:
    return format_findings(Report(command="pytest", findings=tuple(findings)))
