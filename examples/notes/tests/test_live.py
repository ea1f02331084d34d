"""The tier for what is slow or costs money, which runs only with `pytest --jig-live`."""

import asyncio

import fastmcp
import pytest


@pytest.mark.jig_live
@pytest.mark.jig_server(transports=["http"], revisions=[])
def test_a_real_client_can_use_the_server(jig_target):
    async def read_first_note():
        async with fastmcp.Client(jig_target.url) as client:
            return await client.call_tool("read_note", {"note_id": 1})

    assert asyncio.run(read_first_note()).data.title == "Welcome"
