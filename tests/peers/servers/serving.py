"""Runs a Python server: over stdio, or with the argument `http` on every HTTP transport at once."""

import asyncio
import json
import socket
import sys

import uvicorn
from mcp.server.streamable_http import EventMessage, EventStore

RETRY_MS = 20


class ListEventStore(EventStore):
    def __init__(self):
        self.events = []

    async def store_event(self, stream_id, message):
        self.events.append((stream_id, message))
        return str(len(self.events) - 1)

    async def replay_events_after(self, last_event_id, send_callback):
        position = int(last_event_id)
        wanted, _ = self.events[position]
        while (position := position + 1) < len(self.events):
            stream_id, message = self.events[position]
            if stream_id == wanted and message is not None:
                await send_callback(EventMessage(message, str(position)))
        return wanted


def serve(create_server, streamable_app, sse_app):
    """`streamable_app` takes the options that all the SDKs name alike."""
    if sys.argv[1:] != ["http"]:
        create_server().run()
        return
    resumable = streamable_app(event_store=ListEventStore(), retry_interval=RETRY_MS)
    apps = {
        "http": (streamable_app(), "/mcp"),
        "json": (streamable_app(json_response=True), "/mcp"),
        "sessionless": (streamable_app(stateless_http=True), "/mcp"),
        "resumable": (resumable, "/mcp"),
        "sse": (sse_app(), "/sse"),
    }
    asyncio.run(listen(apps))


async def listen(apps):
    """Print a line of JSON with each app's URL, and serve them."""
    urls, serving = {}, []
    for name, (app, path) in apps.items():
        # Naming the protocol makes asyncio set TCP_NODELAY, without which a reply takes 40 ms.
        listener = socket.socket(proto=socket.IPPROTO_TCP)
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        urls[name] = f"http://127.0.0.1:{listener.getsockname()[1]}{path}"
        config = uvicorn.Config(app, log_level="warning", ws="none")
        serving.append(uvicorn.Server(config).serve([listener]))
    print(json.dumps(urls), flush=True)
    await asyncio.gather(*serving)
