"""How recording and replay grow with a cassette. Run: python benchmarks/replay.py [EXCHANGES...]

A client in this process records that many calls from a mock, and 2,000 of them, spread evenly, are
then replayed. Times are CPU, and include the client's own. In the cassettes with a secret, every
call has a masked argument; in those with repeats, every call is the same and has another answer.
"""

import asyncio
import gc
import itertools
import sys
import tempfile
import time
from pathlib import Path

from mcpjig import Cassette, Client, MockServer

REPLAYED = 2_000
KINDS = {
    "distinct": lambda number: {"n": number},
    "with a secret": lambda number: {"n": number, "api_key": "not-a-real-key"},
    "repeats": lambda number: {},
}


async def microseconds_a_call(cassette, calls):
    with cassette:
        async with Client(cassette) as client:
            await client.list_tools()
            gc.collect()  # So that the collection that loading has made due is not counted here.
            began = time.process_time()
            for arguments in calls:
                await client.call_tool("next", arguments)
            return (time.process_time() - began) / len(calls) * 1e6


async def measure(path, size, arguments_of):
    server, numbers = MockServer(), itertools.count()
    server.tool("next").reply(lambda: str(next(numbers)))
    calls = [arguments_of(number) for number in range(size)]
    recording = await microseconds_a_call(Cassette(path, server, record="all"), calls)
    began = time.process_time()
    cassette = Cassette(path)
    loading = time.process_time() - began
    replay = await microseconds_a_call(cassette, calls[:: max(size // REPLAYED, 1)])
    return f"record {recording:4.0f} µs  load {loading:5.2f} s  replay {replay:4.0f} µs"


async def main(sizes):
    for (kind, arguments_of), size in itertools.product(KINDS.items(), sizes):
        with tempfile.TemporaryDirectory() as folder:
            figures = await measure(Path(folder, "cassette.json"), size, arguments_of)
        print(f"{kind:14} {size:8,}  {figures}", flush=True)


if __name__ == "__main__":
    asyncio.run(main([int(size) for size in sys.argv[1:]] or [1_000, 10_000, 100_000]))
