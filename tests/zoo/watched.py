"""Servers for the tests of how `check` runs. They write down each start and each message.

WATCHED_DIR names the folder for that, and WATCHED_SETTING is a number that some of them take.
"""

import json
import os
import random
import sqlite3
import threading
import time
from pathlib import Path

from featureful import Rich, RichHttp
from launcher import die
from reference import Server, Stdio, text


def hold(folder):
    """A lock that lasts as long as the result or its process does. None if another has it."""
    lock = sqlite3.connect(Path(folder) / "running", timeout=0)
    try:
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        lock.close()
        return None
    return lock


def read(folder):
    lines = (Path(folder) / "log").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def setting():
    return int(os.environ["WATCHED_SETTING"])


class WatchedHttp(RichHttp):
    def on_post(self):
        self.mcp.write_down(headers=dict(self.headers))
        super().on_post()


class Watching:
    http_class = WatchedHttp
    writing = threading.Lock()

    def setup(self):
        super().setup()
        self.folder = Path(os.environ["WATCHED_DIR"])
        self.lock = hold(self.folder)
        self.write_down(start="alone" if self.lock else "beside another")

    def write_down(self, **entry):
        with self.writing, (self.folder / "log").open("a", encoding="utf-8") as log:
            log.write(json.dumps(entry) + "\n")

    def decode(self, data):
        self.write_down(message=data[:2000].decode(errors="replace"))
        return super().decode(data)


class Healthy(Watching, Server):
    pass


class Featureful(Watching, Rich):
    pass


class TwoRevisions(Healthy):
    stateless_revisions, handshake_revisions = (), ("2025-06-18", "2024-11-05")


class WithLateDefect(Healthy):
    """Its defect shows only to a probe that comes after those that its subclasses fail."""

    def call_tool(self, call):
        known = self.param(call, "name", str) in self.tool_handlers
        return super().call_tool(call) if known else {"content": []}


class UnknownMethodKills(WithLateDefect):
    def unknown_method(self, call):
        die("fatal")


class UnknownMethodFreezes(WithLateDefect):
    def unknown_method(self, call):
        time.sleep(120)


class DiesWhileAnotherWaits(WithLateDefect):
    def respond(self, call):
        if call.params.get("name") == "welcome_reader":
            die("fatal")
        return None if call.id == 0 else super().respond(call)


class DiesAtTheNextProbe(WithLateDefect):
    """After the cause it answers whatever comes at once, and dies of a prompt or of time."""

    doomed = False

    def read_resource(self, call):
        if call.params.get("uri") == "not a URI":
            self.doomed = True
            threading.Timer(0.05, die, ["fatal"]).start()
        return super().read_resource(call)

    def get_prompt(self, call):
        return die("fatal") if self.doomed else super().get_prompt(call)


class DiesOnce(WithLateDefect):
    def get_prompt(self, call):
        starts = [entry for entry in read(self.folder) if "start" in entry]
        return die("out of memory") if len(starts) == 1 else super().get_prompt(call)


class DiesForGood(Healthy):
    """Of broken JSON, which alone would be only a warning."""

    def setup(self):
        super().setup()
        if len(read(self.folder)) > 1:
            die("the database is corrupt")

    def error_response(self, error, message=None, revision=None):
        return die("fatal") if message is None else super().error_response(error, message, revision)


class TurnsAway(WatchedHttp):
    """With the status in the setting, once a client has listed the prompts."""

    server_class, closed = Healthy, False

    def on_post(self):
        if self.closed:
            return self.send_body(setting())
        type(self).closed = b"prompts/list" in self.body
        super().on_post()


class SlowWithProgress(Healthy):
    def count_shelves(self, call):
        for done in range(2400):
            self.report_progress(call, done, 2400)
            if call.cancelled.wait(0.05):
                break
        return {"content": [text("4 books")]}


class SlowAndBlocking(Stdio):
    server_class = SlowWithProgress

    def start(self, call):
        self.answer(call) if call.method == "tools/call" else super().start(call)


class Stubborn(Stdio):
    server_class = Healthy

    def on_eof(self):
        time.sleep(120)


ODD_VALUES = [None, True, 0, -1, 1.5, 10**30, "", "\ud800", "a\r\nb", "é" * 300, [], [[]], [None]]
ODD_VALUES += [{}, {"": {}}, [{}], float("nan"), {"$ref": "#"}, "input_required", "task"]


def mutated(value, chance):
    """With one part, at any depth, left out or replaced."""
    keys = list(value) if isinstance(value, dict) else range(len(value))
    if not keys:
        return chance.choice(ODD_VALUES)
    copy, key = value.copy(), chance.choice(keys)
    if isinstance(value[key], dict | list) and chance.random() < 0.8:
        copy[key] = mutated(value[key], chance)
    elif chance.random() < 0.15:
        del copy[key]
    else:
        copy[key] = chance.choice(ODD_VALUES)
    return copy


class Garbling(Rich):
    """Spoils a third of its messages, by the seed in the setting. Their ids stay as they are."""

    def encode(self, message):
        chance = random.Random(f"{setting()} {message.get('id')} {message.get('method')}")
        if chance.random() < 0.33:
            key = next(key for key in ("result", "error", "params") if key in message)
            message = message | mutated({key: message[key]}, chance)
        return json.dumps(message).encode()
