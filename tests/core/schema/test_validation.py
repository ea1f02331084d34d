import math

import pytest

from mcpjig._core.schema.validation import Mismatch, Schema

NULL = {"type": "null"}
PETS = {
    "oneOf": [
        {"properties": {"kind": {"const": "cat"}, "lives": {}}, "required": ["lives"]},
        {"properties": {"kind": {"const": "dog"}}, "required": ["name", "breed"]},
    ]
}


def said(schema, value):
    compiled = Schema(schema)
    assert compiled.usable
    return [str(mismatch) for mismatch in compiled.mismatches(value)]


def nested(levels, wrap, core):
    for _ in range(levels):
        core = wrap(core)
    return core


def fan_out(keyword, levels):
    defs = {str(n): {keyword: [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(levels)}
    return {"$ref": "#/$defs/0", "$defs": {**defs, str(levels): NULL}}


def test_a_mismatch_has_a_path_a_keyword_and_a_message():
    [mismatch] = Schema({"properties": {"year": {"type": "integer"}}}).mismatches({"year": "1862"})
    assert mismatch == Mismatch(("year",), "type", '"1862" is not of type "integer"')
    assert str(mismatch) == '/year: "1862" is not of type "integer"'


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        ({"required": ["a"]}, {}, ['"a" is a required property']),
        ({"enum": ["a", "b"]}, "c", ['"c" is not one of "a", "b"']),
        ({"enum": []}, 1, ["1 is not allowed here"]),
        ({"additionalProperties": False}, {"a": 1}, ['the property "a" is not allowed']),
        ({"pattern": "^(?!a)"}, "a", ['"a" does not match the pattern ^(?!a)']),
        ({"anyOf": [{"type": "integer"}, NULL]}, "1", ['"1" is not of type "integer" or "null"']),
        ({"anyOf": [NULL, {"minimum": 2}]}, 1, ["1 is less than the minimum of 2"]),
        ({"anyOf": [{"items": NULL}, NULL]}, [1], ['/0: 1 is not of type "null"']),
        ({"anyOf": [{"const": 1}, {"const": 2}]}, 3, ["3 is not one of 1, 2"]),
        ({"oneOf": [{}, {}]}, 3, ["3 matches more than one branch of oneOf"]),
        (PETS, {"kind": "dog", "name": "Rex"}, ['"breed" is a required property']),
        (PETS, {"kind": "eel"}, ['/kind: "eel" is not one of "cat", "dog"']),
        ({"type": "number"}, math.nan, ['NaN is not of type "number"']),
        ({"type": "number", "minimum": 1}, math.inf, []),
        ({"maxLength": 1, "description": "\ud800"}, "\ud800", []),
        ({"const": {"\ud800": ["\udc00"]}}, {"\ud800": ["\udc00"]}, []),
        ({"pattern": "^\ud800$"}, "\ud800", []),
        ({"dependencies": {"a": ["\ud800"]}}, {"a": 1, "\ud800": 1}, []),
        ({"maximum": math.inf}, 1e308, []),
        ({"additionalProperties": NULL}, {"\ud800": 1}, ['/\\ud800: 1 is not of type "null"']),
        (NULL, "\x1b[2J\x9b", ['"\\u001b[2J\\x9b" is not of type "null"']),
    ],
)
def test_messages(schema, value, expected):
    assert said(schema, value) == expected


def test_messages_stay_short_and_few():
    [message] = said({"maxLength": 1}, "a" * 1_000_000)
    assert len(message) < 150
    assert len(said({"items": NULL}, [1] * 500)) == 100


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"prefixItems": [NULL]}, [None], [1]),
        ({"items": [NULL], "additionalItems": False}, [None], [None, 1]),
        ({"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ({"$schema": "https://example.invalid/own", **NULL}, None, 1),
        ({"$ref": "#/$defs/Page[é x]", "$defs": {"Page[é x]": NULL}}, None, 1),
        ({"description": None, "$defs": {"unused": {"$ref": "other.json"}}, **NULL}, None, 1),
        ({"type": "string", "format": "email", "pattern": r"^[\w-.]+$"}, "a-b", 1),
        ({"type": "string", "not": {"pattern": r"^[\w-.]+$"}}, "!", 1),
        ({"oneOf": [{"type": "string", "pattern": r"[\w-.]"}, {"const": "!"}]}, "!", 1),
        (
            {"type": "object", "patternProperties": {r"[\w-.]": {}}, "additionalProperties": False},
            {"a": 1},
            1,
        ),
        ({"type": "string", "pattern": r"^(a+)+\1c$|b$"}, "a" * 50 + "b", 1),
        ({"pattern": "^(a+)+$"}, "aaa", "a" * 50 + "b"),
    ],
)
def test_what_is_asserted(schema, good, bad):
    assert said(schema, good) == []
    assert said(schema, bad) != []


def test_the_declared_dialect_decides():
    schema = {"$ref": "#/definitions/any", "definitions": {"any": {}}, **NULL}
    assert said(schema, 1) != []
    assert said({"$schema": "http://json-schema.org/draft-07/schema#", **schema}, 1) == []


@pytest.mark.parametrize(
    "schema",
    [
        None,
        '{"type": "null"}',
        {"type": "strin"},
        {"$ref": "#/$defs/gone"},
        {"$ref": "other.json"},
        {"anyOf": [{"$ref": "#"}, NULL]},
        {"$schema": "https://json-schema.org/draft/2020-12/schema", "items": [NULL]},
        fan_out("allOf", 60),
        fan_out("anyOf", 60),
    ],
)
def test_an_unusable_schema_blames_nothing(schema):
    assert not Schema(schema).usable
    assert Schema(schema).mismatches(1) == []


def test_a_reference_to_a_file_is_not_read(tmp_path):
    (tmp_path / "null.json").write_text('{"type": "null"}', encoding="utf-8")
    assert not Schema({"$ref": (tmp_path / "null.json").as_uri()}).usable


def test_deep_nesting_is_judged():
    schema = Schema(nested(199, lambda inner: {"items": inner}, NULL))
    [mismatch] = schema.mismatches(nested(199, lambda inner: [inner], 1))
    assert mismatch.path == (0,) * 199


def test_a_value_that_is_too_costly_to_explain_is_still_refused():
    schema = {"anyOf": [{"type": "array", "items": {"$ref": "#"}}] * 2}
    [message] = said(schema, nested(199, lambda inner: [inner], 1))
    assert message.endswith("does not match the schema")


def test_a_large_value_gets_its_first_mismatch():
    assert said({"items": {"enum": list(range(5_000))}}, [0, *"a" * 5_000]) == [
        '/1: "a" is not one of 0, 1, 2, 3, 4, 5, 6, 7 and 4,992 more'
    ]
