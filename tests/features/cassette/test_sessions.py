"""Recording adds to a file, and nothing that was saved is lost."""

import asyncio
import contextlib
import json
import random
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from features.cassette.shop import make_shop, record, texts
from features.cassette.test_concurrent_calls import LOOK, WIPE, together
from features.cassette.test_recorder import HANDSHAKE, call
from features.mock.ways import MCPJIG, UNFORKED, run
from features.mock.wire import lines
from mcpjig import Cassette, Client, MockServer, Stdio, UsageError
from mcpjig._core import files
from mcpjig._features.cassette.format.shared_file import load_for_test, load_sessions

SERVER = [sys.executable, "-S", str(Path(__file__).with_name("counting_server.py"))]


def recorder_command(path, *flags, mcpjig=MCPJIG):
    return [*mcpjig, "record", "--cassette", str(path), *flags, "--", *SERVER]


def piped(path, *calls, flags=()):
    stdin = lines(*HANDSHAKE, *({**each, "id": number} for number, each in enumerate(calls)))
    return run("record", "--cassette", path, *flags, "--", *SERVER, stdin=stdin)


def replayed(path, *calls):
    pairs = [(each["params"]["name"], each["params"]["arguments"]) for each in calls]
    return asyncio.run(texts(Cassette(path), *pairs))


class Recorder:
    """`mcpjig record`, with a client that makes one call at a time."""

    def __init__(self, command, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, bufsize=-1, **pipes, **options)
        self.answered = []

    def __enter__(self):
        self._send(*HANDSHAKE)
        self.process.stdout.readline()
        return self

    def __exit__(self, *exc_info):
        self.process.kill()
        with contextlib.suppress(BrokenPipeError):
            self.process.__exit__(None, None, None)

    def call(self, request):
        """Whether it was answered."""
        with contextlib.suppress(BrokenPipeError):
            self._send(request)
            if self.process.stdout.readline().endswith(b"\n"):
                self.answered.append(request["params"]["arguments"])
                return True
        return False

    def finish(self):
        stderr = self.process.communicate()[1].decode()
        return self.process.returncode, stderr

    def _send(self, *messages):
        self.process.stdin.write(lines(*messages).encode())
        self.process.stdin.flush()


def saved_arguments(path):
    Cassette(path)
    return [each["params"]["arguments"] for each in json.loads(path.read_text())["exchanges"]]


def test_a_second_run_adds_and_the_same_again_changes_nothing(path):
    first, second = [call("count"), call("count")], [call("echo", n=1), call("count", by=5)]
    piped(path, *first)
    before = path.stat().st_mtime_ns
    for calls in (first, first[:1]):
        assert "is unchanged" in piped(path, *calls).stderr
    assert path.stat().st_mtime_ns == before
    assert "Added 2 exchanges" in piped(path, *second).stderr
    before = path.stat().st_mtime_ns
    assert (piped(path).returncode, path.stat().st_mtime_ns) == (0, before)
    assert replayed(path, *first, *second) == ["1", "2", "1", "5"]
    assert Cassette(path).verify(Stdio(SERVER), allow_all=True).passed
    piped(path, call("echo", n=2), flags=["--overwrite"])
    assert (saved_arguments(path), json.loads(path.read_text())["format"]) == ([{"n": 2}], 1)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.thorough
def test_a_run_that_repeats_an_earlier_one_is_kept_if_the_server_may_have_changed(path):
    def make_lamp():
        lamp = MockServer(state={"on": False})
        lamp.tool("look", annotations={"readOnlyHint": True}).reply(lambda: str(lamp.state["on"]))
        lamp.tool("flip").reply(lambda: lamp.state.update(on=not lamp.state["on"]) or "ok")
        return lamp

    steps = ["look", "flip", "look", "flip", "look"]
    with make_lamp() as lamp:
        for step in [*steps, "look"]:
            stdin = lines(*HANDSHAKE, call(step))
            ending = run("record", "--cassette", path, lamp.url, stdin=stdin).stderr
    assert "is unchanged" in ending
    assert replayed(path, *map(call, steps)) == ["False", "ok", "True", "ok", "False"]
    assert Cassette(path).verify(make_lamp(), allow_all=True).passed


def test_each_run_gets_its_own_answer_to_the_same_request(path):
    piped(path, call("count"))
    done = piped(path, call("count", by=5), call("count"))
    assert "another answer to count()" in done.stderr and "--overwrite" in done.stderr
    assert replayed(path, call("count"), call("count", by=5), call("count")) == ["1", "5", "6"]
    assert replayed(path, call("count", by=5), call("count")) == ["5", "6"]
    assert Cassette(path).verify(Stdio(SERVER), allow_all=True).passed


async def test_verify_starts_a_server_as_often_as_the_recording_did(path):
    with Cassette(path, Stdio(SERVER), record="all") as cassette:
        async with Client(cassette) as first:
            await first.call_tool("count", {})
            assert await texts(cassette, "count") == ["1"]
            assert (await first.call_tool("count", {})).text == "2"
    await record(path, Stdio(SERVER), ("count", {"by": 5}), record="new")
    report = await asyncio.to_thread(Cassette(path).verify, Stdio(SERVER), allow_all=True)
    assert [case.status for case in report.cases] == ["passed"] * 5


def test_the_same_exchanges_under_a_new_head_are_not_added_twice(path):
    piped(path, call("count"))
    fresh = path.read_text()
    path.write_text(fresh.replace('"version": "1"', '"version": "0"'))
    piped(path, call("count"))
    assert path.read_text() == fresh


def test_a_run_on_another_server_keeps_the_tools_that_earlier_ones_call(shop, path):
    asyncio.run(record(path, shop, ("add", {"a": 2, "b": 3})))
    piped(path, call("count"))
    tools = json.loads(path.read_text())["listings"]["tools"]
    assert [tool["name"] for tool in tools] == ["count", "echo", "add"]
    report = Cassette(path).verify(make_shop(), allow="add")
    assert report.cases[1].status == "passed"


def test_a_damaged_file_is_replaced_only_on_request(path):
    piped(path, call("count"))
    path.write_text(damaged := path.read_text()[:-20])
    done = piped(path, call("echo", n=1))
    assert (done.returncode, "cut short" in done.stderr, path.read_text()) == (2, True, damaged)
    assert piped(path, call("count"), flags=["--overwrite", "--new"]).returncode == 2
    assert piped(path, call("count"), flags=["--overwrite"]).returncode == 0
    assert replayed(path, call("count")) == ["1"]


@pytest.mark.parametrize("flags", [[], ["--new"], ["--overwrite"]])
@pytest.mark.parametrize("has_old", [True, False])
@pytest.mark.thorough(sample=2)
def test_two_recorders_at_once_keep_all(path, flags, has_old):
    if has_old:
        piped(path, call("echo", n="old"))
    command = recorder_command(path, *flags)
    with Recorder(command) as one, Recorder(command) as other:
        for n in range(30):
            assert one.call(call("echo", n=f"a{n}", size=3000))
            assert other.call(call("echo", n=f"b{n}", size=3000))
        assert (one.finish()[0], other.finish()[0]) == (0, 0)
    names = [arguments["n"] for arguments in saved_arguments(path)]
    assert names.count("old") == (has_old and flags != ["--overwrite"])
    for prefix in "ab":
        assert [n for n in names if n[0] == prefix] == [f"{prefix}{n}" for n in range(30)]
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.thorough(sample=3)
def test_a_killed_recorder_has_saved_all_that_it_answered(path, seed):
    chance = random.Random(seed)
    flags, has_old = chance.choice([[], ["--new"], ["--overwrite"]]), chance.random() < 0.7
    if has_old:
        piped(path, call("echo", n="old"))
    ending, fatal_call = chance.choice([signal.SIGKILL, signal.SIGHUP]), chance.randrange(1, 25)
    with Recorder(recorder_command(path, *flags, mcpjig=UNFORKED)) as recorder:
        killer = threading.Timer(chance.uniform(0, 0.05), recorder.process.send_signal, [ending])
        for n in range(10_000):
            if n == fatal_call:
                killer.start()
            if not recorder.call(call("echo", n=n, size=chance.choice([1, 5_000, 400_000]))):
                break
        killer.join()
        recorder.process.wait()
    if has_old:
        assert saved_arguments(path)[0] == {"n": "old"}
    is_draft = has_old and flags == ["--overwrite"]
    saved = saved_arguments(Path(f"{path}.partial") if is_draft else path)
    saved = [arguments for arguments in saved if arguments != {"n": "old"}]
    assert saved[: len(recorder.answered)] == recorder.answered
    assert piped(path, call("count"), flags=flags).returncode == 0
    assert list(path.parent.iterdir()) == [path]


def test_a_full_disk_keeps_what_was_saved_and_fails_the_run(path):
    resource = pytest.importorskip("resource")

    def limit_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (350_000, 350_000))

    with Recorder(recorder_command(path, mcpjig=UNFORKED), preexec_fn=limit_size) as recorder:
        assert all(recorder.call(call("echo", n=n, size=100_000)) for n in range(5))
        code, stderr = recorder.finish()
    assert (code, "Of the recording's 5 exchanges, 3 are saved in shop.json" in stderr) == (3, True)
    assert saved_arguments(path) == recorder.answered[:3]
    assert list(path.parent.iterdir()) == [path]


def test_a_recording_does_not_outgrow_what_can_be_read(shop, path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 50_000)
    calls = [("echo", {"n": n, "text": "x" * 10_000}) for n in range(3)]
    with pytest.raises(UsageError, match=r"could not be read\. .* 3 exchanges, 1 are saved"):
        asyncio.run(record(path, shop, *calls))
    assert len(saved_arguments(path)) == 1


def test_format_2_opens():
    sample = Path(__file__).with_name("sessions-format-2.json")
    assert replayed(sample, call("count", by=5), call("count"), call("echo", n=1)) == [
        "5",
        "6",
        "1",
    ]
    assert asyncio.run(together(Cassette(sample), LOOK, WIPE)) == (["look", "wipe"], ["Sure?"])


def test_sessions_keep_their_order_in_a_file_whose_keys_were_sorted(shop, path):
    content = asyncio.run(record(path, shop, *["count"] * 10))
    content |= {"format": 2, "sessions": {str(number): {} for number in range(1, 11)}}
    for name, exchange in zip(content["sessions"], content["exchanges"], strict=True):
        exchange["session"] = name
    path.write_text(json.dumps(content, sort_keys=True))
    assert Cassette(path).verify(make_shop(), allow_all=True).passed


def test_tests_that_share_a_file_get_copies_of_its_present_content(tmp_path):
    path = tmp_path / "shared.json"
    shutil.copy(Path(__file__).with_name("sessions-format-2.json"), path)
    name = next(iter(load_sessions(path)))
    load_for_test(path, name).server_info["name"] = "changed by a test"
    assert load_for_test(path, name).server_info["name"] != "changed by a test"

    document = json.loads(path.read_text(encoding="utf-8"))
    document["sessions"][name]["server"] = {"info": {"name": "edited"}, "capabilities": {}}
    path.write_text(json.dumps(document), encoding="utf-8")
    assert load_for_test(path, name).server_info == {"name": "edited"}
