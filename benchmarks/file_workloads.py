"""Workloads of scale.py that make and read what users store. Each takes a size."""

import asyncio
import itertools
import json
import socket
import sys
from pathlib import Path

from drift import narrow, tool

FORMATS = ("json", "junit", "sarif", "html", "markdown", "github")
FETCHING_SERVER = """
import http.client, json, sys
greeting = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
results = {
    "initialize": greeting | {"serverInfo": {"name": "fetcher", "version": "1"}},
    "tools/list": {"tools": [{"name": "fetch", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": []},
}
for request in map(json.loads, sys.stdin):
    connection = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    for page in range(int(sys.argv[2]) if request["method"] == "tools/call" else 0):
        connection.request("GET", f"/items?page={page}&api_key=dummy")
        assert connection.getresponse().read() == str(page).encode()
    unknown = {"error": {"code": -32601, "message": "No such method."}}
    reply = {"result": results[request["method"]]} if request["method"] in results else unknown
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}))
"""


def mcpjig(*words, exits=(0,)):
    from mcpjig._frontends.cli.main import main

    try:
        main(list(words))
    except SystemExit as end:
        if end.code not in exits:
            raise


def written(name, lines):
    Path(name).write_text("\n".join(lines), encoding="utf-8")
    return name


def listing(name, size, edit=None, *, every=10):
    tools = [tool(number) for number in range(size)]
    for each in tools[::every] if edit else ():
        edit(each)
    return written(name, [json.dumps({"tools": tools})])


def shop(*, issues_tokens=False):
    from mcpjig import MockServer

    server, numbers = MockServer(), itertools.count()

    def order(n):
        token = {"token": f"Dummy{next(numbers):08}x9Qz7"} if issues_tokens else {}
        return {"id": f"order-{n}", "lines": [{"sku": "a", "count": n}], **token}

    server.tool("order").reply(order)
    return server


def call_all(target, numbers):
    from mcpjig import Client

    async def run():
        async with Client(target) as client:
            for number in numbers:
                await client.call_tool("order", {"n": number})

    asyncio.run(run())


def record(size, **options):
    from mcpjig import Cassette

    with Cassette("shop.json", shop(**options), record="all") as cassette:
        call_all(cassette, range(size))


def verify(size):
    from mcpjig import Cassette

    record(size)
    assert Cassette("shop.json").verify(shop(), allow_all=True).outcome == "passed"


def trajectory(size):
    from mcpjig import Cassette

    record(size)
    with Cassette("shop.json") as cassette:
        call_all(cassette, reversed(range(size)))
        cassette.assert_trajectory(compare="any-order")


def reports(size):
    sides = listing("a.json", size), listing("b.json", size, narrow, every=1)
    mcpjig("diff", *sides, "--report", "json=saved.json", exits=(1,))
    outputs = (f"--report={name}=report.{name}" for name in FORMATS)
    mcpjig("report", "saved.json", "--verbose", *outputs, exits=(1,))


def mock_file(size):
    entry = """\
  - name: order_{0}
    description: Gives an order of shop {0}.
    inputSchema: {{type: object, properties: {{n: {{type: integer}}}}}}
    replies:
      - {{when: {{n: 0}}, tool_error: There is no such order.}}
    data: {{id: "{{{{ args.n }}}}", shop: {0}}}"""
    return written("mock.yaml", ["tools:", *map(entry.format, range(size))])


def test_file(size):
    entry = """\
  - name: finds order {0}
    steps:
      - {{call: order_0, args: {{n: {0}}}, expect: {{data: {{id: {0}}}}}}}"""
    return written("shop.jig.yaml", ["tests:", *map(entry.format, range(1, size + 1))])


def evals(size):
    model = """\
from mcpjig.evals import ToolCall
def pick(prompt):
    return ToolCall(f"order_{int(prompt.user) % 50}", {"n": int(prompt.user)})"""
    cases = (
        f"  - {{user: '{n}', tool: order_{n % 50}, arguments_match: {{n: {n}}}}}"
        for n in range(size)
    )
    suite, function = written("suite.yaml", ["cases:", *cases]), written("model.py", [model])
    mcpjig("eval", suite, "--model", f"python:{function}:pick", mock_file(50))


def har(size):
    # The port stays bound, so that a request which is not replayed reaches nobody.
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        url = f"http://127.0.0.1:{port}/items?page={{}}&api_key=Dummy5d03e9a7f2b1"
        entries = [
            {
                "request": {"method": "GET", "url": url.format(page), "headers": []},
                "response": {"status": 200, "headers": [], "content": {"text": str(page)}},
            }
            for page in range(size)
        ]
        file = written("api.har", [json.dumps({"log": {"entries": entries}})])
        server = (
            sys.executable,
            "-u",
            written("server.py", [FETCHING_SERVER]),
            str(port),
            str(size),
        )
        mcpjig("call", "--tool", "fetch", "--timeout", "600", "--upstream", file, "--", *server)


def run_pytest(*words):
    import pytest

    assert pytest.main(["-q", "-p", "no:cacheprovider", *words]) == 0


def test_file_in_pytest(size):
    written("mcpjig.toml", ["[servers.shop]", f'file = "{mock_file(1)}"'])
    run_pytest(test_file(size))


def sharing_tests(size):
    head = """\
import pytest
from file_workloads import call_all, shop
@pytest.fixture
def jig_target():
    return shop()"""
    test = """\
@pytest.mark.jig_cassette("shop.json", all_played=True)
def test_{}(jig_cassette):
    call_all(jig_cassette, range(5))"""
    return written("test_shop.py", [head, *map(test.format, range(size))])


def record_shared_cassette(size):
    """Records a session for each test in one file."""
    run_pytest("--jig-record=once", sharing_tests(size))
    assert len(json.loads(Path("shop.json").read_text(encoding="utf-8"))["sessions"]) == size


def shared_cassette(size):
    """Replays tests that have a session each in one file."""
    record(5)
    cassette = json.loads(Path("shop.json").read_text(encoding="utf-8"))
    names = [f"test_shop.py::test_{number}" for number in range(size)]
    exchanges = [{"session": name} | each for name in names for each in cassette["exchanges"]]
    cassette |= {"format": 2, "sessions": {name: {} for name in names}, "exchanges": exchanges}
    written("shop.json", [json.dumps(cassette, indent=2)])
    run_pytest(sharing_tests(size))
