"""What the server promises. `pytest --jig-check` adds one test for each rule of `mcpjig check`."""

import pytest

pytestmark = pytest.mark.jig_server(transports=["stdio"], revisions=[])


def test_definitions_are_as_reviewed(jig_snapshot):
    jig_snapshot()


def test_the_schema_refuses_what_a_model_might_get_wrong(jig_client):
    violations = jig_client.validate_arguments("add_note", {"body": 5, "tags": ["food"]})

    assert {(violation.kind, violation.field) for violation in violations} == {
        ("missing", "title"),
        ("type", "body"),
        ("extra", "tags"),
    }
