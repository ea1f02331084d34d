"""The server that a newcomer to each SDK writes first."""

import pytest

from mcpjig import SyncClient
from peers.catalogue import PEERS

each_sdk = pytest.mark.parametrize(
    "sdk",
    [pytest.param(peer, id=peer.name, marks=pytest.mark.xdist_group(peer.name)) for peer in PEERS],
)


@each_sdk
def test_it_offers_two_tools_and_nothing_else(sdk):
    with SyncClient(sdk.stdio(minimal=True)) as client:
        assert [tool.name for tool in client.list_tools()] == ["add", "greet"]
        assert client.list_resources() == client.list_prompts() == []
        assert client.call_tool("greet", {"name": "Bo"}).text == "Hello, Bo"
