"""Elicitation, sampling and roots, with one callback for both eras."""

import pytest

from mcpjig import Client
from peers.catalogue import BOTH_ERAS, links, over

pytestmark = pytest.mark.asyncio(loop_scope="package")

ASKING = [link for link in links(revisions=BOTH_ERAS) if link.can_ask]
ELICITING = [link for link in ASKING if link.revision >= "2025-06-18"]


@over(ELICITING)
@pytest.mark.thorough(sample=5)
async def test_elicitation(client, user):
    user.answer = {"name": "Åsa"}
    result = await client.call_tool("ask_name")
    assert result.text == "Hello, Åsa"
    (asked,) = result.elicitations
    assert (asked.message, asked.requested_schema["required"]) == ("Who are you?", ["name"])

    for user.answer in ("decline", "cancel"):
        assert (await client.call_tool("ask_name")).text == user.answer


@over(ASKING)
@pytest.mark.thorough(sample=5)
async def test_sampling_and_roots(client):
    assert (await client.call_tool("ask_model")).text == "Name a colour. Teal."
    assert (await client.call_tool("ask_roots")).text == "file:///projects/one file:///projects/two"


@over(links(transports=["http", "memory"]))
async def test_canned_answers(new_target, link, tmp_path):
    answers = {"elicitation": {"name": "Bo"}, "sampling": "Ochre", "roots": [tmp_path]}
    async with Client(new_target(), revision=link.revision, **answers) as client:
        assert (await client.call_tool("ask_name")).text == "Hello, Bo"
        assert (await client.call_tool("ask_model")).text == "Ochre"
        assert (await client.call_tool("ask_roots")).text == tmp_path.as_uri()


@over(links(transports=["http", "memory"]))
async def test_what_a_callback_raises_reaches_the_caller(new_target, link):
    def elicitation(request):
        raise LookupError(request.message)

    async with Client(new_target(), revision=link.revision, elicitation=elicitation) as client:
        with pytest.raises(LookupError, match="Who are you"):
            await client.call_tool("ask_name")
        assert (await client.call_tool("add", {"a": 1, "b": 1})).text == "2"
