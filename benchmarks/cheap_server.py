"""A server that costs next to nothing, so that a client is what gets measured.

python cheap_server.py stdio
python cheap_server.py http    prints its URL; at /events in place of /mcp it replies with SSE

It speaks both eras, and keeps no session.
"""

import asyncio
import functools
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
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "cheap", "version": "1"},
    },
    "tools/list": {"tools": [TOOL]},
}
ID = re.compile(rb'"id": ?(\d+)')
LENGTH = re.compile(rb"\r\n[Cc]ontent-[Ll]ength: (\d+)")
JSON = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
EVENTS = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
    b"%x\r\n%b\r\n0\r\n\r\n"
)
EMPTY = b"HTTP/1.1 %b\r\nContent-Length: 0\r\n\r\n"


def answer(data):
    """Empty for a notification."""
    if not (found := ID.search(data)):
        return b""
    result = result_of(data[: found.start(1)] + b"0" + data[found.end(1) :])
    return b'{"jsonrpc":"2.0","id":%b,"result":%b}' % (found[1], result)


@functools.lru_cache(maxsize=16)
def result_of(data):
    request = json.loads(data)
    if request["method"] == "tools/call":
        total = {"sum": sum(request["params"]["arguments"].values())}
        result = {
            "content": [{"type": "text", "text": json.dumps(total)}],
            "structuredContent": total,
        }
    else:
        result = RESULTS[request["method"]] | CACHEABLE
    return json.dumps(result | {"resultType": "complete"}).encode()


def serve_stdio():
    for line in sys.stdin.buffer:
        if reply := answer(line):
            sys.stdout.buffer.write(reply + b"\n")
            sys.stdout.buffer.flush()


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.unread = transport, b""

    def data_received(self, data):
        self.unread += data
        head, whole, body = self.unread.partition(b"\r\n\r\n")
        length = LENGTH.search(head)
        if whole and len(body) >= (int(length[1]) if length else 0):
            self.unread = b""
            self.transport.write(respond(head, body))


def respond(head, body):
    if not head.startswith(b"POST"):
        return EMPTY % b"405 Method Not Allowed"
    if not (reply := answer(body)):
        return EMPTY % b"202 Accepted"
    if head.startswith(b"POST /events"):
        event = b"event: message\ndata: %b\n\n" % reply
        return EVENTS % (len(event), event)
    return JSON % (len(reply), reply)


async def serve_http():
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/mcp", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    if sys.argv[1] == "stdio":
        serve_stdio()
    elif sys.platform == "win32":
        asyncio.run(serve_http())
    else:
        import uvloop

        uvloop.run(serve_http())
