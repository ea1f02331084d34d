"""Calling tools with valid arguments: alone, together, and cancelled."""

import asyncio
import time
from collections.abc import AsyncIterator

from mcpjig._check.probe import probe, tool_probe, wrong
from mcpjig._check.prober import BOGUS, Prober, needs_more_of_client
from mcpjig._check.trial import NON_ASCII_TEXT, Trial, Tried
from mcpjig._protocol.jsonrpc import INVALID_PARAMS, METHOD_NOT_FOUND
from mcpjig._protocol.listings import TOOLS
from mcpjig._protocol.quoting import excerpt
from mcpjig._report.model import Level
from mcpjig._rules.rule import BYTES, Problem

ERRORS_PAGE = "server/tools#error-handling"
# A call is long enough to hold others up from this many seconds, or from the second figure if the
# tool itself says that it is long-running by reporting progress.
_SLOW, _SLOW_WITH_PROGRESS = 0.25, 0.05
_CONFIRMATIONS = 3
_WORD = NON_ASCII_TEXT.split()[0]
_GARBLED = (_WORD.encode().decode("latin-1"), f"{_WORD[:-1]}\ufffd")


@probe(
    "tools/unknown-tool",
    "error",
    spec=ERRORS_PAGE,
    fix="Answer a call of a tool that you do not have with the JSON-RPC error -32602.",
)
async def unknown_tool(server: Prober) -> AsyncIterator[Problem]:
    """A call of a tool that does not exist succeeds.

    A model that misspells a name is told that all went well. Answering with an `isError` result,
    as the official SDKs do, is fine.
    """
    server.require(TOOLS in server.visit.listings, "It lists no tools.")
    params = {"name": BOGUS, "arguments": {}}
    reply = await server.ask("tools/call", params, "a call of an unknown tool")
    if reply.result is not None and reply.result.get("isError") is not True:
        yield wrong(
            reply,
            "A call of a tool that does not exist was answered as a success.",
            expected="error -32602, or a result with isError",
            subject="server",
        )


@tool_probe(
    "tools/crash-or-hang",
    "error",
    spec=ERRORS_PAGE,
    fix="Validate the arguments, catch the tool's exceptions, and answer every call, if need be "
    "with an isError result. If the tool is only slow, report progress or raise --timeout.",
)
async def crash_or_hang(trial: Trial) -> None:
    """A call kills the server, or is never answered.

    Each allowed tool gets two valid calls, and up to four that each have one wrong argument, as a
    model's often do. The other rules about calls judge these same ones.
    """
    trial.require(not trial.only_as_task, "The tool runs only as a task.")
    await trial.call_validly()
    await trial.call_invalidly()


@tool_probe(
    "tools/failure-as-rpc-error",
    "error",
    spec=ERRORS_PAGE,
    fix="Return a tool's own failure as a result with isError, so that the model can read it.",
)
async def failure_as_rpc_error(trial: Trial) -> AsyncIterator[Problem]:
    """A valid call gets a JSON-RPC error.

    Hosts do not show those to the model, so it cannot recover, and this is a warning. It is an
    error if the server does not know its own tool or `tools/call`, and a note if it merely refuses
    made-up arguments with -32602.
    """
    for tried in [trial.first, *trial.valid[1:]]:
        error = tried.reply.error
        if not error or needs_more_of_client(tried.reply):
            continue
        says_unknown = any(
            words in tried.text.lower() for words in ("unknown tool", "tool not found")
        )
        if error.get("code") == METHOD_NOT_FOUND or says_unknown:
            yield wrong(tried.reply, "A listed tool cannot be called.")
        else:
            level: Level = "note" if error.get("code") == INVALID_PARAMS else "warning"
            yield wrong(tried.reply, "A tool's failure came as a JSON-RPC error.", level=level)


@tool_probe(
    "tools/garbled-text",
    "error",
    transports=BYTES,
    spec="basic/transports#messages",
    fix="Decode stdin and request bodies as UTF-8, whatever the platform's default encoding is.",
)
async def garbled_text(trial: Trial) -> AsyncIterator[Problem]:
    """Non-ASCII text in an argument comes back garbled."""
    sent = [tried for tried in trial.valid if _WORD in str(tried.arguments)]
    trial.require(sent, "The tool takes no free text.")
    for tried in sent:
        if any(spelling in tried.text for spelling in _GARBLED):
            yield wrong(
                tried.reply,
                "Non-ASCII text came back garbled.",
                expected=_WORD,
                got=excerpt(tried.text),
            )


def _partner(trial: Trial) -> tuple[Trial, Tried] | None:
    """A call that was answered differently: of this tool if there is one, else the quickest."""
    own = [(trial, tried) for tried in trial.valid if tried.arguments != trial.first.arguments]
    others = [
        (other, other.valid[0]) for other in trial.others if other.valid and other is not trial
    ]
    others.sort(key=lambda pair: pair[1].seconds)
    return next((it for it in own + others if it[1].substance != trial.first.substance), None)


@tool_probe(
    "tools/calls-mixed-up",
    "error",
    spec="basic#responses",
    fix="Keep a call's arguments and result in local variables, not on a shared object.",
)
async def calls_mixed_up(trial: Trial) -> AsyncIterator[Problem]:
    """When two calls overlap, one gets the other's result.

    Models call tools in parallel. It counts only if it happens twice, and if both calls still get
    their own results when they are made alone.
    """
    partner = _partner(trial)
    trial.require(partner, "No two calls had different results to tell apart.")
    assert partner
    other = Trial(trial.visit, partner[0].tool, [])
    calls = ((trial, trial.first), (other, partner[1]))
    what = "a call that overlapped with another"
    for _ in range(2):
        got = await asyncio.gather(*(it.call(alone.arguments, what) for it, alone in calls))
        swapped = [got[i] for i in (0, 1) if got[i].substance == calls[1 - i][1].substance]
        if not swapped:
            return
    for caller, alone in calls:
        if (await caller.call(alone.arguments, "a valid call")).substance != alone.substance:
            return
    yield wrong(
        swapped[0].reply,
        "When two calls overlapped, one got the result of the other.",
        expected="the result that the same call gets alone",
        got=excerpt(swapped[0].text) or str(swapped[0].reply),
    )


def _is_slow(tried: Tried, seconds: float) -> bool:
    return seconds >= (_SLOW_WITH_PROGRESS if tried.progressed else _SLOW)


@tool_probe(
    "cancel/running-call",
    "error",
    spec="basic/patterns/cancellation#behavior-requirements",
    fix="Stop the work of a cancelled call, and keep that from ending anything else.",
)
async def running_call(trial: Trial) -> None:
    """Cancelling a call that is running kills the server or the session."""
    first = trial.first
    trial.require(trial.seconds >= _SLOW_WITH_PROGRESS, "The tool is too quick to cancel.")
    trial.sdk = "Version 1 of the mcp package dies if the call ends just as it is cancelled."
    call = trial.start(first.arguments, "cancelling a running call")
    await asyncio.wait([call.settled], timeout=min(trial.seconds / 4, _SLOW))
    trial.session.connection.abandon(call)
    await trial.visit.pulse()


@tool_probe(
    "tools/blocks-server",
    "warning",
    spec="basic/patterns/cancellation",
    fix="Handle each request in a task or thread of its own, and keep blocking work off the event "
    "loop.",
)
async def blocks_server(trial: Trial) -> AsyncIterator[Problem]:
    """While a slow call runs, the server answers nothing else.

    Pings time out, parallel calls queue, and the call cannot be cancelled. It counts only if a
    trivial request has to wait for the call three times in a row.
    """
    first = trial.first
    trial.require(_is_slow(first, trial.seconds), "The tool is too quick to hold anything up.")
    for _ in range(_CONFIRMATIONS):
        began = time.monotonic()
        call = trial.start(first.arguments, "a valid call")
        await asyncio.wait([call.settled], timeout=min(trial.seconds / 4, _SLOW))
        asked = time.monotonic()
        await trial.visit.pulse()
        waited, took = time.monotonic() - asked, time.monotonic() - began
        # A blocked server answers both at almost the same moment, in either order.
        await asyncio.wait([call.settled], timeout=waited / 10)
        if not (call.settled.done() and _is_slow(first, took) and waited > took / 2):
            trial.session.connection.abandon(call)
            return
    yield wrong(
        call.reply,
        "While the tool runs, the server answers no other request.",
        expected="a prompt answer to a trivial request",
        got=f"an answer only when the call had ended, {waited:.2f} s later",
    )
