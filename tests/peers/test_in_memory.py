"""Server objects. Those of another environment's SDK are tested by a pytest in that environment."""

import subprocess
import sys
from importlib import import_module

import pytest

from mcpjig import Client, UsageError
from peers.catalogue import FASTMCP4_TASKS, HERE, PEERS, ROOT, links, over

shared_loop = pytest.mark.asyncio(loop_scope="package")

IN_MEMORY = links(transports=["memory"])
LOW_LEVEL = [link for link in IN_MEMORY if link.peer.name in ("mcp1", "mcp2")]


@pytest.fixture
def lifespan_steps():
    steps = import_module("peers.servers.surface").lifespan_steps
    steps.clear()
    return steps


def low_level_server(peer):
    return import_module(f"peers.servers.on_{peer.name}_lowlevel").create_server()


@shared_loop
@over(IN_MEMORY)
async def test_each_connection_enters_and_leaves_the_lifespan(link, lifespan_steps):
    server = link.peer.create_server()
    for _ in range(2):
        async with Client(server, revision=link.revision) as client:
            assert (await client.call_tool("database")).data == "open"
            assert lifespan_steps == ["entered"]
        assert lifespan_steps == ["entered", "left"]
        lifespan_steps.clear()


@shared_loop
@over(LOW_LEVEL)
async def test_a_low_level_server(link, lifespan_steps):
    async with Client(
        low_level_server(link.peer), revision=link.revision, elicitation={"name": "Bo"}
    ) as client:
        assert len(await client.list_tools()) == 2
        assert client.transcript.requests("tools/list")[1]["params"]["cursor"] == ""
        assert (await client.call_tool("database")).text == "open"
        assert await client.list_prompts() == []
        if link.peer.name == "mcp1":
            assert (await client.call_tool("ask_name_as_task")).text == "Hello, Bo"
    assert lifespan_steps == ["entered", "left"]


@pytest.mark.parametrize(
    "other",
    [
        pytest.param(peer, id=peer.name, marks=pytest.mark.xdist_group(peer.name))
        for peer in (*PEERS, FASTMCP4_TASKS)
        if peer.is_python and not peer.importable
    ],
)
def test_in_another_environment(other, pytestconfig):
    selection = ["-k", f"{other.name}-memory-", "-p", "no:cacheprovider", "-q", "--tb=short"]
    # The fork has anyio loaded already, whose plugin pytest would like to rewrite.
    selection.append("-Wignore::pytest.PytestAssertRewriteWarning")
    option = pytestconfig.option
    selection.append("--thorough" if option.thorough else f"--sample-seed={option.sample_seed}")
    run = subprocess.run(
        [*other.forked_interpreter, "-m", "pytest", *selection, str(HERE)],
        cwd=ROOT,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert run.returncode == 0, run.stdout + run.stderr


async def test_an_sdk_that_is_too_old_is_named(monkeypatch):
    server = import_module("mcp.server.mcpserver").MCPServer("old")
    monkeypatch.setitem(sys.modules, "mcp.shared.message", None)
    with pytest.raises(UsageError, match=r"in memory needs mcp 1\.8 or newer, and .* is installed"):
        async with Client(server):
            pass
