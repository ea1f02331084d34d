"""A server's process dies, hangs or lingers, or the client's own process is ended."""

import asyncio
import gc
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from mcpjig import Client, RequestTimeout, Stdio, TransportError
from wire.client.puppet import command

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="watches processes by pidfd")


@pytest.fixture
def quick_to_kill(monkeypatch):
    monkeypatch.setattr("mcpjig._wire.transport.process.child.EOF_GRACE", 0.05)
    monkeypatch.setattr("mcpjig._wire.transport.process.child.TERMINATE_GRACE", 0.3)


def survivors(pids):
    """Those that are still running after they have had ample time to end."""

    def survives(pid):
        try:
            handle = os.pidfd_open(pid)
        except ProcessLookupError:
            return False
        with os.fdopen(handle, "rb") as process:
            return not select.select([process], [], [], 10)[0]

    return [pid for pid in pids if survives(pid)]


async def test_a_server_that_dies_at_start_is_quoted_once():
    client = Client(Stdio([sys.executable, "-S", "-c", "raise SystemExit('no config file')"]))
    with pytest.raises(TransportError) as caught:
        await client.__aenter__()
    assert str(caught.value) == (
        "The server exited with code 1.\n"
        "  while waiting for: initialize\n"
        "  its stderr ends with:\n"
        "    no config file"
    )
    assert client.transcript.exit_code == 1
    assert not client.is_connected()


def failed_start_in_a_busy_uvloop(script):
    """Each turn of the loop is slow, so the process is well ahead when its pipes are connected."""

    def stay_busy():
        time.sleep(0.003)
        asyncio.get_running_loop().call_soon(stay_busy)

    async def start():
        stay_busy()
        with pytest.raises(TransportError, match="exited with code 2"):
            await client.__aenter__()

    client = Client(Stdio(["sh", "-c", f"{script}; exit 2"]), revision="2025-11-25")
    pytest.importorskip("uvloop").run(start())
    return client.transcript


def test_a_server_that_dies_at_once_is_reported_under_uvloop():
    assert failed_start_in_a_busy_uvloop("echo no config >&2").stderr == "no config\n"


def test_a_servers_first_output_keeps_its_order_under_uvloop():
    script = "i=0; while [ $i -lt 8000 ]; do echo $i >&2; i=$((i+1)); done"
    assert failed_start_in_a_busy_uvloop(script).stderr.split() == list(map(str, range(8000)))


@pytest.mark.parametrize(
    ("code", "how"), [(7, "exited with code 7"), (-9, "was killed by SIGKILL")]
)
async def test_a_server_that_dies_in_a_call(stdio, code, how):
    async with Client(stdio) as client:
        with pytest.raises(TransportError) as caught:
            await client.call_tool("die", {"code": code})
        assert str(caught.value) == (
            f"The server {how}.\n"
            '  while waiting for: tools/call "die"\n'
            "  its stderr ends with:\n"
            "    fatal: the database is locked"
        )
        assert not client.is_connected()
        with pytest.raises(TransportError, match=how):
            await client.list_prompts()
    assert client.transcript.exit_code == code


async def test_grandchildren_that_hold_stdout_neither_hide_a_death_nor_outlive_it(stdio):
    async with Client(stdio) as client:
        pids = (await client.call_tool("spawn")).data["pids"]
        with pytest.raises(TransportError, match="exited with code 3"):
            await client.call_tool("die", {"code": 3})
        assert survivors(pids) == []


async def test_close_ends_grandchildren_and_leaves_no_child_of_ours(stdio):
    def children():
        listing = Path(f"/proc/self/task/{os.getpid()}/children")
        return set(listing.read_text(encoding="ascii").split())

    before = children()
    async with Client(stdio) as client:
        pids = (await client.call_tool("spawn")).data["pids"]
    assert children() <= before
    assert survivors(pids) == []
    assert client.transcript.exit_code == 0


@pytest.mark.parametrize(("quirk", "code"), [("ignores_eof", -15), ("stubborn", -9)])
async def test_a_server_that_stays_is_signalled_and_then_killed(quick_to_kill, quirk, code):
    async with Client(Stdio(command(quirk))) as client:
        pids = (await client.call_tool("spawn")).data["pids"]
    assert client.transcript.exit_code == code
    assert survivors(pids) == []


async def test_cancelling_a_close_still_kills():
    client = await Client(Stdio(command("stubborn"))).__aenter__()
    pids = (await client.call_tool("spawn")).data["pids"]
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(client.close(), 0.05)
    assert survivors(pids) == []


PROGRAMS = {
    "Client": """
async def main():
    async with mcpjig.Client(target) as client:
        pids = (await client.call_tool("spawn")).data["pids"]
        await client.call_tool("hang", progress_handler=lambda *_: print(*pids, flush=True))
asyncio.run(main())
""",
    "SyncClient": """
with mcpjig.SyncClient(target) as client:
    pids = client.call_tool("spawn").data["pids"]
    client.call_tool("hang", progress_handler=lambda *_: print(*pids, flush=True))
""",
}
PRELUDE = """
import asyncio, signal, sys, mcpjig, mcpjig._wire.transport.process.child as process
signal.signal(signal.SIGINT, signal.default_int_handler)
process.EOF_GRACE = process.TERMINATE_GRACE = 0.05
target = mcpjig.Stdio(sys.argv[1:])
"""


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_no_process_outlives_the_client(program, name):
    words = [sys.executable, "-W", "error", "-c", PRELUDE + PROGRAMS[program], *command("stubborn")]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, text=True, start_new_session=True, **pipes) as user:
        pids = [int(pid) for pid in user.stdout.readline().split()]
        os.killpg(user.pid, signal.Signals[name])  # as a terminal or a CI runner does
        _, stderr = user.communicate(timeout=20)
    assert len(pids) == 3
    assert survivors(pids) == []
    assert user.returncode == -signal.Signals[name]
    assert stderr.splitlines()[-1:] == (["KeyboardInterrupt"] if name == "SIGINT" else [])


async def test_a_server_that_stops_reading_blocks_neither_a_call_nor_the_close(
    stdio, quick_to_kill
):
    async with Client(stdio) as client:
        await client.call_tool("stop_reading")
        await client.notify("notifications/last")
        with pytest.raises(RequestTimeout, match='tools/call "echo"'):
            await client.call_tool("echo", {"text": "x" * 2_000_000}, timeout=0.1)
    assert client.transcript.exit_code == -signal.SIGTERM


async def test_a_program_that_never_reads(quick_to_kill):
    with pytest.raises(RequestTimeout, match=r"within 0.2 s.\n  while waiting for: server/disc"):
        await Client(Stdio(["sleep", "60"]), timeout=0.2).__aenter__()


async def test_a_server_that_closes_its_stdout(quick_to_kill, monkeypatch):
    monkeypatch.setattr("mcpjig._wire.transport.process.child.SETTLE_GRACE", 0.1)
    with pytest.raises(TransportError, match="closed its stdout"):
        await Client(Stdio(["sh", "-c", "exec sleep 60 >&-"])).__aenter__()


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # asyncio drops pipes that it never opened.
@pytest.mark.parametrize("steps", range(1, 6))
async def test_a_start_ends_if_every_task_is_cancelled_twice(quick_to_kill, monkeypatch, steps):
    """On SIGTERM the loop cancels every task, and a run then cancels its own task again."""
    monkeypatch.setattr("mcpjig._wire.transport.process.child.SETTLE_GRACE", 0.05)
    others = asyncio.all_tasks()
    starting = asyncio.create_task(Client(Stdio(["sleep", "60"])).__aenter__())
    for _ in range(steps):
        await asyncio.sleep(0)
    tasks = asyncio.all_tasks() - others
    for task in tasks:
        task.cancel()
    await asyncio.wait([starting], timeout=0.01)
    starting.cancel()
    _, pending = await asyncio.wait(tasks, timeout=10)
    assert not pending
    del starting, tasks, task
    gc.collect()


async def test_twenty_megabytes_of_stderr_are_drained_and_the_end_is_kept(stdio):
    async with Client(stdio) as client:
        await client.call_tool("stderr", {"output": "y" * 99 + "\n", "times": 200_000})
        with pytest.raises(TransportError) as caught:
            await client.call_tool("die", {"code": 1})
    assert str(caught.value).endswith("y\n    fatal: the database is locked")
    assert len(str(caught.value)) < 2000
    assert 500_000 < len(client.transcript.stderr) <= 2**20
    assert len(client.transcript.requests("tools/call")) == 2


@pytest.mark.parametrize(
    ("words", "cwd", "why"),
    [
        (["no-such-server"], ".", "'no-such-server': there is no such command. Check its spelling"),
        (["node server.js"], ".", "each argument as separate words"),
        (["./server.js"], ".", "Permission denied. A script needs its interpreter"),
        (["server.js"], ".", "it is not on PATH"),
        (["sh"], "nowhere", "there is no folder .*nowhere"),
    ],
)
async def test_a_command_that_cannot_start(tmp_path, words, cwd, why):
    (tmp_path / "server.js").touch()
    with pytest.raises(TransportError, match=why):
        await Client(Stdio(words, cwd=tmp_path / cwd)).__aenter__()


@pytest.mark.parametrize(("clean", "seen"), [(False, "outer given"), (True, "given")])
async def test_the_environment_of_a_child(monkeypatch, clean, seen):
    monkeypatch.setenv("OUTER", "outer")
    target = Stdio(["sh", "-c", "echo $OUTER $GIVEN >&2"], env={"GIVEN": "given"}, clean_env=clean)
    with pytest.raises(TransportError, match=f"ends with:\n    {seen}$"):
        await Client(target).__aenter__()


@pytest.mark.thorough
def test_a_loop_may_end_at_any_step_of_a_servers_start():
    program = """
import asyncio, sys
from mcpjig import Client, Stdio

async def main(steps):
    asyncio.create_task(Client(Stdio([sys.executable, "-c", "input()"]), timeout=600).__aenter__())
    for _ in range(steps):
        await asyncio.sleep(0)

for steps in range(10):
    asyncio.run(main(steps))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr
