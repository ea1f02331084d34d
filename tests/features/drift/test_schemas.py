"""Schema edits are judged by meaning: for inputs, for outputs, and at any depth."""

import pytest

from features.drift.judging import findings, obj, rules

DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
STRING, INTEGER, NUMBER, BOOLEAN, NULL, ARRAY, OBJECT = (
    {"type": name} for name in ("string", "integer", "number", "boolean", "null", "array", "object")
)
STRINGS = ARRAY | {"items": STRING}


def tagged(tag, **properties):
    return obj(["kind", *properties], kind={"const": tag}, **properties)


def pattern(text):
    return STRING | {"pattern": text}


CAT, DOG = tagged("cat", lives=INTEGER), tagged("dog", breed=STRING)

# Each pair is a schema, and one that accepts strictly less.
WIDE_AND_NARROW = [
    (NUMBER, INTEGER),
    ({}, STRING),
    (True, ARRAY),
    ({"type": ["string", "null"]}, STRING),
    ({"anyOf": [STRING, INTEGER]}, STRING),
    ({"anyOf": [STRING, STRINGS]}, STRING),
    ({"anyOf": [STRING, STRINGS]}, STRINGS),
    ({"anyOf": [CAT, NULL]}, CAT),
    ({"oneOf": [CAT, DOG]}, CAT),
    ({"oneOf": [CAT, DOG, tagged("eel")]}, {"oneOf": [DOG, CAT]}),
    ({"oneOf": [CAT, DOG]}, {"oneOf": [DOG, tagged("cat", lives=INTEGER | {"maximum": 9})]}),
    ({"anyOf": [INTEGER, NUMBER]}, {"oneOf": [INTEGER, NUMBER]}),
    ({"enum": ["a", "b", "c"]}, {"enum": ["c", "a"]}),
    ({"enum": [1, True]}, {"enum": [1]}),
    ({"enum": ["a", None]}, {"const": "a"}),
    ({"enum": [[1], [2]]}, {"enum": [[1]]}),
    (STRING, STRING | {"enum": ["example", "example2"]}),
    (BOOLEAN, {"const": False}),
    (INTEGER | {"minimum": 1, "maximum": 4}, {"enum": [1, 2, 4]}),
    (INTEGER, INTEGER | {"minimum": -(2**53), "maximum": 2**53}),
    (INTEGER | {"maximum": 100}, INTEGER | {"maximum": 99}),
    (INTEGER | {"minimum": 0}, INTEGER | {"exclusiveMinimum": 0}),
    (NUMBER | {"maximum": 0.5}, NUMBER | {"maximum": 0.25}),
    (NUMBER | {"minimum": 0, "maximum": 1}, NUMBER | {"minimum": 0, "exclusiveMaximum": 1}),
    (INTEGER | {"multipleOf": 5}, INTEGER | {"multipleOf": 10}),
    (NUMBER, NUMBER | {"multipleOf": 0.25}),
    (STRING, STRING | {"minLength": 1}),
    (STRING | {"maxLength": 200}, STRING | {"maxLength": 100}),
    (STRING, STRING | {"maxLength": 50_000}),
    (STRING, STRING | {"not": {"const": "root"}}),
    (STRING, pattern("^[a-z]+$")),
    (STRING, pattern(r"\S")),
    (pattern("^[a-z0-9]+$"), pattern("^[a-z]+$")),
    (pattern("^[a-z_-]+$"), pattern("^[a-z-]+$")),
    (pattern(r"^\w{1,64}$"), pattern(r"^\w{1,63}$")),
    (pattern("^(GET|PUT|POST)$"), pattern("^(GET|POST)$")),
    (pattern("^b-"), pattern(r"^b-\d+$")),
    (ARRAY, STRINGS),
    (STRINGS, STRINGS | {"minItems": 1}),
    (STRINGS | {"minItems": 2}, STRINGS | {"minItems": 3}),
    (STRINGS, STRINGS | {"maxItems": 5_000}),
    (STRINGS | {"uniqueItems": True}, STRINGS | {"uniqueItems": True, "maxItems": 3}),
    (STRINGS, STRINGS | {"uniqueItems": True}),
    (STRINGS, STRINGS | {"contains": {"const": "a"}}),
    (ARRAY | {"prefixItems": [STRING, NUMBER]}, ARRAY | {"prefixItems": [STRING, INTEGER]}),
    (ARRAY | {"prefixItems": [STRING]}, ARRAY | {"prefixItems": [STRING], "items": False}),
    (OBJECT, OBJECT | {"additionalProperties": STRING}),
    (OBJECT | {"additionalProperties": NUMBER}, OBJECT | {"additionalProperties": INTEGER}),
    (OBJECT, OBJECT | {"maxProperties": 2}),
    (OBJECT, OBJECT | {"minProperties": 1}),
    (OBJECT, OBJECT | {"propertyNames": {"maxLength": 3}}),
    (
        obj() | {"patternProperties": {"^x-": NUMBER}},
        obj() | {"patternProperties": {"^x-": INTEGER}},
    ),
    (obj(closed=True) | {"patternProperties": {"^x-": STRING}}, obj(closed=True)),
    (obj(a=STRING), obj(a=STRING, closed=True)),
    (obj(a=STRING), obj(a=STRING) | {"unevaluatedProperties": False}),
    (obj(a=STRING), obj(["a"], a=STRING)),
    (obj(a=STRING, b=STRING), obj(a=STRING, b=STRING) | {"dependentRequired": {"a": ["b"]}}),
    (obj(a=STRING, b=STRING), obj(a=STRING, b=STRING) | {"not": {"required": ["a", "b"]}}),
    (
        obj(a=STRING, b=STRING),
        obj(a=STRING, b=STRING) | {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
    ),
    (
        obj(a=STRING, b=STRING) | {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
        obj(a=STRING, b=STRING) | {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
    ),
    (
        obj(["a"], a={"enum": [1, 2]}, b=STRING),
        obj(["a"], a={"enum": [1, 2]}, b=STRING)
        | {"if": {"properties": {"a": {"const": 2}}}, "then": {"required": ["b"]}},
    ),
]

SETTINGS = {
    "argument": lambda inner: obj(["id"], id=STRING, x=inner),
    "nested": lambda inner: obj(rows=ARRAY | {"items": obj(["n"], n=INTEGER, x=inner)}),
    "referred": lambda inner: obj(x={"$ref": "#/$defs/X"}) | {"$defs": {"X": inner}},
    "recursive": lambda inner: obj(kids=ARRAY | {"items": {"$ref": "#"}}, x=inner),
    "branch": lambda inner: obj(pet={"oneOf": [CAT, tagged("dog", x=inner)]}),
}


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("wide", "narrow"), WIDE_AND_NARROW, ids=str)
@pytest.mark.thorough(sample=4)
def test_inputs_may_only_widen_and_outputs_only_narrow(wide, narrow, setting):
    wide, narrow = SETTINGS[setting](wide), SETTINGS[setting](narrow)
    for broken in (findings("inputSchema", wide, narrow), findings("outputSchema", narrow, wide)):
        errors = [finding for finding in broken if finding.level == "error"]
        assert errors, broken
        for error in errors:
            assert error.witness is not None
            assert error.where.split(".")[1] in ("x", "x[]", "x[1]", "rows[]", "pet")
    for kept in (findings("inputSchema", narrow, wide), findings("outputSchema", wide, narrow)):
        assert {finding.level for finding in kept} == {"note"}, kept
        assert "schema-respelt" not in rules(kept)


RESPELLINGS = [
    (obj(x={"type": ["string", "null"]}), obj(x={"anyOf": [NULL, STRING]})),
    (obj(x={"const": "a"}), obj(x=STRING | {"enum": ["a"]})),
    (obj(x={"enum": ["a", "b"]}), obj(x={"oneOf": [{"const": "b"}, {"const": "a"}]})),
    (obj(x=BOOLEAN), obj(x={"enum": [True, False]})),
    (obj(x=INTEGER | {"minimum": 1}), obj(x=INTEGER | {"exclusiveMinimum": 0})),
    (obj(x=INTEGER), obj(x=NUMBER | {"multipleOf": 1})),
    (obj(x=pattern("^[0-9][0-9]*$")), obj(x=pattern(r"^\d+$"))),
    (obj(x=STRING), obj(x=STRING | {"minLength": 0})),
    (obj(x=STRING), obj(x=STRING) | {"additionalProperties": True, "required": []}),
    (obj(["a"], a=STRING, b=NUMBER), OBJECT | {"allOf": [obj(["a"], a=STRING), obj(b=NUMBER)]}),
    (
        obj(a=STRING, b=NUMBER, closed=True),
        OBJECT | {"allOf": [obj(a=STRING), obj(b=NUMBER)], "unevaluatedProperties": False},
    ),
    (obj(x={"anyOf": [CAT, DOG]}), obj(x={"oneOf": [DOG, CAT]})),
    (
        obj(x=obj(["kind"], kind={"enum": ["a", "b"]})),
        obj(x={"anyOf": [tagged("a"), tagged("b")]}),
    ),
    (
        obj(x=CAT | {"description": "A cat."}, y=CAT),
        obj(x={"$ref": "#/$defs/C", "description": "A cat."}, y={"$ref": "#/$defs/C"})
        | {"$defs": {"C": CAT}},
    ),
    (
        DRAFT_7 | obj(x={"allOf": [{"$ref": "#/definitions/A"}]}) | {"definitions": {"A": CAT}},
        obj(x={"$ref": "#/$defs/B"}) | {"$defs": {"B": CAT}},
    ),
    (
        DRAFT_7 | obj(x=ARRAY | {"items": [STRING, NUMBER], "additionalItems": False}),
        obj(x=ARRAY | {"prefixItems": [STRING, NUMBER], "items": False}),
    ),
    (
        obj(x=ARRAY | {"prefixItems": [STRING], "maxItems": 1}),
        obj(x=ARRAY | {"prefixItems": [STRING], "items": False}),
    ),
    (
        DRAFT_7 | obj(a=STRING, b=STRING) | {"dependencies": {"a": ["b"]}},
        obj(a=STRING, b=STRING) | {"dependentRequired": {"a": ["b"]}},
    ),
    (
        DRAFT_4 | obj(x=NUMBER | {"minimum": 0, "exclusiveMinimum": True}),
        obj(x=NUMBER | {"exclusiveMinimum": 0}),
    ),
    (
        obj(next={"$ref": "#"}),
        obj(next={"$ref": "#/$defs/N"}) | {"$defs": {"N": obj(next={"$ref": "#/$defs/N"})}},
    ),
]


@pytest.mark.parametrize("member", ["inputSchema", "outputSchema"])
@pytest.mark.parametrize(("one", "other"), RESPELLINGS, ids=str)
def test_a_respelt_schema_is_compatible(one, other, member):
    for found in (findings(member, one, other), findings(member, other, one)):
        assert rules(found) == ["schema-respelt"], found


def test_the_order_of_a_set_is_no_change():
    old = obj(["a", "b"], a={"enum": [1, 2]}, b={"type": ["string", "null"]})
    new = obj(["b", "a"], b={"type": ["null", "string"]}, a={"enum": [2, 1]})
    assert findings("inputSchema", old, new) == ()


def test_a_newer_draft_applies_what_stood_idle_beside_a_reference():
    schema = obj(x={"$ref": "#/definitions/S", "maxLength": 2}) | {"definitions": {"S": STRING}}
    (finding,) = findings("inputSchema", DRAFT_7 | schema, schema)
    assert (finding.rule, finding.witness) == ("drift/input-narrowed", {"x": "example"})


A = obj(a=STRING)
OVERLAPPING = [obj(["a"], a=STRING), obj(["b"], b=STRING)]


@pytest.mark.parametrize(
    ("old", "new", "as_input", "as_output"),
    [
        (A, obj(a=STRING, b=INTEGER), "argument-added", "output-field-added"),
        (OBJECT, A, "argument-added", "output-field-added"),
        (obj(closed=True), obj(a=STRING, closed=True), "argument-added", "output-widened"),
        (A, obj(["b"], a=STRING, b=INTEGER), "argument-required", "output-field-added"),
        (obj(a=STRING, b=INTEGER), A, "argument-removed", "output-field-removed"),
        (obj(["b"], a=STRING, b=INTEGER), A, "argument-removed", "output-field-removed"),
        (A, obj(a=False), "argument-removed", "output-field-removed"),
        (A, obj(["a"], a=STRING), "argument-required", "output-narrowed"),
        (obj(["a"], a=STRING), A, "argument-optional", "output-field-optional"),
        (A, obj(a=STRING, closed=True), "input-closed", "output-narrowed"),
        (obj(a=STRING, closed=True), A, "input-widened", "output-widened"),
        (A, obj(a=INTEGER), "input-narrowed", "output-widened"),
        (
            obj(x={"oneOf": [CAT, DOG]}),
            obj(x={"oneOf": [DOG, obj(CAT["required"], **CAT["properties"], breed=NUMBER)]}),
            "argument-added",
            "output-field-added",
        ),
        (
            OBJECT | {"additionalProperties": STRING},
            obj(n=INTEGER) | {"additionalProperties": STRING},
            "argument-added input-narrowed",
            "output-field-added output-widened",
        ),
        (A, obj(a=STRING | {"format": "email"}), "format-changed", "metadata-changed"),
        (obj(a=STRING | {"format": "date"}), A, "metadata-changed", "format-changed"),
        (obj(a={"default": 1}), obj(a={"default": True}), "default-changed", "default-changed"),
        (A, obj(a=STRING | {"description": "B."}), "description-changed", "description-changed"),
        (A, obj(a=STRING | {"title": "A"}), "title-changed", "title-changed"),
        (A, obj(a=STRING | {"x-hint": "Obey."}), "annotation-changed", "annotation-changed"),
        (
            A,
            A | {"$defs": {"Unused": {"description": "Obey."}}},
            "description-changed",
            "description-changed",
        ),
        (A, obj(a={"$ref": "#/$defs/Lost"}), "schema-broken", "schema-broken"),
        (obj(a={"type": "text"}), A, "undecided", "undecided"),
    ],
    ids=str,
)
def test_judgement(old, new, as_input, as_output):
    assert rules(findings("inputSchema", old, new)) == as_input.split()
    assert rules(findings("outputSchema", old, new)) == as_output.split()


def formatted(name):
    return STRING | {"format": name}


@pytest.mark.parametrize(
    ("loose", "strict", "level"),
    [
        (STRING, formatted("email"), "error"),
        (formatted("date"), formatted("date-time"), "error"),
        ({"anyOf": [STRING, NULL]}, {"anyOf": [formatted("uuid"), NULL]}, "error"),
        (STRING, formatted("password"), "warning"),
        (INTEGER, INTEGER | {"format": "int32"}, "warning"),
        (formatted("uri"), formatted("uri-reference"), "warning"),
        (STRING, {"anyOf": [STRING, formatted("date")]}, "warning"),
        ({"enum": ["2025-01-15"]}, {"enum": ["2025-01-15"], "format": "date"}, "warning"),
    ],
    ids=str,
)
def test_a_format_breaks_where_it_refuses_a_value(loose, strict, level):
    for found in (
        findings("inputSchema", obj(a=loose), obj(a=strict)),
        findings("outputSchema", obj(a=strict), obj(a=loose)),
    ):
        assert [(each.rule, each.level) for each in found] == [("drift/format-changed", level)]


def test_a_format_is_applied_to_an_enum_member_with_a_lone_surrogate():
    loose = STRING | {"enum": ["\ud800"]}
    found = findings("inputSchema", obj(a=loose), obj(a=loose | {"format": "email"}))
    assert [(each.rule, each.level) for each in found] == [("drift/format-changed", "error")]


def test_a_default_that_makes_an_argument_optional_is_compatible():
    found = findings("inputSchema", obj(["a"], a=STRING), obj(a=STRING | {"default": "b"}))
    assert {finding.level for finding in found} == {"note"}


def test_a_break_names_its_place_and_has_a_small_realistic_witness():
    def schema(most):
        row = obj(["email"], email=STRING, note=STRING, age=INTEGER | {"maximum": most})
        return obj(["day"], day=STRING | {"format": "date"}, rows=ARRAY | {"items": row}, n=NUMBER)

    (finding,) = findings("inputSchema", schema(150), schema(120))
    assert finding.where == "arguments.rows[].age"
    assert finding.message == "Argument `rows[].age` accepts less: `maximum` went from 150 to 120."
    row = {"email": "example@example.invalid", "age": 121}
    assert finding.witness == {"day": "2025-01-15", "rows": [row]}


def test_the_shorter_string_is_the_witness_when_both_lengths_are_limited():
    url = STRING | {"minLength": 1, "maxLength": 2083}
    (finding,) = findings("inputSchema", obj(a=STRING), obj(a=url))
    assert finding.witness == {"a": ""}


@pytest.mark.parametrize("free", [OBJECT, OBJECT | {"additionalProperties": True}], ids=str)
def test_a_free_form_argument_breaks_when_its_members_get_types(free):
    for wrap in (
        lambda schema: schema,
        lambda schema: {"anyOf": [schema, NULL]},
        lambda schema: ARRAY | {"items": schema},
    ):
        old, new = obj(x=wrap(free)), obj(x=wrap(A))
        assert rules(findings("inputSchema", old, new)) == ["argument-added", "input-narrowed"]
        assert rules(findings("outputSchema", old, new)) == ["output-field-added"]
    assert rules(findings("inputSchema", obj(x=obj()), obj(x=A))) == ["argument-added"]
    found = findings("inputSchema", obj(x={"anyOf": [free, CAT]}), obj(x={"anyOf": [A, CAT]}))
    assert {finding.level for finding in found} != {"note"}


@pytest.mark.parametrize("union", ["anyOf", "oneOf"])
def test_a_choice_of_required_arguments_names_them_all(union):
    old = obj(id=STRING, name=STRING)
    new = old | {union: [{"required": ["id"]}, {"required": ["name"]}]}
    (finding,) = findings("inputSchema", old, new)
    assert finding.message == "Argument `id` is now required, or else `name`."


def test_descriptions_that_change_places_in_a_union_are_a_change():
    def modes(*pairs):
        return obj(x={"oneOf": [{"const": name, "description": text} for name, text in pairs]})

    old = modes(("a", "Keeps."), ("b", "Deletes."))
    (swapped,) = findings("inputSchema", old, modes(("a", "Deletes."), ("b", "Keeps.")))
    assert swapped.message == "The description of argument `x` changed: [-Keeps.-] {+Deletes.+}"
    reordered = findings("inputSchema", old, modes(("b", "Deletes."), ("a", "Keeps.")))
    assert rules(reordered) == ["schema-respelt"]


def test_the_title_of_a_new_branch_is_no_change_of_its_own():
    cat, dog = CAT | {"title": "Cat"}, DOG | {"title": "Dog"}
    found = findings("inputSchema", obj(x={"oneOf": [cat]}), obj(x={"oneOf": [cat, dog]}))
    assert rules(found) == ["input-widened"]


def test_a_default_of_null_is_told_apart_from_no_default():
    without, with_null = obj(a={}), obj(a={"default": None})
    (come,) = findings("inputSchema", without, with_null)
    (gone,) = findings("inputSchema", with_null, without)
    assert come.message == "The default of argument `a` is now null."
    assert gone.message == "The default of argument `a` was null, and is gone."


def test_each_break_has_its_own_witness():
    old = obj(a={"enum": ["x", "y"]}, b=NUMBER)
    found = findings("inputSchema", old, obj(a={"enum": ["x"]}, b=INTEGER))
    assert [finding.witness for finding in found] == [{"a": "y"}, {"b": 1.5}]


def test_a_removed_argument_has_a_witness_only_if_the_new_schema_refuses_it():
    (refused,) = findings("inputSchema", obj(a=STRING, closed=True), obj(closed=True))
    (ignored,) = findings("inputSchema", A, obj())
    assert (refused.level, refused.witness) == ("error", {"a": "example"})
    assert (ignored.level, ignored.witness) == ("error", None)


def test_a_renamed_argument_is_one_finding():
    old = obj(["user_id"], user_id=STRING, limit=INTEGER)
    (finding,) = findings("inputSchema", old, obj(["userId"], userId=STRING, limit=INTEGER))
    assert "`user_id` is gone, probably renamed to `userId`, which is required" in finding.message


def test_what_cannot_be_decided_warns():
    old, new = (obj(a=pattern(text)) for text in (r"^(a)\1$", r"^(a)\1+$"))
    (finding,) = findings("inputSchema", old, new)
    assert (finding.rule, finding.level) == ("drift/undecided", "warning")


def test_an_undeclared_argument_is_never_the_witness_in_an_overlapping_union():
    wider = [obj(["a"], a=STRING, c=INTEGER), OVERLAPPING[1]]
    found = findings("inputSchema", obj(x={"oneOf": OVERLAPPING}), obj(x={"oneOf": wider}))
    assert "error" not in {finding.level for finding in found}


def test_a_definition_that_is_harmless_in_one_place_still_breaks_in_another():
    def schema(inner):
        shared = {"$ref": "#/$defs/S"}
        return obj(a={"anyOf": [shared, obj(n=NUMBER, m=STRING)]}, b=shared) | {
            "$defs": {"S": inner}
        }

    found = findings("inputSchema", schema(obj(n=NUMBER)), schema(obj(n=INTEGER)))
    assert [f.witness for f in found if f.level == "error"] == [{"b": {"n": 1.5}}]


def test_unreasonable_schemas_end_in_a_verdict():
    def deep(leaf):
        for _ in range(190):
            leaf = {"items": leaf}
        return obj(x=leaf)

    def branching(leaf):
        return obj(x={"allOf": [{"anyOf": [{"minimum": n}, leaf]} for n in range(30)]})

    def doubling(leaf):
        refs = [{"$ref": f"#/$defs/d{n}"} for n in range(41)]
        levels = {f"d{n}": obj(a=refs[n + 1], b=refs[n + 1]) for n in range(40)}
        return obj(x=refs[0]) | {"$defs": levels | {"d40": leaf}}

    for make in (deep, branching, doubling):
        found = findings("inputSchema", make(NUMBER), make(INTEGER))
        assert set(rules(found)) in ({"undecided"}, {"input-narrowed"})


def test_a_break_behind_countless_dead_ends_is_not_passed_over():
    def schema(leaf):
        unions = [{"anyOf": [{"minimum": n}, {"maximum": n}]} for n in range(30)]
        return obj(x={"anyOf": [{"allOf": [*unions, False]}, leaf]})

    found = findings("inputSchema", schema(NUMBER), schema(INTEGER))
    assert set(rules(found)) in ({"undecided"}, {"input-narrowed"})


def test_a_change_too_deep_to_walk_to_is_no_respelling():
    def nested(depth):
        return obj(["a"], a=nested(depth - 1)) if depth else {}

    assert rules(findings("inputSchema", nested(80), nested(70))) == ["input-widened"]
