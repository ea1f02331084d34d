import os
import subprocess
import sys

import pytest
from aiohttp import web

from auth.scripted import Scripted
from mcpjig import MockAuthServer, MockServer
from mcpjig._mock.authorization import mint


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("MCPJIG_TOKEN_STORE", str(folder := tmp_path / "tokens"))
    return folder


@pytest.fixture(scope="session")
def key():
    """Making one takes longer than most of these tests."""
    return mint.new_key()


@pytest.fixture
def issuer(key):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mint, "new_key", lambda: key)
        server = MockAuthServer(scopes=["read"])
    with server:
        yield server


@pytest.fixture
def mock(issuer):
    with MockServer() as server:
        server.tool("look", description="Look at the notes.", text="Two notes.")
        server.tool("erase", description="Erase the notes.", text="Erased.")
        issuer.protect(server, tools={"erase": ["write"]})
        yield server


@pytest.fixture
async def scripted():
    server = Scripted()
    runner = web.ServerRunner(web.Server(server.handle, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    server.origin = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield server
    await runner.cleanup()


@pytest.fixture
def mcpjig(tmp_path):
    (tmp_path / ".git").mkdir()

    def run(*words, **variables):
        return subprocess.run(
            [sys.executable, "-m", "mcpjig", *map(str, words)],
            capture_output=True,
            encoding="utf-8",
            cwd=tmp_path,
            env=os.environ | {"COLUMNS": "300"} | variables,
            timeout=120,
        )

    return run
