"""The CPU time of a tool call, beside the TypeScript SDK 1's client and a bare one in Python.

python benchmarks/client_typescript.py [--calls 16000] [--rounds 5]

Needs scripts/peers. Each client starts in a new process, lists the tools of the same server, and
then makes the calls with its defaults, which include checking each result's output schema.
The clients take turns, and each figure is the median of the rounds.

"Bare" is a few lines on asyncio, jiter and aiohttp that check nothing. "Checks" adds mcpjig's own
functions for what every call needs: strict JSON, the transcript, a deadline, the result's shape and
schema, and a ToolResult. It handles no failure, notification or question.
"""

import argparse
import asyncio
import contextlib
import itertools
import os
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import jiter
from cheap_server import TOOL

import mcpjig
from mcpjig._core.protocol import jsonrpc, revisions, strict_json
from mcpjig._core.protocol.lifecycles import Stateless
from mcpjig._core.protocol.shapes.messages import result_violations
from mcpjig._core.schema.validation import Schema
from mcpjig._core.transcript.events import Message
from mcpjig._core.transcript.recorder import Recorder
from mcpjig._wire.client.calls import CallNotifications
from mcpjig._wire.transport.process.server_clock import ServerClock

HERE = Path(__file__).resolve().parent
NODE_MODULES = HERE.parent / ".peers/typescript1/node_modules"
SERVER = [sys.executable, str(HERE / "cheap_server.py")]
CALL = {"name": "add", "arguments": {"a": 2, "b": 3}}

TYPESCRIPT = """
const sdk = (name) => require(`@modelcontextprotocol/sdk/client/${name}.js`);
const [url, calls, inFlight, command, script] = process.argv.slice(1);

(async () => {
  const client = new (sdk("index").Client)({ name: "benchmark", version: "1" });
  await client.connect(url
    ? new (sdk("streamableHttp").StreamableHTTPClientTransport)(new URL(url))
    : new (sdk("stdio").StdioClientTransport)({ command, args: [script, "stdio"] }));
  await client.listTools();
  const before = process.cpuUsage();
  await Promise.all(Array.from({ length: inFlight }, async () => {
    for (let made = 0; made < calls / inFlight; made++) {
      const result = await client.callTool({ name: "add", arguments: { a: 2, b: 3 } });
      if (result.structuredContent.sum !== 5) throw new Error("The call failed.");
    }
  }));
  const { user, system } = process.cpuUsage(before);
  console.log((user + system) / 1e6);
  await client.close();
})();
"""


async def cpu_seconds(call, calls, in_flight):
    async def caller():
        for _ in range(calls // in_flight):
            assert await call() == {"sum": 5}

    await call()
    began = time.process_time()
    await asyncio.gather(*(caller() for _ in range(in_flight)))
    return time.process_time() - began


async def with_mcpjig(url, calls, in_flight):
    async def call():
        return (await client.call_tool("add", CALL["arguments"])).structured_content

    async with mcpjig.Client(url or mcpjig.Stdio([*SERVER, "stdio"])) as client:
        return await cpu_seconds(call, calls, in_flight)


class Bare:
    read = staticmethod(jiter.from_json)

    def write(self, number):
        return jiter.to_json(jsonrpc.request(number, "tools/call", CALL))

    def finish(self, response):
        return response["result"]["structuredContent"]


class Checks:
    def __init__(self):
        self.lifecycle = Stateless(revisions.ALL[-1], {}, "debug")
        self.recorder, self.clock, self.deadlines = Recorder(), ServerClock(), {}
        self.schema, self.notifications = Schema(TOOL["outputSchema"]), CallNotifications()

    def write(self, number):
        params = self.lifecycle.with_meta(CALL | {"_meta": {"progressToken": number}})
        raw = strict_json.encode(jsonrpc.request(number, "tools/call", params))
        self.recorder.add(Message("client", raw), len(raw))
        self.deadlines[number] = self.clock.call_later(30, sys.exit, "No answer.")
        return raw

    def read(self, raw):
        self.recorder.add(Message("server", raw), len(raw))
        return strict_json.decode(raw).value

    def finish(self, response):
        self.deadlines.pop(response["id"]).cancel()
        result = response["result"]
        assert not jsonrpc.response_flaw(response)
        assert not result_violations(self.lifecycle.revision, "tools/call", result)
        assert self.schema.accepts(result["structuredContent"])
        whole = self.notifications.tool_result(result, TOOL, self.recorder.redactor)
        return whole.structured_content


async def with_few_lines(kind, url, calls, in_flight):
    loop, waiting, ids, client = asyncio.get_running_loop(), {}, itertools.count(), kind()

    def read():
        for line in os.read(server.stdout.fileno(), 65536).splitlines():
            response = client.read(line)
            waiting.pop(response["id"]).set_result(response)

    async def call_on_stdio():
        waiting[number := next(ids)] = response = loop.create_future()
        os.write(server.stdin.fileno(), client.write(number) + b"\n")
        return client.finish(await response)

    async def call_on_http():
        async with session.post(url, data=client.write(next(ids))) as response:
            return client.finish(client.read(await response.read()))

    if url:
        import aiohttp

        async with aiohttp.ClientSession() as session:
            return await cpu_seconds(call_on_http, calls, in_flight)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*SERVER, "stdio"], **pipes) as server:
        loop.add_reader(server.stdout, read)
        return await cpu_seconds(call_on_stdio, calls, in_flight)


def microseconds(client, url, calls, in_flight):
    job = [url, str(calls), str(in_flight)]
    command = [sys.executable, __file__, "--only", client, *job]
    if client == "TypeScript":
        command = ["node", "--no-warnings", "-e", TYPESCRIPT, *job, *SERVER]
    environment = os.environ | {"NODE_PATH": str(NODE_MODULES)}
    return float(subprocess.check_output(command, env=environment)) / calls * 1e6


@contextlib.contextmanager
def http_server():
    with subprocess.Popen([*SERVER, "http"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--calls", type=int, default=16_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--transport", choices=["stdio", "http"])
    parser.add_argument("--only", nargs=4, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.only:
        client, url, calls, in_flight = args.only
        kind = {"checks": Checks, "bare": Bare}.get(client)
        measure = partial(with_few_lines, kind) if kind else with_mcpjig
        print(asyncio.run(measure(url, int(calls), int(in_flight))))
        return
    clients = ("mcpjig", "TypeScript", "checks", "bare")
    print(
        f"{'µs of CPU a call':22}{''.join(f'{name:>12}' for name in clients)}  TypeScript / mcpjig"
    )
    with http_server() as url:
        for transport, in_flight in itertools.product(["stdio", "http"], [1, 16]):
            if args.transport not in (None, transport):
                continue
            job = (url if transport == "http" else "", args.calls, in_flight)
            rounds = [[microseconds(name, *job) for name in clients] for _ in range(args.rounds)]
            medians = "".join(f"{statistics.median(x):12.0f}" for x in zip(*rounds, strict=True))
            ratios = [theirs / ours for ours, theirs, *_ in rounds]
            print(
                f"{f'{transport}, {in_flight} in flight':22}{medians}  "
                f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
                flush=True,
            )


if __name__ == "__main__":
    main()
