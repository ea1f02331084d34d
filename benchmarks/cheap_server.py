"""A server that costs next to nothing, so that a client is what gets measured.

python cheap_server.py stdio
python cheap_server.py http    prints its URL
"""

import asyncio
import json
import re
import sys

INTEGER = {"type": "integer"}
TOOL = {
    "name": "add",
    "description": "Add two integers.",
    "inputSchema": {"type": "object", "properties": {"a": INTEGER, "b": INTEGER}},
    "outputSchema": {"type": "object", "properties": {"sum": INTEGER}, "required": ["sum"]},
}
CACHEABLE = {"ttlMs": 0, "cacheScope": "public"}
RESULTS = {
    "server/discover": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}},
    "tools/list": {"tools": [TOOL]},
}


def answer(data):
    request = json.loads(data)
    if request["method"] == "tools/call":
        total = {"sum": sum(request["params"]["arguments"].values())}
        result = {
            "content": [{"type": "text", "text": json.dumps(total)}],
            "structuredContent": total,
        }
    else:
        result = RESULTS[request["method"]] | CACHEABLE
    result["resultType"] = "complete"
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode()


def serve_stdio():
    for line in sys.stdin.buffer:
        sys.stdout.buffer.write(answer(line) + b"\n")
        sys.stdout.buffer.flush()


async def serve_connection(reader, writer):
    try:
        while True:
            head = await reader.readuntil(b"\r\n\r\n")
            body = answer(
                await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
            )
            head = (
                b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
            )
            writer.write(head % len(body) + body)
    except asyncio.IncompleteReadError:
        writer.close()


async def serve_http():
    server = await asyncio.start_server(serve_connection, "127.0.0.1", 0)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/mcp", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    if sys.argv[1] == "http":
        asyncio.run(serve_http())
    else:
        serve_stdio()
