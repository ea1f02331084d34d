"""Whether time and memory grow linearly, up to 10,000 tools and a million messages.

python benchmarks/scale.py [WORKLOAD...]

Each workload runs in a process of its own at a tiny size, at a quarter and at the full size. With
the tiny run's cost taken off, linear growth is 4 times and quadratic is 16. The figures are that
process's alone, without its server. The default workloads are the quicker ones; `all` runs each.
It needs Linux or macOS.
"""

import contextlib
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import file_workloads as stored
from drift import narrow, tool
from file_workloads import listing, mcpjig

TOOLS, MESSAGES = 10_000, 1_000_000
PAGE = 500
MEBIBYTE = 2**20 if sys.platform == "darwin" else 2**10


def serve(tools, chatter):
    """Lists some tools, and sends some log messages before each call's result."""
    listed = [tool(number) for number in range(tools)]
    note = {"level": "info", "data": "One more row is done."}
    noted = json.dumps({"jsonrpc": "2.0", "method": "notifications/message", "params": note}) + "\n"
    greeting = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}, "logging": {}}}
    results = {"initialize": greeting | {"serverInfo": {"name": "big", "version": "1"}}, "ping": {}}
    for line in sys.stdin:
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            request = json.loads(line)
            method, params = request["method"], request.get("params", {})
            result = results.get(method)
            if method == "tools/list":
                end = int(params.get("cursor", 0)) + PAGE
                result = {"tools": listed[end - PAGE : end]}
                result |= {"nextCursor": str(end)} if end < tools else {}
            elif method == "tools/call" and params["name"] == listed[0]["name"]:
                sys.stdout.writelines(noted for _ in range(chatter))
                result = {"content": [], "structuredContent": {"total": 1}}
            unknown = {"code": -32602 if method == "tools/call" else -32601, "message": "No such."}
            reply = {"error": unknown} if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


def server(tools=1, chatter=0):
    return [sys.executable, str(Path(__file__).resolve()), "--serve", str(tools), str(chatter)]


def calls(size):
    import asyncio

    from mcpjig import Client, Stdio

    async def run():
        async with Client(Stdio(server())) as client:
            for _ in range(size // 2):
                await client.call_tool("update_order_0", {"order_id": "a"})

    asyncio.run(run())


def overlapping(size):
    import asyncio

    from mcpjig import Client, MockServer

    reply = {"text": "Done.", "progress": 2, "logs": ["At work."], "delay": 0.1}

    async def run():
        mock = MockServer({"tools": [{"name": "work", "replies": [reply]}]})
        async with Client(mock, timeout=600) as client:
            await client.list_tools()
            await asyncio.gather(*(client.call_tool("work") for _ in range(size)))

    asyncio.run(run())


def events(size):
    from mcpjig._core.protocol import strict_json
    from mcpjig._core.protocol.framing import SseParser

    parser, chunk = SseParser(), b'id: 7\r\ndata: {"jsonrpc": "2.0", "method": "ping"}\r\n\r\n' * 50
    for _ in range(size // 50):
        for event in parser.feed(chunk[:999]) + parser.feed(chunk[999:]):
            strict_json.decode(event.data)


CALL = ("call", "--timeout", "600", "--tool", "update_order_0", "--args", '{"order_id": "a"}')
WORKLOADS = {
    "list": (TOOLS, lambda size: mcpjig("list", "--", *server(size))),
    "snapshot": (TOOLS, lambda size: mcpjig("snapshot", "-o", "s.json", "--", *server(size))),
    "diff": (
        TOOLS,
        lambda size: mcpjig("diff", listing("a", size), listing("b", size, narrow), exits=(1,)),
    ),
    "notifications": (MESSAGES, lambda size: mcpjig(*CALL, "--", *server(chatter=size))),
    "events": (MESSAGES, events),
    "check": (TOOLS, lambda size: mcpjig("check", "--", *server(size), exits=(0, 1))),
    "mock": (TOOLS, lambda size: mcpjig("list", listing("a.json", size))),
    "calls": (MESSAGES, calls),
    "overlapping": (10_000, overlapping),
    "mock-file": (2_000, lambda size: mcpjig("list", stored.mock_file(size))),
    "record": (10_000, stored.record),
    "record-tokens": (4_000, lambda size: stored.record(size, issues_tokens=True)),
    "verify": (10_000, stored.verify),
    "trajectory": (2_000, stored.trajectory),
    "reports": (TOOLS, stored.reports),
    "test-file": (2_000, lambda size: mcpjig("test", stored.test_file(size), stored.mock_file(1))),
    "pytest": (1_000, stored.test_file_in_pytest),
    "shared-cassette": (1_000, stored.shared_cassette),
    "record-shared": (1_000, stored.record_shared_cassette),
    "eval": (2_000, stored.evals),
    "har": (4_000, stored.har),
}
QUICK = ("list", "snapshot", "diff", "notifications")


def run_here(name, size):
    WORKLOADS[name][1](size)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    cost = [usage.ru_utime + usage.ru_stime, usage.ru_maxrss / MEBIBYTE]
    Path("cost.json").write_text(json.dumps(cost), encoding="utf-8")


def measure(name, size):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, Path(__file__).resolve(), "--run", name, str(size)]
        # Not a pipe: Linux counts what we hold in the peak of each later child.
        with (log := Path(folder, "log")).open("wb") as output:
            if subprocess.call(command, cwd=folder, stdout=output, stderr=output):
                sys.exit(f"{name} failed at {size:,}:\n{log.read_bytes()[-2000:].decode()}")
        return json.loads(Path(folder, "cost.json").read_text(encoding="utf-8"))


def main(names):
    names = list(WORKLOADS) if names == ["all"] else names or QUICK
    if not set(names) <= set(WORKLOADS):
        sys.exit(f"The workloads are: {', '.join(WORKLOADS)}, or all.")
    print(f"{'workload':15}{'size':>10}{'CPU s':>8}{'growth':>8}{'MiB':>8}{'growth':>8}")
    for name in names:
        size = WORKLOADS[name][0]
        row = f"{name:15}{size:10,}"
        costs = [measure(name, part) for part in (max(size // 2000, 1), size // 4, size)]
        for tiny, quarter, full in zip(*costs, strict=True):
            growth = f"{(full - tiny) / max(quarter - tiny, 0.01):.1f}"
            growth = "none" if full < 1.05 * tiny else growth
            row += f"{full:8.1f}{growth:>8}"
        print(row, flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--serve", tools, chatter]:
            serve(int(tools), int(chatter))
        case ["--run", name, size]:
            run_here(name, int(size))
        case names:
            main(names)
