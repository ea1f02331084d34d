"""Resources, templates, prompts, completion, and news of changes."""

import base64

import pytest

from mcpjig import RpcError
from peers.catalogue import links, over

pytestmark = pytest.mark.asyncio(loop_scope="package")

MOTTO = "note://motto"
WEATHER = "weather://city/{city}"
# mcp 1 declares `subscribe: false` even when it has a handler.
DENY_SUBSCRIPTIONS = ("mcp1", "fastmcp2", "fastmcp3")


@over(links())
async def test_resources(client):
    listed = {resource.uri: resource.mime_type for resource in await client.list_resources()}
    assert listed == {MOTTO: "text/plain", "note://pixel": "image/png"}
    assert [template.uri_template for template in await client.list_resource_templates()] == [
        WEATHER
    ]

    (motto,) = await client.read_resource(MOTTO)
    assert (motto.uri, motto.text, motto.blob) == (MOTTO, "Mål två gånger ✓", None)
    (pixel,) = await client.read_resource("note://pixel")
    assert base64.b64decode(pixel.blob).startswith(b"\x89PNG")
    with pytest.raises(RpcError, match="note://missing"):
        await client.read_resource("note://missing")


@over(links())
async def test_prompts(client):
    (prompt,) = await client.list_prompts()
    assert prompt.name == "plan_trip"
    assert [(argument.name, argument.required) for argument in prompt.arguments] == [("city", True)]

    (message,) = (await client.get_prompt("plan_trip", {"city": "Tromsø"})).messages
    assert (message.role, message.content.text) == ("user", "Plan a trip to Tromsø.")
    # A name that is not ASCII must be encoded in the stateless era's Mcp-Name header.
    with pytest.raises(RpcError, match="ukjent_spørsmål"):
        await client.get_prompt("ukjent_spørsmål")


@over(links())
async def test_completion(client):
    assert (await client.complete("city", "Li", prompt="plan_trip")).values == ["Lima", "Lisbon"]
    found = await client.complete("city", "O", template=WEATHER, context={"country": "NO"})
    assert found.values == ["Oslo"]


@over(links())
async def test_changes_are_heard(client, peer):
    async with client.listen(tools_list_changed=True, resource_subscriptions=[MOTTO]) as changes:
        if peer.name in DENY_SUBSCRIPTIONS:
            assert "resourceSubscriptions" not in changes.granted
            await client.request("resources/subscribe", {"uri": MOTTO})
        else:
            assert changes.granted["resourceSubscriptions"] == [MOTTO]
        await client.call_tool("announce")
        heard = {change.method: change for change in (await changes.next(), await anext(changes))}
    assert heard.keys() == {"notifications/tools/list_changed", "notifications/resources/updated"}
    assert heard["notifications/resources/updated"].params["uri"] == MOTTO
    assert await client.ping()


@over(link for link in links() if link.peer.name not in DENY_SUBSCRIPTIONS)
async def test_each_listener_hears_only_what_it_asked_for(client):
    async with (
        client.listen(tools_list_changed=True) as tools,
        client.listen(resource_subscriptions=[MOTTO]) as motto,
    ):
        for _ in range(2):
            await client.call_tool("announce")
            assert (await tools.next()).method == "notifications/tools/list_changed"
            assert (await motto.next()).method == "notifications/resources/updated"
