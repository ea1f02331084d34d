import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from features.mock.ways import EVERYTHING, SIMPLEST, run
from features.mock.wire import places
from mcpjig import MockServer, UsageError

TOOL = "tools:\n  - name: t\n"
TYPED = TOOL + "    inputSchema: {type: object, properties: {city: {type: integer}}}\n"
REPLY = TYPED + "    replies:\n      - "
BOMB = "anchors:\n  - &a0 [x, x]\n" + "".join(
    f"  - &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)


@pytest.fixture
def load(tmp_path):
    def load(text, name="mock.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return MockServer(tmp_path / name)

    return load


@pytest.mark.parametrize(
    "word",
    [
        "no",
        "NO",
        "on",
        "yes",
        "2024-02-29",
        "2024-02-29T10:00:00Z",
        "007",
        "-01",
        "0x1F",
        "0o7",
        "1_000",
        "+15550100",
        "12:30",
        ".inf",
        ".nan",
        "1e999",
        "12e3",
        "1.",
        "=",
    ],
)
def test_a_word_stays_as_it_is_written(load, word):
    for head in ("", "%YAML 1.1\n---\n"):
        assert load(f"{head}state:\n  {word}: {word}\n").state == {word: word}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("[::1, :smile:, -]", ["::1", ":smile:", "-"]),
        ("{text: Error:}", {"text": "Error:"}),
        ("{url: http://shop.test/?n=1}", {"url": "http://shop.test/?n=1"}),
        ("[&shop.v1 1, *shop.v1, &größe 2, *größe]", [1, 1, 2, 2]),
        ("|\n    \tmake all\n    done", "\tmake all\ndone\n"),
        ("[\n    1,\n  ]", [1]),
        ('"two\n  lines"', "two lines"),
    ],
)
def test_yaml_that_other_parsers_refuse_opens(load, written, value):
    assert load(f"state:\n  kept: {written}\n").state == {"kept": value}


def test_json_values_and_merges(load):
    text = """
state:
  base: &base {a: 1, b: -2.5e+3, c: [true, null, ~, "1", !!str 2, "\\ud83d\\ude00"]}
  more: {<<: *base, a: .5}
"""
    base = {"a": 1, "b": -2500.0, "c": [True, None, None, "1", "2", "😀"]}
    assert load(text).state == {"base": base, "more": base | {"a": 0.5}}


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ("# nothing\n", 1, "the file is empty"),
        ("- name: t\n", 1, "must be a mapping"),
        ("tool:\n  - name: t\n", 1, "Did you mean tools?"),
        ("tools:\n  name: t\n", 1, 'start each item with "- "'),
        ("tools:\n\t- name: t\n", 2, "Indent with spaces"),
        ("```yaml\ntools: []\n```\n", 1, "Remove the ``` lines"),
        ("name:\xa0a\ntools: []\n", 2, "Line 1 has a no-break space"),
        (TOOL + "    description:\n", 3, "Give it a value"),
        (REPLY + "when: {city: }\n", 5, "can never match"),
        ("tools: [\n\n\n", 4, "brackets are closed"),
        ("tools: []\n---\ntools: []\n", 2, "a second document"),
        ("tools:\n  - description: d\n", 2, "tools[0] needs a name"),
        ("format: 2\n", 1, "Upgrade"),
        ("version: 1.10\n", 1, "Put it in quotes"),
        ("revisions: [2025-01-01]\n", 1, "is not a revision"),
        ("lenient: no\n", 1, 'must be true or false, not "no"'),
        ("state: !!python/object/apply:os.getcwd []\n", 1, "has no tags"),
        ("state: &loop {a: *loop}\n", 1, "names no finished &anchor"),
        ("state: " + "[" * 500 + "]" * 500, 1, "nested deeper"),
        (BOMB, 8, "aliases add more than"),
        (TOOL + "    name: u\n", 3, "also on line 2"),
        (TOOL + "  - name: t\n", 3, 'repeats "t"'),
        (TOOL + "    replys: []\n", 3, "Did you mean replies?"),
        (TOOL + "    description: a: b\n", 3, 'quote text that holds ": "'),
        (TOOL + "    text: {{ args.a }}\n", 3, 'Quote text that starts with "{{"'),
        (TOOL + "    annotations: {readOnlyHint: yes}\n", 3, "must be a boolean"),
        (TOOL + "    inputSchema:\n      properties: {}\n", 3, "inputSchema.type is missing"),
        (TYPED.replace("integer", "int"), 3, "not valid JSON Schema"),
        (TOOL + "    outputSchema: {type: object}\n    text: a\n", 2, "needs data"),
        (TOOL + "    outputSchema: {type: object}\n    data: 5\n", 4, "does not fit"),
        (REPLY + "text: 5\n", 5, "Put it in quotes"),
        (REPLY + "{text: a, tool_error: b}\n", 5, "cannot go with text"),
        (REPLY + "when: {citty: 1}\n", 5, "Did you mean city?"),
        (REPLY + "when: {city: '007'}\n", 5, "can never match"),
        (REPLY + "when: {city: {$gtt: 1}}\n", 5, "Did you mean $gt?"),
        (REPLY + "when: {city: {$regex: '('}}\n", 5, "needs a regular expression"),
        (REPLY + "text: Hi {{ city }}\n", 5, "Did you mean args.city?"),
        (REPLY + "text: Hi {{ args.citty }}\n", 5, "Did you mean city?"),
        (REPLY + "text: Hi {{ 1 + 1 }}\n", 5, "is no path"),
        (REPLY + "text: Hi {{ args.city ?? none }}\n", 5, "must follow the ??"),
        (REPLY + "content: [{type: image, data: '!', mimeType: a/b}]\n", 5, "Base64"),
        (REPLY + "progress: [{progress: 2}, {progress: 1}]\n", 5, "more than that of the step"),
        (REPLY + "ask: {a: {elicit: {mesage: m}}}\n", 5, "message is missing"),
        (REPLY + "enable: tt\n", 5, "Did you mean t?"),
        (TOOL + "    delay: 1\n    text: a\n", 3, "belongs in a reply"),
        (REPLY + "when: {city: 1}\n      - text: a\n", 5, "needs one of text"),
        (REPLY + "text: Hi {{ args.city }\n", 5, 'no "}}" closes'),
        (REPLY + "changed: tool\n", 5, "resources or a URI, not 'tool'"),
        (REPLY + f"delay: {10**400}\n", 5, "a number of seconds"),
        ("format: 0\n", 1, "1 or more"),
        (REPLY + "delay: 2s\n", 5, "a number of seconds"),
        (TOOL + "faults:\n  - hang\n  - {kind: hnag}\n", 5, "Did you mean hang?"),
        (TOOL + "faults:\n  - {kind: hang, tool: u}\n", 4, "no tool u"),
        ("resources:\n  - {uri: notes.txt, text: a}\n", 2, "needs a scheme"),
        ("resourceTemplates:\n  - uriTemplate: a://{x\n", 2, "not a URI template"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_file_names_the_line_and_the_cause(load, text, line, problem):
    with pytest.raises(UsageError) as refusal:
        load(text)
    assert f"mock.yaml:{line}: " in str(refusal.value)
    assert problem in str(refusal.value)


def test_a_bad_json_file_names_the_line(load):
    text = json.dumps({"tools": [{"name": "t", "replys": []}]}, indent="\t")
    with pytest.raises(UsageError, match=r"mock\.json:5: .*Did you mean replies"):
        load(text, "mock.json")
    with pytest.raises(UsageError, match=r"mock\.json:2:1: this is not JSON"):
        load('{"tools": [],\n}', "mock.json")


@pytest.mark.parametrize(
    ("top", "key"), [({}, "toolError"), ({}, "txt"), ({}, "response"), ({"$schema": "m"}, "says")]
)
def test_a_mistyped_reply_does_not_make_json_a_listing(load, top, key):
    tool = {"name": "t", "inputSchema": {"type": "object"}, key: "no"}
    with pytest.raises(UsageError, match=f"{key} is not a key"):
        load(json.dumps(top | {"tools": [tool]}), "mock.json")


def test_a_listing_keeps_what_mcpjig_does_not_know(load):
    listing = {"tools": [{"name": "t", "inputSchema": {}, "metadata": 1}], "ttlMs": 0}
    for text in (listing, {"jsonrpc": "2.0", "id": 1, "result": listing}):
        assert list(load(json.dumps(text), "listing").tools) == ["t"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows(load, encoding):
    text = SIMPLEST.read_text(encoding="utf-8").replace("\n", "\r\n")
    assert list(load(text.encode(encoding)).tools) == ["add"]


def test_serve_exits_2_on_a_bad_file(tmp_path):
    (tmp_path / "mock.yaml").write_text(TOOL + "    replys: []\n", encoding="utf-8")
    done = run("serve", tmp_path / "mock.yaml")
    assert (done.returncode, done.stdout) == (2, "")
    assert "mock.yaml:3: tools[0].replys is not a key" in done.stderr


def test_serve_points_out_a_reply_that_is_never_reached(tmp_path):
    (tmp_path / "mock.yaml").write_text(REPLY + "text: a\n      - text: b\n", encoding="utf-8")
    done = run("serve", tmp_path / "mock.yaml")
    assert (done.returncode, done.stdout) == (0, "")
    assert "mock.yaml:6: tools[0].replies[1] is never reached" in done.stderr


SAMPLE = json.dumps(YAML(typ="safe").load(EVERYTHING), default=str)
JUNK = st.sampled_from([None, True, -1, 1.5, "", "{{", "{{ a[ }}", [], [[]], [None], {}, {"": {}}])


@settings(
    derandomize=True, max_examples=300, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(st.randoms(use_true_random=False), JUNK)
@pytest.mark.thorough
def test_no_value_anywhere_crashes_the_reader(random, junk):
    document = json.loads(SAMPLE)
    for fault in document["faults"]:
        fault["optional"] = True
    holder, key = random.choice(list(places(document)))
    holder[key] = junk
    try:
        assert MockServer(document).name is not None
    except UsageError as refusal:
        assert str(refusal).endswith((".", "?"))
