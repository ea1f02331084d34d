"""The CPU time that a tool call and an import cost, beside fastmcp's client.

python benchmarks/client.py

Both clients run in this process with their defaults, which for ours means the transcript and
validation, and take turns against the same server. Each figure is the median of the rounds.
Exits 1 if a target is missed.
"""

import asyncio
import contextlib
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fastmcp
from fastmcp.client.transports import StdioTransport

import mcpjig

SERVER = str(Path(__file__).with_name("cheap_server.py"))
ROUNDS = 9
CALLS = 640


async def cpu_per_call(client, in_flight):
    async def caller():
        for number in range(CALLS // in_flight):
            result = await client.call_tool("add", {"a": number, "b": 1})
            assert result.structured_content == {"sum": number + 1}

    began = time.process_time()
    await asyncio.gather(*(caller() for _ in range(in_flight)))
    return (time.process_time() - began) / CALLS


async def compare_calls(ours, theirs, in_flight):
    async with mcpjig.Client(ours) as our_client, fastmcp.Client(theirs) as their_client:
        rounds = [
            [await cpu_per_call(client, in_flight) for client in (our_client, their_client)]
            for _ in range(1 + ROUNDS)
        ]
    return rounds[1:]  # The first pays for listing the tools and compiling their schemas.


def compare_on_stdio(in_flight):
    ours = mcpjig.Stdio([sys.executable, SERVER, "stdio"])
    theirs = StdioTransport(sys.executable, [SERVER, "stdio"], keep_alive=False)
    return asyncio.run(compare_calls(ours, theirs, in_flight))


def compare_on_http():
    with contextlib.ExitStack() as stack:
        words = [sys.executable, SERVER, "http"]
        server = stack.enter_context(subprocess.Popen(words, stdout=subprocess.PIPE, text=True))
        stack.callback(server.terminate)
        url = server.stdout.readline().strip()
        return asyncio.run(compare_calls(url, url, 1))


def cpu_of_import(package, environment):
    program = (
        "from time import process_time as now; began = now()\n"
        f"from {package} import Client; print(now() - began)"
    )
    return float(subprocess.check_output([sys.executable, "-c", program], env=environment))


def compare_imports():
    """With bytecode for both, as after an ordinary install. The first round compiles it."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        rounds = [
            [cpu_of_import(package, environment) for package in ("mcpjig", "fastmcp")]
            for _ in range(1 + ROUNDS)
        ]
    return rounds[1:]


def main():
    print(
        f"Python {platform.python_version()}, fastmcp {fastmcp.__version__}, "
        f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores"
    )
    print(f"{'CPU time':<20}{'mcpjig':>12}{'fastmcp':>12}{'ratio':>8}{'range':>14}{'target':>8}")
    missed = False
    for name, compare, unit, target in [
        ("stdio", lambda: compare_on_stdio(1), "us", 3),
        ("stdio, 16 in flight", lambda: compare_on_stdio(16), "us", 6),
        ("HTTP", compare_on_http, "us", 5),
        ("import Client", compare_imports, "ms", 10),
    ]:
        rounds = compare()
        scale = {"us": 1e6, "ms": 1e3}[unit]
        ours, theirs = (statistics.median(column) * scale for column in zip(*rounds, strict=True))
        ratios = [their_time / our_time for our_time, their_time in rounds]
        ratio, spread = statistics.median(ratios), f"{min(ratios):.1f} to {max(ratios):.1f}"
        missed |= ratio < target
        print(
            f"{name:<20}{ours:>9.0f} {unit}{theirs:>9.0f} {unit}{ratio:>7.1f}x{spread:>14}"
            f"{target:>7}x{'  missed' if ratio < target else ''}"
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
