"""What one result of 11 MB costs each verb. Run: python benchmarks/large_result.py [ROWS]

The result has 45,000 rows, as text and as structured content. The floor is a Python process that
loads that JSON and dumps it again. Each figure is the least CPU time of three runs of the whole
command, with that of its server, which only copies a file. Windows does not tell that time.

Two more results are of about that size. In `secret`, one row has a key, and another has changed by
the time of `verify`. In `token`, each row has a currency's symbol under that name.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

from measuring import MCPJIG, cpu_seconds

ROWS = 45_000
FLOOR = "import json; json.dumps(json.load(open('reply.json', encoding='utf-8')))"
WORDS = [
    "amber",
    "basalt",
    "cedar",
    "delta",
    "ember",
    "fjord",
    "garnet",
    "harbour",
    "island",
    "juniper",
]
GREETING = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
ROUNDS = 3
KINDS = ("plain", "secret", "token")
SERVER = """
import json, sys
results = json.load(open("results.json"))
for request in map(json.loads, sys.stdin):
    method = request["method"]
    member = '"error": {"code": -32601, "message": "No such method."}'
    if method == "tools/call":
        member = '"result": ' + open(sys.argv[1]).read()
    elif method in results:
        member = '"result": ' + json.dumps(results[method])
    if "id" in request:
        print('{"jsonrpc": "2.0", "id": %s, %s}' % (json.dumps(request["id"]), member))
"""


def result(size, kind, *, is_today=False):
    rng = random.Random(1)
    rows = [
        {
            "id": number,
            "name": f"{rng.choice(WORDS)} {number}",
            "price": rng.randrange(100_000) / 100,
            "tags": rng.sample(WORDS, 2),
            "at": f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T{rng.randint(10, 23)}:00Z",
        }
        for number in range(size)
    ]
    if kind == "secret":
        rows[size // 3]["api_key"] = f"Dummy5d03e9a7f2b{is_today:d}"
        rows[size // 2]["price"] += is_today
    elif kind == "token":
        for row in rows:
            row["token"] = row.pop("tags")[0][:3].upper()
    data = {"rows": rows}
    return {"content": [{"type": "text", "text": json.dumps(data)}], "structuredContent": data}


def prepare(folder, size, kind):
    """Writes the server's files, and the messages of a client that calls it once."""
    results = {
        "initialize": GREETING | {"serverInfo": {"name": "rows", "version": "1"}},
        "tools/list": {"tools": [{"name": "rows", "inputSchema": {"type": "object"}}]},
    }
    opening = GREETING | {"capabilities": {}, "clientInfo": {"name": "client", "version": "1"}}
    messages = [
        {"id": 0, "method": "initialize", "params": opening},
        {"method": "notifications/initialized"},
        {"id": 1, "method": "tools/call", "params": {"name": "rows", "arguments": {}}},
    ]
    texts = {
        "server.py": SERVER,
        "results.json": json.dumps(results),
        "reply.json": json.dumps(result(size, kind)),
        "today.json": json.dumps(result(size, kind, is_today=True)),
        "client.jsonl": "".join(json.dumps({"jsonrpc": "2.0"} | each) + "\n" for each in messages),
    }
    for name, text in texts.items():
        Path(folder, name).write_text(text, encoding="utf-8")


def measure(size, kind):
    server = ("--", sys.executable, "-u", "server.py")
    commands = {
        "floor": (sys.executable, "-c", FLOOR),
        "call": (*MCPJIG, "call", "--tool", "rows", *server, "reply.json"),
        "record": (*MCPJIG, "record", "--cassette", "rows.json", *server, "reply.json"),
        "replay": (*MCPJIG, "serve", "rows.json"),
        "verify": (*MCPJIG, "verify", "--allow-all", "rows.json", *server, "today.json"),
    }
    seconds = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as folder:
        prepare(folder, size, kind)
        print(f"{kind}, {Path(folder, 'reply.json').stat().st_size / 1e6:.1f} MB")
        for _ in range(ROUNDS):
            Path(folder, "rows.json").unlink(missing_ok=True)
            for name, command in commands.items():
                exits = (1,) if (name, kind) == ("verify", "secret") else (0,)
                seconds[name].append(
                    cpu_seconds(command, folder, stdin="client.jsonl", exits=exits)
                )
    for name, times in seconds.items():
        print(
            f"{name:8}{min(times):6.2f} s{min(times) / min(seconds['floor']):6.1f} times the floor"
        )


if __name__ == "__main__":
    for each in KINDS:
        measure(int(sys.argv[1]) if sys.argv[1:] else ROWS, each)
