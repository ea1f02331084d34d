"""Tasks: in the core of 2025-11-25, and as an extension of 2026-07-28."""

import asyncio

import pytest

from peers.catalogue import FASTMCP4_TASKS, PEERS, links, over

pytestmark = pytest.mark.asyncio(loop_scope="package")

WITH_TASKS = [
    link for link in links(peers=(*PEERS, FASTMCP4_TASKS)) if link.revision == link.peer.tasks_in
]


@over(WITH_TASKS)
async def test_a_task_gives_its_result(client):
    task = await client.start_task("square", {"n": 7})
    assert task.id
    assert (await task.result()).text == "49"
    assert await task.status() == "completed"


@over(WITH_TASKS)
async def test_a_plain_call_works_whether_or_not_a_task_is_required(client):
    assert (await client.call_tool("square", {"n": 6})).text == "36"


@over(WITH_TASKS)
async def test_a_result_is_awaited_and_a_task_is_cancelled(client, link):
    milestone = f"task {link} started"
    waiting = await client.start_task("reach_as_task", {"milestone": milestone})
    result = asyncio.create_task(waiting.result())
    assert await waiting.status() == "working"

    hanging = await client.start_task("hang_as_task", {"key": f"task {link}"})
    assert (await result).text == milestone
    await hanging.cancel()
    assert await hanging.status() == "cancelled"


@over(
    link for link in WITH_TASKS if link.can_ask and link.peer.name not in ("fastmcp2", "fastmcp3")
)
async def test_a_task_asks_for_input(client, user):
    user.answer = {"name": "Åsa"}
    result = await (await client.start_task("ask_name_as_task")).result()
    assert result.text == "Hello, Åsa"
    assert [asked.message for asked in result.elicitations] == ["Who are you?"]
