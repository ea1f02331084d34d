"""Over the wire: each test runs on every transport and revision that mcpjig.toml lists."""

import pytest


def test_an_added_note_can_be_read(jig_client):
    added = jig_client.call_tool("add_note", {"title": "Shopping", "body": "Oat milk"}).data

    assert jig_client.call_tool("read_note", {"note_id": added["id"]}).data == added
    assert jig_client.read_resource("notes://index")[0].text == "1. Welcome\n2. Shopping"
    assert jig_client.read_resource("notes://note/2")[0].text == "# Shopping\n\nOat milk"


def test_errors_name_the_argument_to_correct(jig_client):
    jig_client.call_tool("read_note", {"note_id": 7}).assert_useful_error("note_id")
    jig_client.call_tool("delete_note", {"note_id": 7}).assert_useful_error("note_id")
    jig_client.call_tool("search_notes", {"query": "", "limit": 0}).assert_useful_error("limit")


def test_a_search_reports_progress(jig_client):
    result = jig_client.call_tool("search_notes", {"query": "notebook"})

    assert result.progress == [{"progress": 1, "total": 1, "message": "Searched every note"}]


@pytest.mark.jig_client(elicitation={"confirm": True})
def test_deleting_asks_the_user_first(jig_client):
    result = jig_client.call_tool("delete_note", {"note_id": 1})

    assert [question.message for question in result.elicitations] == ["Delete the note 'Welcome'?"]
    assert [log.data["msg"] for log in result.logs] == ["Deleted note 1"]
    assert jig_client.call_tool("read_note", {"note_id": 1}).is_error


@pytest.mark.jig_client(elicitation="decline")
def test_a_note_stays_if_the_user_declines(jig_client):
    assert jig_client.call_tool("delete_note", {"note_id": 1}).data.startswith("Kept")
    assert jig_client.call_tool("read_note", {"note_id": 1}).data["title"] == "Welcome"


def test_the_prompt_names_its_topic(jig_client):
    prompt = jig_client.get_prompt("summarise", {"topic": "food"})

    assert "'food'" in prompt.messages[0].content.text
