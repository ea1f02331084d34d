"""Calls a second on stdio: a mock, the proxy, and the TypeScript SDK 1's `McpServer`.

python benchmarks/mock_typescript.py

Needs scripts/peers. The client and the servers are those of mock.py. The servers take turns, after
a round that lets Node compile its code, and each figure is the median of the rounds. CPU time is
that of the process that the client talks to.

The floor has the tool written into it. It reads and writes strict JSON and applies both schemas,
and has no session, request validation, faults, conditions or templates.
"""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
from mock import HANDSHAKE, MOCK, NODE_MODULES, TYPESCRIPT, on_stdio  # noqa: UP026

ROUNDS, CALLS = 5, 8000
FLOOR = """
import json, os
from mcpjig._core.protocol import jsonrpc, strict_json
from mcpjig._core.schema.validation import Schema

inputs, outputs = (
    Schema({"type": "object", "properties": {name: {"type": "string"}}, "required": [name]})
    for name in ("name", "result")
)

def answer(request):
    result = {}
    if request["method"] == "tools/call":
        assert inputs.accepts(arguments := request["params"]["arguments"])
        assert outputs.accepts(data := {"result": f"Hello, {arguments['name']}!"})
        text = {"type": "text", "text": json.dumps(data)}
        result = {"content": [text], "structuredContent": data}
    return strict_json.encode(jsonrpc.result(request["id"], result)) + b"\\n"

while chunk := os.read(0, 65536):
    requests = [strict_json.decode(line).value for line in chunk.splitlines()]
    os.write(1, b"".join([answer(request) for request in requests if "id" in request]))
"""


def measure(caller, in_flight):
    """Calls a second, and microseconds of CPU a call."""
    process = psutil.Process(caller.process.pid)
    began, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
    for sent in range(CALLS + in_flight):
        if sent >= in_flight:
            assert b'{"result":"Hello, Ada!"}' in caller.process.stdout.readline()
        if sent < CALLS:
            caller.count += 1
            caller.tell(caller.request % caller.count)
    return CALLS / (time.perf_counter() - began), (sum(process.cpu_times()[:2]) - cpu) / CALLS * 1e6


def main(folder):
    (folder / "mock.yaml").write_text(MOCK, encoding="utf-8")
    (folder / "server.cjs").write_text(TYPESCRIPT, encoding="utf-8")
    os.environ["NODE_PATH"] = str(NODE_MODULES)
    mock = [sys.executable, "-m", "mcpjig", "serve", str(folder / "mock.yaml")]
    commands = {
        "TypeScript": ["node", str(folder / "server.cjs")],
        "mock": mock,
        "floor": [sys.executable, "-c", FLOOR],
        "proxy of the mock": [sys.executable, "-m", "mcpjig", "proxy", "--", *mock],
    }
    with contextlib.ExitStack() as stack:
        callers = [stack.enter_context(on_stdio(words, HANDSHAKE)) for words in commands.values()]
        for in_flight in (1, 16):
            rounds = [[measure(each, in_flight) for each in callers] for _ in range(1 + ROUNDS)][1:]
            for place, name in enumerate(commands):
                rate, cpu = map(
                    statistics.median, zip(*(one[place] for one in rounds), strict=True)
                )
                ratio = statistics.median(one[place][0] / one[0][0] for one in rounds)
                print(
                    f"{in_flight:2} in flight, {name:18}{rate:8,.0f} a second{ratio:6.2f}x"
                    f"{cpu:6.0f} µs of CPU",
                    flush=True,
                )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
