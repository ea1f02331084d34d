import pytest
from server import mcp

from mcpjig import Client

QUERY = {"word": "river7"}


@pytest.fixture
async def client():
    async with Client(mcp) as client:
        yield client


async def test_the_index_is_faster(client, jig_benchmark):
    async def linear():
        return await client.call_tool("search_linear", QUERY)

    async def indexed():
        return await client.call_tool("search_indexed", QUERY)

    assert (await linear()).data == (await indexed()).data != []
    result = await jig_benchmark.compare(linear, indexed, rounds=30)
    assert result.winner == "b", result


async def test_a_search_is_within_budget(client, jig_benchmark):
    result = await jig_benchmark(client.call_tool, "search_indexed", QUERY, rounds=100)
    assert result.median < 0.050


async def test_searches_side_by_side(client, jig_benchmark):
    result = await jig_benchmark.concurrent(
        client.call_tool, "search_indexed", QUERY, concurrency=15, total=150
    )
    assert not result.errors
    assert not result.leaked_tasks
