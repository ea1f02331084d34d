"""A forked server must be like one that was started cold."""

import json
import os
import select
import signal
import subprocess
import sys
import textwrap

import pytest

from mcpjig import Stdio, SyncClient, TransportError
from mcpjig._wire.transport.python.forking import CAN_FORK, MAX_PARENTS, ForkPool

pytestmark = pytest.mark.skipif(not CAN_FORK, reason="needs fork")

# It stands in for the SDK, which the parent knows by name.
SDK = """
import os, sys
IMPORTED_BY = os.getpid()
SETTING = os.environ.get("FASTMCP_SETTING")
print("the SDK warns", file=sys.stderr)
"""
SERVER = """
import atexit, json, os, signal, subprocess, sys, time
{before}
import fastmcp

atexit.register(print, "goodbye", file=sys.stderr)
state = []
for request in map(json.loads, sys.stdin):
    result = {{"protocolVersion": "2025-11-25", "capabilities": {{}},
              "serverInfo": {{"name": "probe", "version": "1"}}}}
    if request["method"] == "run":
        result = {{"value": eval(request["params"]["code"])}}
    if "id" in request:
        print(json.dumps({{"jsonrpc": "2.0", "id": request["id"], "result": result}}), flush=True)
"""
SELF_PORTRAIT = """[
    __name__, __file__, sys.argv, sys.path, os.getcwd(), state.append(1) or state,
    {k: v for k, v in os.environ.items() if k != "MCPJIG_SERVER_ID"},
    [str(signal.getsignal(number)) for number in (2, 13, 15, 17)], signal.set_wakeup_fd(-1),
    os.getsid(0) == os.getpid(), sys.modules["__main__"].__dict__ is globals(),
    [(it.encoding, it.line_buffering, it.seekable()) for it in (sys.stdin, sys.stdout, sys.stderr)],
]"""
IS_WARM = "fastmcp.IMPORTED_BY != os.getpid()"


@pytest.fixture
def forks():
    forks = ForkPool()
    yield forks
    forks.close()


@pytest.fixture
def server(tmp_path):
    def make(*, before="", sdk=SDK, words=("probe.py", "an argument"), **env):
        (tmp_path / "site").mkdir(exist_ok=True)
        (tmp_path / "site/fastmcp.py").write_text(sdk, encoding="utf-8")
        (tmp_path / "probe.py").write_text(SERVER.format(before=before), encoding="utf-8")
        env |= {"PYTHONPATH": str(tmp_path / "site")}
        return Stdio([sys.executable, *words], cwd=tmp_path, env=env)

    return make


def connect(target):
    return SyncClient(target, revision="2025-11-25")


def run(client, code):
    return client.request("run", {"code": code})["value"]


def ask(target, code):
    with connect(target) as client:
        return run(client, code)


def await_end(pid):
    """Returns once the process has ended, whoever its parent is."""
    try:
        handle = os.pidfd_open(pid)
    except ProcessLookupError:
        return True
    try:
        return bool(select.select([handle], [], [], 10)[0])
    finally:
        os.close(handle)


@pytest.mark.parametrize("words", [("probe.py", "an argument"), ("-m", "probe", "--flag")])
def test_a_fork_sees_what_a_cold_start_sees(forks, server, words):
    assert not ask(forks.speed_up(server(words=words, GONE="soon")), IS_WARM)
    target = server(words=words, ADDED="later")

    with connect(forks.speed_up(target)) as forked, connect(target) as cold:
        assert run(forked, IS_WARM)
        assert run(forked, SELF_PORTRAIT) == run(cold, SELF_PORTRAIT)

    assert forked.transcript.stderr == cold.transcript.stderr == "the SDK warns\ngoodbye\n"
    assert forked.transcript.exit_code == 0


@pytest.mark.parametrize(
    "code", ["sys.exit(7)", "sys.exit('why')", "1 / 0", "os.kill(os.getpid(), 15) or time.sleep(9)"]
)
def test_a_fork_ends_as_a_cold_start_does(forks, server, code):
    def ending(target):
        with connect(target) as client, pytest.raises(TransportError):
            run(client, code)
        return client.transcript.exit_code, client.transcript.stderr

    ask(forks.speed_up(server()), "0")

    assert ending(forks.speed_up(server())) == ending(server())


@pytest.mark.parametrize("words", [("probe.py",), ("-m", "probe")])
def test_the_main_module_is_whole_until_the_process_ends(forks, server, words):
    shown = "[sys.argv, sys.modules['__main__'].state, type(__builtins__)]"
    target = server(words=words, before=f"atexit.register(lambda: sys.stderr.write(str({shown})))")

    def stderr(target):
        with connect(target) as client:
            run(client, "state.append(1)")
        return sorted(client.transcript.stderr.splitlines())

    assert stderr(forks.speed_up(target)) == stderr(target)


@pytest.mark.parametrize("words", [("probe.py",), ("-m", "probe")])
def test_the_users_module_is_not_hidden_by_one_that_the_sdk_loaded(forks, server, tmp_path, words):
    (tmp_path / "secrets.py").write_text("KEY = 'own'", encoding="utf-8")
    target = forks.speed_up(server(words=words, sdk="import secrets", before="import secrets"))

    assert [ask(target, "vars(secrets).get('KEY')") for _ in range(3)] == ["own"] * 3


def test_an_installed_command_is_forked_too(forks, server, tmp_path):
    python = server()
    command = tmp_path / "site/probe"
    command.write_bytes(f"#!{sys.executable}\n".encode() + (tmp_path / "probe.py").read_bytes())
    command.chmod(0o755)
    target = Stdio(["probe", "an argument"], env=python.env | {"PATH": str(command.parent)})

    assert [ask(forks.speed_up(target), IS_WARM) for _ in range(2)] == [False, True]
    assert ask(forks.speed_up(target), SELF_PORTRAIT) == ask(target, SELF_PORTRAIT)


def test_the_users_code_is_read_anew(forks, server):
    assert ask(forks.speed_up(server(before="version = 1")), "version") == 1
    assert ask(forks.speed_up(server(before="version = 2")), f"[version, {IS_WARM}]") == [2, True]


def test_settings_that_the_sdk_reads_as_it_loads_are_never_stale(forks, server):
    for setting in ("a", "a", *map(str, range(MAX_PARENTS)), "a"):
        assert ask(forks.speed_up(server(FASTMCP_SETTING=setting)), "fastmcp.SETTING") == setting
    assert len(forks._parents) == MAX_PARENTS


def test_an_sdk_that_the_user_configures_before_its_import_is_not_preloaded(forks, server):
    target = forks.speed_up(server(before="os.environ['FASTMCP_SETTING'] = 'own'"))

    assert [ask(target, "fastmcp.SETTING") for _ in range(2)] == ["own", "own"]


def test_an_sdk_that_starts_a_thread_is_started_cold(forks, server):
    threaded = (
        "import threading, time\nT = threading.Thread(target=time.sleep, args=[99], daemon=1)"
    )
    target = forks.speed_up(server(sdk=f"{threaded}\nT.start()"))

    assert [ask(target, "fastmcp.T.is_alive()") for _ in range(3)] == [True] * 3


def test_other_commands_are_left_alone(forks):
    for words in (["node", "x.py"], [sys.executable, "-u", "x.py"], [sys.executable, "gone.py"]):
        assert forks.speed_up(target := Stdio(words)) is target


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_descendants_end_with_the_server_even_in_a_session_of_their_own(forks, server):
    executed = "subprocess.Popen(['sleep', '99'], start_new_session=True).pid"
    forked = "os.fork() or (os.setsid(), os.write(pipe[1], b'.'), time.sleep(99))"
    code = f"[{executed}, {forked}, os.read(pipe[0], 1) and os.getpid()]"
    target = forks.speed_up(server(before="pipe = os.pipe()"))

    with connect(target) as sibling:
        pids = ask(target, code)
        assert all(map(await_end, pids))
        assert run(sibling, "1 + 1") == 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs pidfd_open")
def test_nothing_outlives_a_runner_that_is_killed(server):
    target = server()
    program = textwrap.dedent(f"""
        import os, sys
        from mcpjig import Stdio, SyncClient
        from mcpjig._wire.transport.python.forking import ForkPool
        target = Stdio({target.command!r}, cwd={str(target.cwd)!r}, env={target.env!r})
        with SyncClient(ForkPool().speed_up(target), revision="2025-11-25") as client:
            linger = "atexit.register(time.sleep, 99) and [os.getpid(), os.getppid()]"
            print(client.request("run", {{"code": linger}})["value"], flush=True)
            os.kill(os.getpid(), 9)
    """)

    runner = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=30)

    assert runner.returncode == -signal.SIGKILL
    assert all(map(await_end, json.loads(runner.stdout)))


@pytest.mark.parametrize(("flags", "warm"), [((), True), (("--jig-cold",), False)])
def test_the_plugin_forks_unless_told_not_to(project, server, flags, warm):
    target = server()
    project.tests(f"""
        target = Stdio({target.command!r}, cwd={str(target.cwd)!r}, env={target.env!r})

        @pytest.mark.jig_server(target, revisions=["2025-11-25"])
        @pytest.mark.parametrize("warm", [False, {warm}])
        def test_it(jig_client, warm):
            assert jig_client.request("run", {{"code": {IS_WARM!r}}})["value"] is warm
    """)

    assert list(project.run(*flags).outcomes.values()) == ["PASSED", "PASSED"]
