"""`verify`: sending a cassette's requests to today's server."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from mcpjig._cassette import rules, staleness
from mcpjig._cassette.comparison import Yardstick
from mcpjig._cassette.live import Live
from mcpjig._cassette.recording import Recorded, Recording
from mcpjig._cassette.secrets import Scrubber
from mcpjig._cassette.values import masked_paths, replaced
from mcpjig._client.gate import Gate, is_read_only
from mcpjig._client.session import checked_timeout
from mcpjig._errors import Error, RequestTimeout, RpcError, ToolError, TransportError, UsageError
from mcpjig._protocol import listings, revisions
from mcpjig._protocol.content import error_result
from mcpjig._protocol.jsonrpc import INVALID_REQUEST, Object, objects_at
from mcpjig._protocol.lifecycles import server_label
from mcpjig._protocol.quoting import counted, excerpt, listed
from mcpjig._report.model import LEVELS, Case, Finding, Level, Report, Status, at_least
from mcpjig._report.rule import Rule
from mcpjig._serve.adapting import adapted
from mcpjig._transport.targets import Target, describe

_SHOWN_CLAUSES = 6


@dataclass(kw_only=True)
class Verification:
    """The requests go one at a time and in the recorded order, since each may need the last."""

    recording: Recording
    name: str
    target: Target
    gate: Gate
    yardstick: Yardstick
    scrubber: Scrubber
    secrets: Mapping[str, str]
    timeout: float
    fail_on: Level
    _live: Live | None = field(default=None, init=False)
    _tools: list[Object] = field(default_factory=list, init=False)
    _cases: list[Case] = field(default_factory=list, init=False)
    _findings: dict[tuple[str, str], Finding] = field(default_factory=dict, init=False)
    _withheld: dict[str, Object] = field(default_factory=dict, init=False)
    _summary: dict[str, str] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.fail_on not in LEVELS:
            raise UsageError(f"fail_on is one of {', '.join(LEVELS)}, not {self.fail_on!r}.")
        self.timeout = checked_timeout(self.timeout)
        self.scrubber.know_target(self.target)
        self.scrubber.know(self.secrets.values())

    async def run(self) -> Report:
        exchanges = self.recording.exchanges
        size = counted(len(exchanges), "exchange")
        self._summary["Cassette"] = f"{self.name} ({size}, revision {self.recording.revision})"
        try:
            await self._compare_tools()
            for number, recorded in enumerate(exchanges, 1):
                status, reason = await self._try(recorded)
                self._cases.append(Case(name=f"{number}. {recorded}", status=status, reason=reason))
        except (TransportError, RequestTimeout) as error:
            self._cases.append(Case(name="connection", status="inconclusive", reason=str(error)))
        except UsageError:
            raise
        except Error as error:
            self._find(rules.NO_REPLY, "server", str(error))
        finally:
            await self._disconnect()
        return self._report()

    async def _connected(self) -> Live:
        if self._live is None:
            live = Live(self.target, self.timeout, self._answer_roots)
            await live.open(self.recording.revision, self.recording.client_capabilities)
            self._live = live
        return self._live

    async def _disconnect(self) -> None:
        live, self._live = self._live, None
        if live:
            await live.close()

    async def _list_tools(self) -> None:
        self._tools = await (await self._connected()).requester.list_all(listings.TOOLS)

    async def _compare_tools(self) -> None:
        await self._list_tools()
        session = (await self._connected()).requester.session
        self._summary["Server"] = (
            f"{server_label(session.greeting.result or {})}, in {session.revision}"
        )
        reasons = []
        if session.revision is not self.recording.revision:
            reasons.append(f"the server no longer speaks {self.recording.revision}")
        elif "tools" in self.recording.listings:
            changes = staleness.tool_changes(self.recording.tools, self._tools, self.scrubber)
            reasons += [f"the tool {excerpt(name)} {how}" for name, how in changes.items()]
        if staleness.runs_here(self.target):
            reasons += staleness.against_sdks(self.recording)
        if reasons:
            self._find(
                rules.STALE, "server", f"The cassette needs recording again: {listed(reasons)}."
            )
        failed = bool(reasons) and at_least(rules.STALE.level, self.fail_on)
        self._cases.append(Case(name="definitions", status="failed" if failed else "passed"))

    async def _try(self, recorded: Recorded) -> tuple[Status, str]:
        if recorded.result is None and recorded.error is None:
            return "skipped", "The client cancelled it, so no outcome is recorded."
        if name := recorded.tool:
            if not self._definitions(name):
                await self._list_tools()  # An earlier call may have added it.
            tools = self._definitions(name)
            if not tools and self._was_listed(name):
                self._about(
                    recorded, rules.TOOL_GONE, "The cassette calls it, but it is not listed."
                )
                return "failed", ""
            if not self.gate.allowed(tools or [{"name": name}]):
                self._withheld[name] = tools[0] if tools else {}
                return "skipped", "The tool is not allowed."
        params, lacking = self._with_secrets([recorded.params, recorded.during])
        if lacking:
            return (
                "skipped",
                f"{lacking} is redacted. Give its value with --secret {lacking}=VARIABLE.",
            )
        live = await self._connected()
        try:
            today = await self._send(live, replace(recorded, params=params[0], during=params[1]))
        except Error as error:
            self._about(recorded, rules.NO_REPLY, self.scrubber.text(str(error)))
            await self._disconnect()
            return "failed", ""
        changes = self.yardstick.changes(*self._in_one_revision(live, recorded, today))
        for change in changes:
            first, *rest = clauses = change.clauses
            more = f", and {counted(len(rest), 'other difference')}" if rest else ""
            message = f"{recorded} has changed: {first}{more}."
            self._about(
                recorded, change.rule, message, tuple(clauses[:_SHOWN_CLAUSES]) if rest else ()
            )
        failed = any(at_least(change.rule.level, self.fail_on) for change in changes)
        return "failed" if failed else "passed", ""

    async def _send(self, live: Live, recorded: Recorded) -> Recorded:
        today = Recorded(
            method=recorded.method, params=self.yardstick.renamings.applied(recorded.params)
        )
        left = [question for step in recorded.during for question in step.get("ask", ())]

        async def answer(method: str, params: Object) -> Object:
            today.during.append({"ask": [{"method": method}]})
            question = next((it for it in left if it["method"] == method), None)
            if question and "answer" in question:
                left.remove(question)
                return dict(question["answer"])
            if method == "elicitation/create":
                return {"action": "cancel"}
            return await self._answer_roots(method, params)

        try:
            today.result = await live.send(today.method, today.params, answer)
        except RpcError as error:
            data = {} if error.data is None else {"data": error.data}
            today.error = {"code": error.code, "message": error.message, **data}
        except ToolError as error:
            today.result = error_result(str(error))
        return self.scrubber.exchange(today)

    async def _answer_roots(self, method: str, params: Object) -> Object:
        if method != "roots/list":
            raise RpcError(INVALID_REQUEST, "The cassette has no answer to this")
        return {"roots": self.recording.roots}

    def _with_secrets(self, value: Any) -> tuple[Any, str]:
        """The value with what the user gave for its masks, and the name of one that is lacking."""
        for path in masked_paths(value):
            if path[0] == 1 and "answer" not in path:
                continue  # The server said it.
            name = next(step for step in reversed(path) if isinstance(step, str))
            if name not in self.secrets:
                return value, excerpt(name)
            value = replaced(value, path, self.secrets[name])
        return value, ""

    def _in_one_revision(self, live: Live, *both: Recorded) -> list[Recorded]:
        """As the older revision would have it, if today's is not that of the recording."""
        spoken = {self.recording.revision, live.requester.session.revision}
        if len(spoken) == 1:
            return list(both)
        older = min(spoken, key=revisions.ALL.index)
        missing = [revision.missing_resource_code for revision in spoken]
        for index, it in enumerate(alike := list(both)):
            if it.result is not None:
                alike[index] = replace(it, result=adapted(it.result, it.method, older, None))
            elif it.error and it.method == "resources/read" and it.error["code"] in missing:
                alike[index] = replace(it, error=it.error | {"code": older.missing_resource_code})
        return alike

    def _definitions(self, name: str) -> list[Object]:
        return [tool for tool in self._tools if tool.get("name") == name]

    def _was_listed(self, name: str) -> bool:
        versions = [self.recording.listings, *(it.listings for it in self.recording.exchanges)]
        return any(tool.get("name") == name for it in versions for tool in objects_at(it, "tools"))

    def _about(
        self, recorded: Recorded, rule: Rule, message: str, evidence: tuple[str, ...] = ()
    ) -> None:
        params, subject = recorded.params, "server"
        if recorded.tool:
            subject = f"tool:{recorded.tool}"
        elif recorded.method == "prompts/get":
            subject = f"prompt:{params.get('name')}"
        elif recorded.method == "resources/read":
            subject = f"resource:{params.get('uri')}"
        witness = params.get("arguments", {}) if recorded.tool else params
        fix = rule.fix
        if writers := [name for name, tool in self._withheld.items() if not is_read_only(tool)]:
            fix += f" It may also depend on an earlier call that was withheld: {listed(writers)}."
        self._find(rule, subject, message, witness=witness, got="; ".join(evidence), fix=fix)

    def _find(self, rule: Rule, subject: str, message: str, **details: Any) -> None:
        if known := self._findings.get((rule.id, subject)):
            self._findings[rule.id, subject] = replace(known, count=known.count + 1)
        else:
            self._findings[rule.id, subject] = rule.finding(message, subject=subject, **details)

    def _report(self) -> Report:
        if self._withheld:
            self._summary["Withheld"] = (
                f"{listed(map(excerpt, self._withheld))}. To call them, pass --allow TOOL, "
                "--allow-read-only or --allow-all."
            )
        if unmatched := self._tools and self.gate.unmatched(self._tools):
            self._summary["No such tool"] = listed(f"--allow {pattern}" for pattern in unmatched)
        statuses = {case.status for case in self._cases[1:]}
        if statuses == {"skipped"}:
            reason = "No recorded request was sent."
            self._cases.append(Case(name="exchanges", status="inconclusive", reason=reason))
        return Report(
            command="verify",
            target=describe(self.target),
            cases=tuple(self._cases),
            findings=tuple(sorted(self._findings.values(), key=lambda it: LEVELS.index(it.level))),
            summary=self._summary,
            fail_on=self.fail_on,
        )
