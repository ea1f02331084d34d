"""Listing and calling tools."""

import asyncio
import base64

import pytest

from mcpjig import RequestTimeout, RpcError, ToolError
from peers.catalogue import links, over

pytestmark = pytest.mark.asyncio(loop_scope="package")

# The others leave it to the author in the handshake era.
FILTER_LOGS = ("fastmcp3", "fastmcp4", "typescript2")
ON_EVERY_PEER = {
    "add",
    "announce",
    "ask_model",
    "ask_name",
    "ask_roots",
    "chatter",
    "count",
    "fail",
    "hang",
    "judge",
    "locate",
    "picture",
    "reach",
    "reconnect",
    "route",
}


@over(links())
async def test_every_page_of_tools_is_listed(client, peer):
    before = len(client.transcript.requests("tools/list"))
    tools = await client.list_tools()
    by_name = {tool.name: tool for tool in tools}
    assert len(by_name) == len(tools)
    assert by_name.keys() >= ON_EVERY_PEER
    assert by_name["add"].input_schema["required"] == ["a", "b"]
    assert (len(client.transcript.requests("tools/list")) - before > 1) == peer.pages


@over(links())
async def test_a_number_comes_without_its_wrapper(client, link):
    result = await client.call_tool("add", {"a": 2, "b": 3})
    assert (result.content[0].text, result.is_error) == ("5", False)
    if link.peer.name == "typescript1":  # It has only text for what is not an object.
        assert result.data is result.structured_content is None
    else:
        wrapped = link.peer.is_python or not link.stateless
        assert (result.data, result.structured_content) == (5, {"result": 5} if wrapped else 5)


@over(link for link in links(transports=["stdio"]) if link.peer.is_python)
async def test_any_value_comes_without_its_wrapper(client):
    for value in (None, "", "5", True, 0.5, [], ["a"], [[1], None, {"b": 2}], {"result": 1}):
        assert (await client.call_tool("echo", {"values": [value]})).data == value


@over(links())
async def test_objects_come_as_they_are(client):
    assert (await client.call_tool("locate")).data == {"latitude": 59.9, "longitude": 10.7}
    assert (await client.call_tool("judge")).data == {"result": "acquitted"}


@over(links())
async def test_an_image(client):
    (block,) = (await client.call_tool("picture")).content
    assert (block.type, block.mime_type) == ("image", "image/png")
    assert base64.b64decode(block.data).startswith(b"\x89PNG")


@over(links())
async def test_a_failure_is_returned_and_raises_when_read(client):
    result = await client.call_tool("fail")
    assert result.is_error
    with pytest.raises(ToolError, match="out of paper"):
        _ = result.data


@over(links())
async def test_bad_arguments_and_an_unknown_tool_are_refused(client):
    assert (await client.call_tool("add", {"a": "two", "b": 3})).is_error
    with pytest.raises((ToolError, RpcError), match="no_such_tool"):
        await client.call_tool("no_such_tool", raise_on_error=True)


@over(links())
async def test_calls_in_flight_get_their_own_replies(client):
    calls = [client.call_tool("add", {"a": n, "b": n}) for n in range(8)]
    assert [result.text for result in await asyncio.gather(*calls)] == [
        str(2 * n) for n in range(8)
    ]


@over(links())
async def test_awkward_arguments_survive_being_mirrored_in_a_header(client):
    for region in ("eu-north", "Tromsø 北", " padded ", "two\nlines", "=?base64?eA==?=", ""):
        result = await client.call_tool("route", {"region": region})
        assert (result.text, result.is_error) == (region, False)


@over(link for link in links() if link.peer.is_python)
async def test_a_value_from_the_lifespan(client):
    assert (await client.call_tool("database")).data == "open"


@over(link for link in links() if link.streams)
async def test_progress(client):
    heard = []
    result = await client.call_tool("count", progress_handler=lambda *step: heard.append(step))
    assert heard == [(1, 3, "step 1"), (2, 3, "step 2"), (3, 3, "step 3")]
    assert [step.progress for step in result.progress] == [1, 2, 3]


@over(link for link in links() if link.streams)
async def test_logs(client):
    logs = (await client.call_tool("chatter")).logs
    assert [log.level for log in logs] == ["info", "error"]
    assert "stumbled" in str(logs[1].data)


@over(
    link for link in links() if link.streams and (link.stateless or link.peer.name in FILTER_LOGS)
)
async def test_the_log_level_is_heeded(client):
    await client.set_logging_level("warning")
    logs = (await client.call_tool("chatter")).logs
    await client.set_logging_level("debug")
    assert [log.level for log in logs] == ["error"]


# With JSON replies, fastmcp 4 lets a tool run on after the hang-up that should cancel it.
@over(link for link in links() if str(link) != "fastmcp4-json-2026-07-28")
async def test_cancelling_the_caller_cancels_the_tool(client, link):
    call = asyncio.create_task(client.call_tool("hang", {"key": str(link)}))
    await client.call_tool("reach", {"milestone": f"{link} started"})
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert not (await client.call_tool("reach", {"milestone": f"{link} cancelled"})).is_error


@over(links())
async def test_a_timeout_names_the_call_and_spares_the_connection(client):
    with pytest.raises(RequestTimeout, match=r'tools/call "hang"'):
        await client.call_tool("hang", {"key": "late"}, timeout=0.02)
    assert (await client.call_tool("add", {"a": 1, "b": 1})).text == "2"
