"""Below the wire: each tool's logic, with no connection."""


def test_a_note_is_found_in_any_case(jig_handlers):
    jig_handlers.call_tool("add_note", {"title": "Shopping", "body": "Oat milk"})

    found = jig_handlers.call_tool("search_notes", {"query": "MILK"}).data

    assert found == {"notes": [{"id": 2, "title": "Shopping", "body": "Oat milk"}], "total": 1}


def test_the_total_counts_past_the_limit(jig_handlers):
    jig_handlers.call_tool("add_note", {"title": "Second"})

    found = jig_handlers.call_tool("search_notes", {"query": "", "limit": 1}).data

    assert (len(found["notes"]), found["total"]) == (1, 2)


def test_a_title_cannot_be_used_twice(jig_handlers):
    jig_handlers.call_tool("add_note", {"title": "Welcome"}).assert_useful_error("title")
