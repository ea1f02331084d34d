"""The rules' work grows in step with a transcript. Work is counted in lines run, not in time."""

import pytest
from work_count import lines_run

from core.rules.transcripts import judged, record
from mcpjig._core.protocol import meta
from mcpjig._core.transcript.recorder import Recorder

STATELESS = {meta.PROTOCOL_VERSION: "2026-07-28", meta.CLIENT_CAPABILITIES: {}}
SCHEMA = {"type": "object", "properties": {}}


def exchange(recorder, method, params, result, *between):
    record(recorder, "client", id=(number := recorder.count), method=method, params=params)
    for name, its_params in between:
        record(recorder, "server", method=f"notifications/{name}", params=its_params)
    record(recorder, "server", id=number, result=result)


def shake_hands(recorder):
    capabilities = {"logging": {}, "tools": {"listChanged": True}}
    greeting = {"protocolVersion": "2025-11-25", "capabilities": capabilities}
    exchange(recorder, "initialize", {}, greeting)
    record(recorder, "client", method="notifications/initialized")


def busy_session(recorder, size):
    shake_hands(recorder)
    tool = {"name": "t", "inputSchema": SCHEMA, "outputSchema": SCHEMA}
    for number in range(size):
        exchange(recorder, "tools/list", {}, {"tools": [tool]})
        exchange(recorder, "logging/setLevel", {"level": "info"}, {})
        record(recorder, "server", id=number, method="elicitation/create", params={})
        exchange(
            recorder,
            "tools/call",
            {"name": "t", "_meta": {"progressToken": number}},
            {"content": [], "structuredContent": {}},
            ("message", {"level": "debug", "data": ""}),
            ("progress", {"progressToken": number, "progress": 1}),
            ("cancelled", {"requestId": number}),
            ("elicitation/complete", {"elicitationId": "e"}),
            ("resources/updated", {"uri": "a:b"}),
        )
        record(recorder, "client", method="notifications/roots/list_changed")
        record(recorder, "server", id=None, result={})


def busy_stateless_connection(recorder, size):
    for number in range(size):
        params = {"_meta": STATELESS, "notifications": {"toolsListChanged": True}}
        record(recorder, "client", id=f"l{number}", method="subscriptions/listen", params=params)
        tag = {"_meta": {meta.SUBSCRIPTION_ID: f"l{number}"}}
        exchange(
            recorder,
            "tools/call",
            {"name": "t", "_meta": STATELESS | {meta.LOG_LEVEL: "info"}},
            {"content": []},
            ("message", {"level": "info", "data": ""}),
            ("subscriptions/acknowledged", tag | {"notifications": {}}),
            ("tools/list_changed", tag),
        )


def many_flawed_tools(recorder, size):
    shake_hands(recorder)
    tools = [{"name": f"t{n}", "title": None, "inputSchema": SCHEMA} for n in range(size)]
    exchange(recorder, "tools/list", {}, {"tools": tools})


def one_tool_with_many_references(recorder, size):
    shake_hands(recorder)
    chain = {f"d{n}": {"items": {"$ref": f"#/$defs/d{n + 1}"}} for n in range(size)}
    properties = {f"p{n}": {"$ref": f"#/$defs/d{n}"} for n in range(size)}
    schema = SCHEMA | {"properties": properties, "$defs": chain}
    tool = {"name": "t", "description": "A tool with many arguments.", "inputSchema": schema}
    exchange(recorder, "tools/list", {}, {"tools": [tool]})


def work(fill, size):
    fill(recorder := Recorder(), size)
    return lines_run(lambda: judged(recorder))


@pytest.mark.parametrize(
    "fill",
    [busy_session, busy_stateless_connection, many_flawed_tools, one_tool_with_many_references],
)
def test_work_is_linear(fill):
    work(fill, 1)  # Fills the caches.
    small, middle, large = (work(fill, size) for size in (10, 60, 110))
    assert large - middle < 1.03 * (middle - small)  # Binary searches add 2%.
