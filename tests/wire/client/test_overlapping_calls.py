"""Many calls at once: each gets its own messages, at a cost that the others do not raise."""

import asyncio
import json

import pytest
from work_count import lines_run

from mcpjig import Client, MockServer


async def overlapping(metas):
    """No call ends before all have sent their progress and their log."""
    mock, all_running = MockServer(), asyncio.Barrier(len(metas))

    @mock.tool
    async def work(number: int, ctx) -> str:
        await all_running.wait()
        ctx.progress(number)
        ctx.log("At work.")
        await all_running.wait()
        return "Done."

    async with Client(mock) as client:
        await client.list_tools()
        return await asyncio.gather(
            *(client.call_tool("work", {"number": n}, meta=meta) for n, meta in enumerate(metas))
        )


def steps(results):
    return [[step.progress for step in result.progress] for result in results]


async def test_each_call_keeps_its_own_progress_and_log():
    results = await overlapping([None, {"progressToken": "mine"}, None])
    assert steps(results) == [[0], [1], [2]]
    assert [[log.data for log in result.logs] for result in results] == [["At work."]] * 3


async def test_calls_that_are_given_one_token_share_their_progress():
    results = await overlapping([{"progressToken": "same"}, None, {"progressToken": "same"}])
    assert [sorted(each) for each in steps(results)] == [[0, 2], [1], [0, 2]]


@pytest.mark.parametrize("token", [{"a": 1}, [1], None, 1.5], ids=json.dumps)
async def test_a_token_may_be_any_json(token):
    results = await overlapping([{"progressToken": token}, None])
    assert [result.text for result in results] == ["Done.", "Done."]
    assert steps(results) == [[], [1]]


def test_the_work_is_linear_in_the_number_of_calls():
    def work(size):
        return lines_run(lambda: asyncio.run(overlapping([None] * size)))

    work(2)  # Fills the caches.
    small, middle, large = map(work, (10, 110, 210))
    assert large - middle < 1.1 * (middle - small)


def test_the_work_is_linear_in_the_number_of_reads():
    async def read(size):
        mock = MockServer({"resources": [{"uri": "note://a", "text": "A."}]})
        async with Client(mock) as client:
            await asyncio.gather(*(client.read_resource("note://a") for _ in range(size)))

    def work(size):
        return lines_run(lambda: asyncio.run(read(size)))

    work(2)  # Fills the caches.
    small, middle, large = map(work, (10, 210, 410))
    assert large - middle < 1.1 * (middle - small)
