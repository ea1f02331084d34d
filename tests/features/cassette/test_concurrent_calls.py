"""On a pipe, nothing is recorded under a call that may not have caused it."""

import asyncio
import json
import sys
from pathlib import Path

import pytest

from features.mock.ways import ERAS
from mcpjig import Cassette, Client, RpcError, Stdio
from mcpjig._core.protocol import revisions
from mcpjig._features.cassette.format.recording import Recorded
from mcpjig._features.cassette.format.scrubbing import Scrubber
from mcpjig._features.cassette.record.recording_builder import RecordingBuilder
from mcpjig._features.cassette.replay import questions

REVISION = "2025-06-18"
LOOK = ("look", {"meet": 2, "after": 1})
WIPE = ("wipe", {"meet": 2, "ask": "Sure?"})


def server(*switches):
    command = [sys.executable, "-S", Path(__file__).with_name("concurrent_server.py")]
    return Stdio(command, env=dict.fromkeys(switches, "1"))


async def together(target, *calls, answer="accept", revision=REVISION):
    """Each call's text or error, and the questions that the client was asked."""
    asked = []

    def elicit(request):
        asked.append(request.message)
        return answer(request) if callable(answer) else answer

    async with Client(target, revision=revision, elicitation=elicit) as client:
        await client.list_tools()
        replies = (client.call_tool(*call) for call in calls)
        results = await asyncio.gather(*replies, return_exceptions=True)
    return [str(each) if isinstance(each, RpcError) else each.text for each in results], asked


async def record_together(path, *calls, **options):
    with Cassette(path, server(), record="all") as cassette:
        await together(cassette, *calls, **options)
    return cassette


def steps_of(path):
    exchanges = json.loads(path.read_text())["exchanges"]
    return [[next(iter(step)) for step in each.get("during", ())] for each in exchanges]


async def verify(path, *switches):
    return await asyncio.to_thread(Cassette(path).verify, server(*switches), allow_all=True)


@pytest.mark.parametrize("revision", ERAS)
async def test_a_question_replays_once_when_the_calls_run_together_again(path, revision):
    await record_together(path, LOOK, WIPE)
    assert steps_of(path) == [["shared"], ["shared"]]
    for calls, texts in ([(LOOK, WIPE), ["look", "wipe"]], [(WIPE, LOOK), ["wipe", "look"]]):
        assert await together(Cassette(path), *calls, revision=revision) == (texts, ["Sure?"])
    texts, _ = await together(Cassette(path), LOOK, WIPE, answer="decline", revision=revision)
    assert ["with these answers" in text for text in texts] == [True, True]


@pytest.mark.parametrize("call", [LOOK, WIPE])
async def test_one_of_those_calls_alone_neither_asks_nor_is_answered(path, call, monkeypatch):
    await record_together(path, LOOK, WIPE)
    monkeypatch.setattr(questions, "ARRIVAL_TIMEOUT", 0)
    (text,), asked = await together(cassette := Cassette(path), call)
    assert (asked, len(cassette.misses)) == ([], 1)
    assert "did not say for which: look, wipe" in text


async def test_a_call_that_ends_before_the_answer_did_not_ask(path):
    with Cassette(path, server(), record="all") as cassette:
        asked, looked = asyncio.Event(), asyncio.Event()

        async def elicit(request):
            asked.set()
            await looked.wait()
            return "accept"

        async with Client(cassette, revision=REVISION, elicitation=elicit) as client:
            looking = asyncio.create_task(client.call_tool("look", {"meet": 3}))
            wiping = asyncio.create_task(client.call_tool(*WIPE))
            await asked.wait()
            await asyncio.gather(looking, client.call_tool("look", {}))
            looked.set()
            await wiping
    assert steps_of(path) == [[], ["ask"], []]


async def test_verify_accepts_the_question_from_either_call_and_misses_it_when_it_is_gone(path):
    await record_together(path, LOOK, WIPE)
    assert (await verify(path, "ALONE")).passed
    (finding,) = (await verify(path, "ALONE", "NEVER_ASK")).findings
    assert "asked for elicitation/create 1 time between them, and now 0 times" in finding.message


async def test_verify_does_not_choose_between_two_answers_to_the_same_question(path):
    answers = iter(["accept", "decline"])
    calls = [(name, {"meet": 2, "ask": "Sure?", "after": 2}) for name in ("look", "wipe")]
    await record_together(path, *calls, answer=lambda request: next(answers))
    report = await verify(path, "ALONE")
    assert (report.outcome, report.findings) == ("inconclusive", ())


async def test_a_log_or_update_is_kept_only_if_one_call_was_running(path):
    noisy = {"log": "busy", "touch": "note://a"}
    assert (await record_together(path, ("wipe", noisy))).problems == []
    assert steps_of(path) == [["log", "updated"]]
    cassette = await record_together(path, LOOK, ("wipe", WIPE[1] | noisy))
    assert steps_of(path) == [["shared"], ["shared"]]
    assert [problem.partition(" is not recorded")[0] for problem in cassette.problems] == [
        "A log message",
        "A resource's update",
    ]


def test_a_late_secrets_label_does_not_depend_on_the_order_of_replies():
    secret = "Dummy5d03e9a7f2b1"

    def results(*replies):
        builder = RecordingBuilder(Scrubber(), pytest.fail)
        builder.take_opening(revisions.ALL[-1], {}, {}, None)
        for order in replies:
            builder.add(order, Recorded(method="a/b", params={"n": order}, result={"text": secret}))
        builder.saw_headers({"authorization": f"Bearer {secret}"})
        builder.scrub_again()
        return [recorded.result for recorded in builder.recording.exchanges]

    assert secret not in str(results(0, 1))
    assert results(1, 0) == results(0, 1)
