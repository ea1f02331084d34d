"""`verify`: sending a cassette's requests to today's server."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from mcpjig._core import errors
from mcpjig._core.errors import Error, RequestTimeout, RpcError, UsageError
from mcpjig._core.progress import tracked
from mcpjig._core.protocol import listings, revisions
from mcpjig._core.protocol.content import error_result
from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.protocol.lifecycles import server_label
from mcpjig._core.protocol.quoting import counted, excerpt, listed
from mcpjig._core.protocol.revisions import Revision
from mcpjig._core.protocol.strict_json import parses_cached
from mcpjig._core.report.model import Case, Level, Report, Status
from mcpjig._features.cassette import staleness
from mcpjig._features.cassette.format import sessions
from mcpjig._features.cassette.format.recording import CALL, Recorded, Recording
from mcpjig._features.cassette.format.scrubbing import Scrubber
from mcpjig._features.cassette.format.values import place
from mcpjig._features.cassette.live_requests import LiveServer
from mcpjig._features.cassette.verify import recorded_answers, rules
from mcpjig._features.cassette.verify.comparison import DifferingParts, ResultComparer
from mcpjig._features.cassette.verify.links import Links, UnknownId
from mcpjig._features.cassette.verify.lost_values import LostValues
from mcpjig._features.cassette.verify.recorded_answers import RecordedAnswers, SharedTally
from mcpjig._features.cassette.verify.results import VerifyResults
from mcpjig._features.cassette.verify.suggested_links import SuggestedLinks
from mcpjig._features.cassette.verify.triage import FailureTriage
from mcpjig._features.cassette.verify.unmasking import MissingSecret, Unmasker
from mcpjig._wire.client.session.session import checked_timeout
from mcpjig._wire.client.tools.gate import Gate, Names
from mcpjig._wire.serve.dispatch.downgrade import downgraded
from mcpjig._wire.transport.targets import Target, describe

_ONE_AT_A_TIME = "Record one call at a time, or over Streamable HTTP."


class _Withheld(Exception):
    """The user did not allow this request. The message says why it is withheld."""


class _NotSent(Exception):
    """An allowed request cannot be sent. The message says what to do."""


class _UncertainResult(Exception):
    """A failure may not be the server's fault. The message says what to do."""


@dataclass(kw_only=True)
class Verification:
    """The requests go one at a time and in the recorded order, since each may need the last.

    The server is started anew wherever it was in the recording.
    """

    recording: Recording
    name: str
    target: Target
    gate: Gate
    comparer: ResultComparer
    scrubber: Scrubber
    secrets: Mapping[str, str]
    links: Names
    timeout: float
    fail_on: Level
    _connections: dict[int, LiveServer] = field(default_factory=dict, init=False)
    """A connection for each of the recorded processes that is still needed."""
    _tools: list[Object] = field(default_factory=list, init=False)
    _by_name: dict[str, list[Object]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self._results = VerifyResults(self.fail_on)
        self.timeout = checked_timeout(self.timeout)
        self._sessions = list(sessions.split(self.recording).values())
        self._session = self._sessions[0]
        self._process = next((recorded.process for recorded in self._session.exchanges), 1)
        exchanges = [recorded for session in self._sessions for recorded in session.exchanges]
        self._links = Links(self.links, exchanges, self.comparer.ignored)
        self._suggested = SuggestedLinks(exchanges, self._links)
        self._triage = FailureTriage(self._suggested, self.recording.tools)
        self._shared = SharedTally()
        self.scrubber.learn_target(self.target)
        self._unmasker = Unmasker(self.recording, self.secrets, self.scrubber)

    async def run(self) -> Report:
        recording, results = self.recording, self._results
        size = counted(len(recording.exchanges), "exchange")
        results.summary["Cassette"] = f"{self.name} ({size}, revision {recording.revision})"
        try:
            await self._compare_tools()
            await self._compare_exchanges()
        except (errors.TransportError, RequestTimeout) as error:
            reason = self.scrubber.text(str(error))
            if left := len(recording.exchanges) - max(len(results.cases) - 1, 0):
                reason += f"\nNot sent: {counted(left, 'request')}."
            results.cases.append(Case(name="connection", status="inconclusive", reason=reason))
        except UsageError:
            raise
        except Error as error:
            results.find(rules.NO_REPLY, "server", self.scrubber.text(str(error)))
        finally:
            await self._disconnect(*self._connections)
        if flags := " ".join(self._suggested.flags):
            results.summary["Changed ids"] = f"If these are the same things, pass: {flags}"
        if unmatched := self._tools and self.gate.unmatched(self._tools):
            results.summary["No such tool"] = listed(f"--allow {name}" for name in unmatched)
        return results.report(describe(self.target), self.gate.advice)

    async def _connected(self) -> LiveServer:
        if self._process not in self._connections:
            session = self._session
            answer = partial(recorded_answers.answer_outside_calls, session.roots)
            live = LiveServer(self.target, self.timeout, answer)
            await live.open(session.revision, session.client_capabilities)
            self._connections[self._process] = live
            self.scrubber.learn(live.secrets)
        return self._connections[self._process]

    async def _disconnect(self, *processes: int) -> None:
        for process in processes:
            if live := self._connections.pop(process, None):
                await live.close()

    async def _list_tools(self) -> None:
        self._tools = await (await self._connected()).requester.list_all(listings.TOOLS)
        self._by_name = {}
        for tool in self._tools:
            if isinstance(name := tool.get("name"), str):
                self._by_name.setdefault(name, []).append(tool)

    async def _compare_tools(self) -> None:
        await self._list_tools()
        session, results = (await self._connected()).requester.session, self._results
        label = self.scrubber.text(server_label(session.opening_reply.result or {}))
        results.summary["Server"] = f"{label}, in {session.revision}"
        reasons = []
        if session.revision is not self._session.revision:
            reasons.append(f"the server no longer speaks {self._session.revision}")
        else:
            for recorded in self._sessions:
                if recorded.revision is session.revision and "tools" in recorded.listings:
                    reasons += staleness.tool_changes(recorded.tools, self._tools, self.scrubber)
        if staleness.runs_here(self.target):
            reasons += staleness.against_sdks(self.recording)
        if reasons:
            message = f"The cassette needs recording again: {listed(dict.fromkeys(reasons))}."
            results.find(rules.STALE, "server", message)
        status = results.status_after([rules.STALE] if reasons else [])
        results.cases.append(Case(name="definitions", status=status))

    async def _compare_exchanges(self) -> None:
        results, number = self._results, 0
        for session in self._sessions:
            if session is not self._session:
                await self._disconnect(*self._connections)
                self._session = session
            last = {recorded.process: recorded for recorded in session.exchanges}
            for recorded in tracked("Sending requests", session.exchanges):
                number, self._process = number + 1, recorded.process
                results.cases.append(await self._case(number, recorded))
                if recorded is last[recorded.process]:
                    await self._disconnect(recorded.process)
        for recorded, shared, then, now in self._shared.changes():
            calls = listed(map(excerpt, shared["calls"]))
            message = (
                f"{calls} asked for {shared['question']['method']} {counted(then, 'time')} "
                f"between them, and now {counted(now, 'time')}."
            )
            results.find_in(recorded, rules.OUTCOME_CHANGED, message)
        if number and all(case.status == "skipped" for case in results.cases[-number:]):
            reason = "No recorded request was sent."
            results.cases.append(Case(name="exchanges", status="inconclusive", reason=reason))

    async def _case(self, number: int, recorded: Recorded) -> Case:
        name = f"{number}. {recorded}"
        try:
            with parses_cached():
                return Case(name=name, status=await self._compare(number, recorded))
        except (_Withheld, _NotSent, UnknownId, MissingSecret) as unsent:
            self._note_untested(recorded)
            self._triage.note_uncertain_effect(recorded)
            if isinstance(unsent, _Withheld):
                return Case(name=name, status="skipped", reason=str(unsent))
            return Case(name=name, status="inconclusive", reason=f"Not sent: {unsent}")
        except _UncertainResult as error:
            return Case(name=name, status="inconclusive", reason=str(error))

    async def _compare(self, number: int, recorded: Recorded) -> Status:
        results = self._results
        if recorded.tool and await self._is_gone(recorded.tool):
            self._note_untested(recorded)
            message = "The cassette calls it, but it is not listed."
            results.find_in(recorded, rules.TOOL_GONE, message)
            return "failed"
        if recorded.method == CALL:
            self._check_gate(recorded.tool)
        if recorded.cancelled:
            raise _NotSent(
                "The client cancelled it, so there is no outcome to compare. Remove that exchange "
                "from the cassette, or record it again and let it finish."
            )
        linked, sent = self._links.applied(recorded)
        request, live = self._unmasker.filled(linked), await self._connected()
        results.note_ids(recorded, sent)
        answers = RecordedAnswers(request, self._session.roots)
        try:
            today = await self._send(live, request, answers)
        except Error as error:
            return await self._no_reply(recorded, error)
        today = self._unmasker.masked(recorded, today)
        if answers.is_ambiguous:
            self._note_untested(recorded)
            self._triage.note_uncertain_effect(recorded)
            raise _UncertainResult(
                "It asked a question, and the cassette does not say which answer was for this "
                f"call. {_ONE_AT_A_TIME}"
            )
        self._shared.add(recorded, answers.shared_asked)
        used_revisions = {self._session.revision, live.requester.session.revision}
        lost = LostValues(recorded, today, self.comparer.ignored)
        old, new = (_in_older_revision(side, used_revisions) for side in (recorded, lost.today))
        status = self._judge(number, old, new, sent)
        if status == "passed" and lost.paths and not self.comparer.by_shape:
            raise _UncertainResult(
                f"The cassette has lost {listed(map(place, lost.paths), 3)}, which an earlier "
                "release took for a secret. Record it again."
            )
        return status

    async def _no_reply(self, recorded: Recorded, error: Error) -> Status:
        self._note_untested(recorded)
        await self._disconnect(recorded.process)
        if recorded.shared_questions and isinstance(error, RequestTimeout):
            self._triage.note_uncertain_effect(recorded)
            raise _UncertainResult(
                f"It got no reply, and may need the calls that ran beside it. {_ONE_AT_A_TIME}"
            )
        self._results.find_in(recorded, rules.NO_REPLY, self.scrubber.text(str(error)))
        return "failed"

    def _judge(
        self, number: int, recorded: Recorded, today: Recorded, sent: dict[str, str]
    ) -> Status:
        results = self._results
        self._links.learn(recorded, today)
        is_linked = partial(self._links.explains, recorded, sent)
        parts = DifferingParts.of(recorded, today)
        changes = self.comparer.changes(recorded, today, parts, is_linked)
        status = results.status_after([change.rule for change in changes])
        reason = self._triage.explanation(number, recorded, changes) if status == "failed" else ""
        if self._suggested.for_request(recorded, has_failed=False):
            self._triage.note_uncertain_effect(recorded)
        self._suggested.learn(recorded, parts)
        if reason:
            raise _UncertainResult(reason)
        for change in changes:
            results.find_change(recorded, change)
        return status

    def _note_untested(self, recorded: Recorded) -> None:
        self._links.learn(recorded, None)
        self._shared.add(recorded, None)

    async def _is_gone(self, name: str) -> bool:
        if name not in self._by_name:
            await self._list_tools()  # An earlier call may have added it.
        return name not in self._by_name and name in self.recording.tool_names

    def _check_gate(self, name: str | None) -> None:
        if not name:
            raise _Withheld("It names no tool, so it cannot be allowed.")
        definitions = self._by_name.get(name) or [{"name": name}]
        if not self.gate.allowed(definitions):
            self._results.withheld[name] = None
            raise _Withheld("The tool is not allowed.")

    async def _send(
        self, live: LiveServer, request: Recorded, answers: RecordedAnswers
    ) -> Recorded:
        today = Recorded(method=request.method, params=request.params, during=answers.asked)
        try:
            today.result = await live.send(today.method, today.params, answers.answer)
        except RpcError as error:
            data = {} if error.data is None else {"data": error.data}
            today.error = {"code": error.code, "message": error.message, **data}
        except errors.ToolError as error:
            today.result = error_result(str(error))
        self.scrubber.learn(live.secrets)
        return today


def _in_older_revision(recorded: Recorded, used_revisions: set[Revision]) -> Recorded:
    """An outcome converted to the older revision, if today's differs from the recorded one."""
    if len(used_revisions) == 1:
        return recorded
    older, error = min(used_revisions, key=revisions.ALL.index), recorded.error
    if recorded.result is not None:
        return replace(recorded, result=downgraded(recorded.result, recorded.method, older, None))
    missing = [revision.missing_resource_code for revision in used_revisions]
    if error and recorded.method == "resources/read" and error["code"] in missing:
        return replace(recorded, error=error | {"code": older.missing_resource_code})
    return recorded
