"""Servers that others have published, at pinned releases. scripts/published-servers installs them.

Their listings are their authors' text, so tests ask for them and the project keeps no copy.
"""

import json
import os
from functools import cache
from pathlib import Path

import pytest

from mcpjig import Stdio, SyncClient

_CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "mcpjig-servers"
_LIST = Path(__file__).with_suffix(".json").read_text(encoding="utf-8")

SERVERS = {server["name"]: server for server in json.loads(_LIST)}
ON_NODE = [name for name, server in SERVERS.items() if server["registry"] == "npm"]

one_at_a_time = pytest.mark.xdist_group("published")
"""A server has one scratch folder, and one process asks for each listing only once."""


def stdio(name):
    """Skips or fails the test if the server is not installed."""
    launcher = _CACHE / f"{name}-{SERVERS[name]['version']}" / "launch"
    if not launcher.exists():
        stop = pytest.fail if os.environ.get("MCPJIG_PEERS") == "required" else pytest.skip
        stop(f"{name} is not installed. Run scripts/published-servers.")
    return Stdio([str(launcher)])


def for_stand_in(name):
    """Without its launcher, whose lack of a network would also hide the stand-in from it."""
    return command(name, "{tmp}")


def command(name, scratch):
    """The command that the package installs, in a clean environment and a scratch folder."""
    server, home = SERVERS[name], Path(stdio(name).command[0]).parent
    program, *arguments = server["command"]
    folder = home / ("node_modules/.bin" if name in ON_NODE else "env/bin")
    env = {"HOME": scratch, **server.get("env", {})}
    return Stdio([folder / program, *arguments], env=env, cwd=scratch, clean_env=True)


@cache
def tools_of(name):
    with SyncClient(stdio(name), validate=False) as client:
        return [dict(tool) for tool in client.list_tools()]


def saved_listing(name, folder):
    """A file with the server's result of tools/list."""
    path = folder / f"{name}.json"
    path.write_text(json.dumps({"tools": tools_of(name)}), encoding="utf-8")
    return path
