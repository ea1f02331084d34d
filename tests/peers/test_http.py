"""What only Streamable HTTP has: sessions, resumption and mirrored headers."""

import pytest

from mcpjig import Client
from peers.catalogue import STATELESS, links, over

pytestmark = pytest.mark.asyncio(loop_scope="package")


def http_requests(client, method):
    return [event for event in client.transcript if getattr(event, "method", None) == method]


def header(request, name):
    return {key.lower(): value for key, value in request.headers.items()}.get(name.lower())


@over(links(transports=["http", "json"]))
async def test_the_peer_replies_in_the_form_that_its_link_is_named_for(client, link):
    meta = {"progressToken": "p"}
    await client.request("tools/call", {"name": "count", "arguments": {}, "_meta": meta})
    post = http_requests(client, "POST")[-1]
    head = next(event for event in client.transcript if getattr(event, "stream", 0) == post.number)
    expected = "text/event-stream" if link.streams else "application/json"
    assert head.headers["Content-Type"].startswith(expected)


@over(link for link in links(transports=["http", "json"]) if not link.stateless)
async def test_closing_ends_the_session(client, new_target, link):
    async with Client(new_target(), revision=link.revision) as other:
        session = header(http_requests(other, "POST")[-1], "Mcp-Session-Id")
        ping = {"jsonrpc": "2.0", "id": "borrowed", "method": "ping"}
        assert (await client.send_raw(ping, headers={"Mcp-Session-Id": session})).result == {}
    assert (await client.send_raw(ping, headers={"Mcp-Session-Id": session})).status == 404


@over(links(transports=["sessionless"], revisions=["2025-11-25"]))
async def test_a_server_without_sessions(client):
    assert (await client.call_tool("add", {"a": 2, "b": 3})).text == "5"
    assert not any(header(post, "Mcp-Session-Id") for post in http_requests(client, "POST"))


@over(links(transports=["resumable"]))
async def test_a_stream_that_the_server_closes_is_resumed(client):
    for done in (1, 2):
        assert (await client.call_tool("reconnect")).text == "resumed"
        resumptions = [get for get in http_requests(client, "GET") if header(get, "Last-Event-ID")]
        assert len(resumptions) == done
    assert [step.progress for step in (await client.call_tool("count")).progress] == [1, 2, 3]


@over(links(transports=["http", "json"], revisions=[STATELESS]))
async def test_the_peer_demands_the_header_that_we_mirror(client):
    await client.call_tool("route", {"region": "eu-north"})
    assert header(http_requests(client, "POST")[-1], "Mcp-Param-Region") == "eu-north"

    unmirrored = await client.send_raw(client.transcript.requests("tools/call")[-1])
    assert (unmirrored.status, unmirrored.error["code"]) == (400, -32020)
