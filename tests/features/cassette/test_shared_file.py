"""A test pays for its own session of a shared file, and still sees every change of the file."""

import asyncio
import json
import os
import random
import re

import pytest

from features.cassette.shop import make_shop, texts
from mcpjig import UsageError
from mcpjig._core import files
from mcpjig._features.cassette.cassette import SharedCassette
from mcpjig._features.cassette.format import file_format, sessions, shared_file


def record_test(path, name, mode="all", *, numbers=range(3)):
    with SharedCassette(name, path, make_shop(), record=mode) as cassette:
        asyncio.run(texts(cassette, *(("echo", {"test": name, "n": n}) for n in numbers)))


def counting(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or function(*given))
    return calls


@pytest.mark.parametrize("mode", ["once", "new", "all"])
def test_recording_neither_parses_nor_formats_the_older_sessions(path, monkeypatch, mode):
    for number in range(6):
        record_test(path, f"old{number}")
    record_test(path, "latest")
    parsed = counting(monkeypatch, file_format, "from_text")
    formatted = counting(monkeypatch, file_format, "block_of")
    record_test(path, "own", mode)
    assert parsed and not any('"test": "old' in text for text, _ in parsed)
    assert {recorded.session for (recorded,) in formatted} <= {"latest", "own"}
    assert len(file_format.load(path).exchanges) == 8 * 3


def test_a_file_is_read_again_only_when_it_may_have_changed(path, monkeypatch):
    for name in ("one", "two"):
        record_test(path, name)
    shared_file.load_for_test(path, "one")
    reads = counting(monkeypatch, files, "read_bytes")
    monkeypatch.setattr(shared_file, "_CLOCK_STEP_NS", 10**15)
    shared_file.load_for_test(path, "one")
    assert len(reads) == 1
    monkeypatch.setattr(shared_file, "_CLOCK_STEP_NS", -(10**15))
    for name in ("one", "two", "one"):
        shared_file.load_for_test(path, name)
    assert len(reads) == 2
    path.write_text(path.read_text().replace('"n": 2', '"n": 7'))
    os.utime(path, (0, 0))
    assert shared_file.load_for_test(path, "one").exchanges[2].params["arguments"]["n"] == 7


def outcome(read):
    try:
        return [(name, file_format.to_text(part)) for name, part in read().items()]
    except UsageError as error:
        return str(error)


def edited(rng, text):
    blocks = re.split(r"(?=\n    \{\n)", text)
    first, last = sorted(rng.choices(range(1, len(blocks) - 1), k=2))
    lines = text.splitlines(keepends=True)
    line = rng.randrange(len(lines))
    return rng.choice(
        [
            "".join(blocks[:first] + blocks[last:]),
            "".join(blocks[:last] + blocks[first:]),
            "".join(blocks[:first] + blocks[first:last][::-1] + blocks[last:]),
            "".join([*blocks[:first], blocks[first].removesuffix(","), *blocks[first + 1 :]]),
            "".join(lines[:line] + lines[line + 1 :]),
            text.replace('"n": 1', '"n": 7', rng.randrange(9)),
            text.replace('"tools/call"', '"mcpjig/unchanged"', 1),
            text.replace('"t2": {}', '"t9": {}'),
            json.dumps(json.loads(text), indent=2, sort_keys=True),
        ]
    )


def test_an_edited_file_gives_what_a_first_reading_gives(path):
    for number in range(4):
        record_test(path, f"t{number}")
    rng, text, errors = random.Random(1), path.read_text(), 0
    for _ in range(150):
        path.write_text(text)
        shared_file.read_sessions(path)
        path.write_text(edited(rng, text))
        expected = outcome(lambda: sessions.split(file_format.load(path)))
        assert expected == outcome(
            lambda: {name: part.recording for name, part in shared_file.read_sessions(path).items()}
        )
        errors += type(expected) is str
    assert 20 < errors < 100
