"""The shortcuts for large values give what a walk through every part gives."""

import base64
import json
import math
import random

import pytest
from work_count import lines_run

from mcpjig._core import files
from mcpjig._core.schema import defects, dialects, walking
from mcpjig._core.secrets import key_formats
from mcpjig._core.secrets.json_members import named_secrets
from mcpjig._core.secrets.redactor import Redactor
from mcpjig._core.values import bulk
from mcpjig._core.values.equality import canonical, key_of
from mcpjig._features.cassette.format.recording import Recorded
from mcpjig._features.cassette.format.scrubbing import Scrubber
from mcpjig._features.cassette.format.values import Ignored
from mcpjig._features.cassette.verify import comparison
from mcpjig._features.cassette.verify.lost_values import looks_lost

KEY, GIVEN, OLD = "Dummy5d03e9a7f2b1", "Given7c1e0b94aa", "Issued0x91f3c7"
ODD = "a!b!c!d"  # It is no whole word, so only its name finds it once it is old.
PLAIN_KEYS = ("id", "name", "value", "data", "type", "path", "author", "key", "uri", "at")
PLAIN = (0, 1, 1.0, 2.5, True, False, None, "", "task-1", "10:30", "https://a.example/b", "é")
# Each is found in another way.
TELLING = (
    *(f"see {GIVEN}", f"({OLD})", 48151623, f"ghp_{KEY}{KEY}", f"password={KEY}", "case-1234"),
    *(f"Bearer {KEY}", f"pg://app:{KEY}@db", f"<token>{KEY}</token>", f"{GIVEN[:9]}... (90 bytes)"),
    *({"password": KEY}, {"otp": 123456}, {"secret": 0}, {GIVEN: 1, "[redacted]": 2}),
    *({"name": "Authorization", "Value": KEY}, ["x-api-key", KEY], {"auth": [KEY, KEY + "2"]}),
    *(json.dumps([{"token": KEY}]), ' {"p\\u0061ssword": "hunter22"}', '{"secret": 0}'),
    {"uri": "a:b", "blob": base64.b64encode(json.dumps({"token": KEY}).encode()).decode()},
    {"type": "image", "data": base64.b64encode(GIVEN.encode()).decode()},
    *({"token": "ETH"}, {"token": 0}, {"otp": 2.5}, {"token": f"Bearer {ODD}"}, {"auth": "{}"}),
    *({"secret": {"a": 0}}, [{"otp": 123456.0}, {"otp": 123456}], {"stripe_key": ODD}),
    {"requestedSchema": {"enum": [KEY]}},
    KEY,
)


def value_of(rng, depth=3):
    if rng.random() < 0.04:
        return rng.choice(TELLING)
    if not depth or rng.random() < 0.2:
        return rng.choice(PLAIN)
    parts = [value_of(rng, depth - 1) for _ in range(rng.randrange(5))]
    members = dict(zip(rng.sample(PLAIN_KEYS, len(parts)), parts, strict=True))
    return rng.choice([parts, parts, members, members, members, json.dumps(members)])


def values_of(rng, count):
    return [value_of(rng) for _ in range(count)]


def all_that_is_found(value, redactor):
    scrubber, labelled = Scrubber(r"case-\d+"), []
    scrubber.learn([GIVEN, "48151623"])
    return [
        redactor.value(value),
        redactor.value(value, known_only=True),
        list(named_secrets(value)),
        scrubber.masked(value, lambda secret: labelled.append(secret) or "label"),
        labelled,
        scrubber.learned,
        looks_lost(value),
    ]


@pytest.mark.parametrize("batch", [1, 3])
def test_secrets_are_the_same_in_batches(monkeypatch, batch):
    rng, redactor = random.Random(batch), Redactor(r"case-\d+")
    redactor.learn([GIVEN, "48151623"])
    redactor.learn_from_traffic([OLD, ODD, *(f"Later{number}x7Qz" for number in range(200))])
    values = [*TELLING, *([each] for each in TELLING), *values_of(rng, 300)]
    with monkeypatch.context() as plain:
        plain.setattr(bulk, "_SHORTEST_BATCHED", math.inf)
        plain.setattr(key_formats, "_SHORT_TEXT", -1)
        plain.setattr(key_formats, "_IN_NO_START", b"")
        expected = [json.dumps(all_that_is_found(value, redactor)) for value in values]
    monkeypatch.setattr(bulk, "_SHORTEST_BATCHED", 0)
    monkeypatch.setattr(bulk, "_BATCH", batch)
    assert [json.dumps(all_that_is_found(value, redactor)) for value in values] == expected


def test_one_secret_among_many_rows_is_masked():
    rows = [{"id": number, "note": f"row {number}"} for number in range(2000)]
    masked = Redactor().value([*rows[:1234], {"note": f"token={KEY}"}, *rows[1234:]])
    assert masked == [*rows[:1234], {"note": "token=[redacted]"}, *rows[1234:]]


def test_many_names_of_secrets_cost_no_more_each():
    def work(size):
        rows = [{f"user{number}_token": None} for number in range(size)]
        recorded = Recorded(method="tools/call", params={}, result={"rows": rows})
        return lines_run(lambda: Scrubber().exchange(recorded, Ignored()))

    assert work(1200) < 5 * work(300)


def changed(rng, value):
    if rng.random() < 0.1:
        return rng.choice([json.dumps(value), rng.choice(PLAIN), value_of(rng, 1)])
    if type(value) is str and value.startswith("{"):
        return json.dumps(changed(rng, json.loads(value)))
    if type(value) is dict:
        return {key: changed(rng, member) for key, member in value.items() if rng.random() > 0.03}
    return [changed(rng, item) for item in value] if type(value) is list else value


@pytest.mark.parametrize("compare", ["value", "shape"])
@pytest.mark.parametrize("ignored", [(), ("at", "data.id")])
def test_verify_finds_the_same_changes_without_the_identical_parts(monkeypatch, compare, ignored):
    monkeypatch.setattr(bulk, "_SHORTEST_BATCHED", 0)
    monkeypatch.setattr(bulk, "_BATCH", 2)
    rng = random.Random(1)
    comparer = comparison.ResultComparer(compare, Ignored(ignored), r"\d\d:\d\d")
    olds = values_of(rng, 400)
    pairs = [*((old, changed(rng, old)) for old in olds), ([1, 0], [True, 0]), ([2], [2.0])]

    def changes(*sides):
        exchanges = [
            Recorded(method="tools/call", params={}, result={"structuredContent": side})
            for side in sides
        ]
        parts = comparison.DifferingParts.of(*exchanges)
        return repr(comparer.changes(*exchanges, parts, lambda difference: False))

    found = [changes(*pair) for pair in pairs]
    assert 50 < found.count("[]") < 350
    monkeypatch.setattr(comparison, "_differing", lambda old, new: (old, new))
    assert found == [changes(*pair) for pair in pairs]


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_a_value_is_indented_as_by_the_standard_library(ensure_ascii):
    rng = random.Random(1)
    numbers = [rng.choice([1, -1.25, rng.random()]) * 10.0**power for power in range(-30, 30)]
    texts = ["\ud800", '\U0001f600\u2028\x7f\x08\x1f"\\', " 0.00001", "a 1e-7,\n"]
    odd = [*numbers, *texts, -0.0, 10**30, math.nan, -math.inf, [[], {}], {1: (2,)}]
    for value in [*odd, *({"a": each, "b": [each]} for each in odd), *values_of(rng, 300)]:
        expected = json.dumps(value, indent=2, ensure_ascii=ensure_ascii)
        assert files.indented_json(value, ensure_ascii=ensure_ascii) == expected


def test_a_key_is_the_text_of_the_canonical_value():
    for value in [-0.0, 2.0**53, 1e16, [10.0, 1.05], "1.0", *values_of(random.Random(1), 500)]:
        assert key_of(value) == json.dumps(canonical(value), separators=(",", ":"))


@pytest.mark.parametrize(
    "dialect", [*dialects.FALLBACK_DIALECTS, dialects.DRAFT_6], ids=lambda each: each.name
)
def test_a_schemas_defects_are_the_same_if_only_its_root_is_checked(monkeypatch, dialect):
    broken = {"type": "text"}
    places = [
        *((keyword, broken, "") for keyword in walking.HOLDS_ONE),
        *((keyword, [broken], "/0") for keyword in walking.HOLDS_ARRAY),
        *((keyword, {"a": broken}, "/a") for keyword in walking.HOLDS_OBJECT),
    ]
    schemas = [
        {"$schema": dialect.uri, keyword: held, **dict.fromkeys(refs, f"#/{keyword}{rest}")}
        for keyword, held, rest in places
        for refs in ([], *zip(walking.REF_KEYWORDS))
    ]
    found = [defects.dialect_defects(schema, any_dialect=False) for schema in schemas]
    monkeypatch.setattr(defects, "_root_check_suffices", lambda schema, dialect: False)
    assert found == [defects.dialect_defects(schema, any_dialect=False) for schema in schemas]
