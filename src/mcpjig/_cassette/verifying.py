"""`verify`: sending a cassette's requests to today's server."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from mcpjig._cassette import rules, staleness
from mcpjig._cassette.comparison import Yardstick
from mcpjig._cassette.live import Live
from mcpjig._cassette.recording import CALL, Recorded, Recording
from mcpjig._cassette.secrets import Scrubber
from mcpjig._cassette.values import differences, masked_paths, replaced
from mcpjig._cassette.verdicts import Verdicts
from mcpjig._client.gate import Gate
from mcpjig._client.session import checked_timeout
from mcpjig._errors import Error, RequestTimeout, RpcError, ToolError, TransportError, UsageError
from mcpjig._protocol import listings, revisions
from mcpjig._protocol.content import error_result
from mcpjig._protocol.jsonrpc import INVALID_REQUEST, Object
from mcpjig._protocol.lifecycles import server_label
from mcpjig._protocol.quoting import brief, counted, excerpt, listed
from mcpjig._protocol.revisions import Revision
from mcpjig._report.model import Case, Level, Report, Status
from mcpjig._serve.adapting import adapted
from mcpjig._transport.targets import Target, describe

_WITHHELD = "The tool is not allowed."


class _Skipped(Exception):
    """With the reason why a request is not sent."""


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
    _kept: dict[str, None] = field(default_factory=dict, init=False)
    _renamed: dict[str, None] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self._verdicts = Verdicts(self.fail_on)
        self.timeout = checked_timeout(self.timeout)
        self.yardstick.renamings.know_tools(self.recording.tools)
        self.scrubber.know_target(self.target)
        self.scrubber.know(self.secrets.values())

    async def run(self) -> Report:
        recording, verdicts = self.recording, self._verdicts
        size = counted(len(recording.exchanges), "exchange")
        verdicts.summary["Cassette"] = f"{self.name} ({size}, revision {recording.revision})"
        try:
            await self._compare_tools()
            await self._compare_exchanges()
        except (TransportError, RequestTimeout) as error:
            reason = self.scrubber.text(str(error))
            verdicts.cases.append(Case(name="connection", status="inconclusive", reason=reason))
        except UsageError:
            raise
        except Error as error:
            verdicts.find(rules.NO_REPLY, "server", self.scrubber.text(str(error)))
        finally:
            await self._disconnect()
        self._tell_of_ids()
        if unmatched := self._tools and self.gate.unmatched(self._tools):
            verdicts.summary["No such tool"] = listed(f"--allow {it}" for it in unmatched)
        return verdicts.report(describe(self.target), self.gate.advice)

    async def _connected(self) -> Live:
        if self._live is None:
            live = Live(self.target, self.timeout, self._answer_roots)
            await live.open(self.recording.revision, self.recording.client_capabilities)
            self._live = live
            self.scrubber.know(live.secrets)
        return self._live

    async def _disconnect(self) -> None:
        live, self._live = self._live, None
        if live:
            await live.close()

    async def _list_tools(self) -> None:
        self._tools = await (await self._connected()).requester.list_all(listings.TOOLS)

    async def _compare_tools(self) -> None:
        await self._list_tools()
        session, verdicts = (await self._connected()).requester.session, self._verdicts
        label = self.scrubber.text(server_label(session.greeting.result or {}))
        verdicts.summary["Server"] = f"{label}, in {session.revision}"
        reasons = []
        if session.revision is not self.recording.revision:
            reasons.append(f"the server no longer speaks {self.recording.revision}")
        elif "tools" in self.recording.listings:
            reasons += staleness.tool_changes(self.recording.tools, self._tools, self.scrubber)
        if staleness.runs_here(self.target):
            reasons += staleness.against_sdks(self.recording)
        if reasons:
            message = f"The cassette needs recording again: {listed(reasons)}."
            verdicts.find(rules.STALE, "server", message)
        status = verdicts.status_after([rules.STALE] if reasons else [])
        verdicts.cases.append(Case(name="definitions", status=status))

    async def _compare_exchanges(self) -> None:
        cases, tried = self._verdicts.cases, False
        for number, recorded in enumerate(self.recording.exchanges, 1):
            name = f"{number}. {recorded}"
            try:
                cases.append(Case(name=name, status=await self._compare(recorded)))
                tried = True
            except _Skipped as skipped:
                cases.append(Case(name=name, status="skipped", reason=str(skipped)))
        reasons = Counter(it.reason for it in cases if it.status == "skipped")
        del reasons[_WITHHELD]  # Those have a line of their own.
        if reasons:
            lines = (f"{counted(count, 'request')}: {why}" for why, count in reasons.items())
            self._verdicts.summary["Not sent"] = "\n".join(lines)
        if self.recording.exchanges and not tried:
            reason = "No recorded request was sent."
            cases.append(Case(name="exchanges", status="inconclusive", reason=reason))

    async def _compare(self, recorded: Recorded) -> Status:
        verdicts = self._verdicts
        if recorded.cancelled:
            raise _Skipped("The client cancelled it, so no outcome is recorded.")
        if recorded.tool and await self._is_gone(recorded.tool):
            verdicts.find_in(
                recorded, rules.TOOL_GONE, "The cassette calls it, but it is not listed."
            )
            return "failed"
        if recorded.method == CALL:
            self._check_gate(recorded.tool)
        request, live = self._with_secrets(recorded), await self._connected()
        try:
            today = await self._send(live, request)
        except Error as error:
            verdicts.find_in(recorded, rules.NO_REPLY, self.scrubber.text(str(error)))
            await self._disconnect()
            return "failed"
        spoken = {self.recording.revision, live.requester.session.revision}
        changes = self.yardstick.changes(_levelled(recorded, spoken), _levelled(today, spoken))
        for change in changes:
            verdicts.find_change(recorded, change)
        return verdicts.status_after([change.rule for change in changes])

    async def _is_gone(self, name: str) -> bool:
        if not self._definitions(name):
            await self._list_tools()  # An earlier call may have added it.
        return not self._definitions(name) and name in self.recording.tool_names

    def _check_gate(self, name: str | None) -> None:
        if not name:
            raise _Skipped("It names no tool, so it cannot be allowed.")
        definitions = self._definitions(name) or [{"name": name}]
        if not self.gate.allowed(definitions):
            self._verdicts.withheld[name] = definitions[0]
            raise _Skipped(_WITHHELD)

    def _definitions(self, name: str) -> list[Object]:
        return [tool for tool in self._tools if tool.get("name") == name]

    def _with_secrets(self, recorded: Recorded) -> Recorded:
        """With what the user gave for the masks in the request and in the client's answers."""
        said: Object = {"params": recorded.params, "during": recorded.during}
        for path in masked_paths(said):
            if path[0] == "during" and "answer" not in path:
                continue  # The server said it.
            name = next(step for step in reversed(path) if isinstance(step, str))
            if name not in self.secrets:
                name = excerpt(name)
                raise _Skipped(f"{name} is redacted. Give its value with --secret {name}=VARIABLE.")
            said = replaced(said, path, self.secrets[name])
        return replace(recorded, **said)

    def _with_todays_ids(self, recorded: Recorded) -> Object:
        renamings = self.yardstick.renamings
        if renamings.is_empty:
            return recorded.params
        receiver = excerpt(recorded.tool or recorded.method)
        params: Object = renamings.applied(recorded.tool, recorded.params)
        then, now = map(self.scrubber.params, (recorded.params, params))
        for _, old, new in differences(then, now):
            self._renamed[f"{brief(new)} for {brief(old)} to {receiver}"] = None
        for old in renamings.held_back(recorded.tool, then):
            self._kept[f"{brief(old)} to {receiver}"] = None
        return params

    def _tell_of_ids(self) -> None:
        summary = self._verdicts.summary
        if self._renamed:
            summary["Today's ids"] = f"Sent {listed(self._renamed)}."
        if self._kept:
            summary["Recorded ids"] = (
                f"Sent {listed(self._kept)}. The same id has changed, but under a name that tells "
                "of another kind of thing."
            )

    async def _send(self, live: Live, recorded: Recorded) -> Recorded:
        params = self._with_todays_ids(recorded)
        today = Recorded(method=recorded.method, params=params)
        left = [question for step in recorded.during for question in step.get("ask", ())]

        async def answer(method: str, params: Object) -> Object:
            today.during.append({"ask": [{"method": method}]})
            question = next((it for it in left if it["method"] == method), None)
            if question:
                left.remove(question)
            if question and "answer" in question:
                return dict(question["answer"])
            if method == "elicitation/create" and not question:
                return {"action": "cancel"}
            return await self._answer_roots(method, params)

        try:
            today.result = await live.send(today.method, today.params, answer)
        except RpcError as error:
            data = {} if error.data is None else {"data": error.data}
            today.error = {"code": error.code, "message": error.message, **data}
        except ToolError as error:
            today.result = error_result(str(error))
        self.scrubber.know(live.secrets)
        return self.scrubber.exchange(today)

    async def _answer_roots(self, method: str, params: Object) -> Object:
        if method != "roots/list":
            raise RpcError(INVALID_REQUEST, "The cassette has no answer to this")
        return {"roots": self.recording.roots}


def _levelled(recorded: Recorded, spoken: set[Revision]) -> Recorded:
    """As the older revision would have it, if today's is not that of the recording."""
    if len(spoken) == 1:
        return recorded
    older, error = min(spoken, key=revisions.ALL.index), recorded.error
    if recorded.result is not None:
        return replace(recorded, result=adapted(recorded.result, recorded.method, older, None))
    missing = [revision.missing_resource_code for revision in spoken]
    if error and recorded.method == "resources/read" and error["code"] in missing:
        return replace(recorded, error=error | {"code": older.missing_resource_code})
    return recorded
