"""Servers that trip one rule each, and odd but legal ones that must not.

    python tests/zoo/cases.py NAME                 stdio
    python tests/zoo/cases.py NAME --http          prints its URL
    python tests/zoo/cases.py NAME --sse           the older HTTP+SSE; prints its URL

A case is a subclass of `Server`, `Stdio`, `Http` or `Sse` in a file named *_cases.py, and replaces
that one part. NAME is the name of the class, or MODULE.CLASS to load no other file. A transport
whose `server_class` is set replaces the server too. harness.py runs `check` on a case.
"""

import argparse
import importlib
import secrets
from dataclasses import dataclass, field
from http.server import ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from reference import INVALID_REQUEST, Http, RpcError, Server, Session, Stdio

CASES = []


@dataclass(frozen=True)
class Case:
    part: type
    rules: tuple[str, ...]
    level: str | None
    """None if the case is legal."""
    transport: str
    revision: str
    says: str = ""
    options: dict = field(default_factory=dict)

    @property
    def name(self):
        return f"{self.part.__module__}.{self.part.__name__}"

    def __str__(self):
        return f"{self.part.__name__}-{self.rules[0]}-{self.transport}-{self.revision}"


def defect(rule, level, *, says="", transport=None, revision="2025-11-25", **options):
    """The class trips `rule` at `level`, in a finding that has `says` in its message, `expected`
    or `got`. The options go to `mcpjig.check`. Stack the decorator to state several things."""
    return _registrar((rule,), level, transport, revision, says, options)


def legal(*rules, transport=None, revision="2025-11-25", **options):
    """The class gives each of `rules` something to look at, and trips none of them."""
    return _registrar(rules, None, transport, revision, "", options)


def _registrar(rules, level, transport, revision, says, options):
    def register(part):
        natural = "sse" if issubclass(part, Sse) else "http" if issubclass(part, Http) else "stdio"
        CASES.append(Case(part, rules, level, transport or natural, revision, says, options))
        return part

    return register


def load(*modules):
    """The cases of some modules, or by default those of every *_cases.py."""
    modules = modules or sorted(path.stem for path in Path(__file__).parent.glob("*_cases.py"))
    for module in modules:
        importlib.import_module(module)
    return [case for case in CASES if case.part.__module__ in modules]


class Sse(Http):
    """HTTP+SSE of 2024-11-05: GET /sse is the stream, and names the URL that takes the POSTs."""

    def route(self):
        self.message, self.session, self.streaming, self.extra_headers = None, Session(), False, {}
        url = urlsplit(self.path)
        try:
            self.body = self.read_body()
            self.check_origin()
        except RpcError as error:
            return self.send_json(error.status, self.mcp.error_response(error))
        if (self.command, url.path) == ("GET", "/sse"):
            self.on_get()
        elif self.command == "POST" and url.path == "/messages" and url.query in self.sessions:
            self.on_post()
        else:
            self.send_body(405 if url.path == "/sse" else 404)

    do_POST = do_GET = do_DELETE = do_PUT = do_PATCH = do_OPTIONS = do_HEAD = route

    def on_get(self):
        # Apart from how a message is written, the stream behaves as stdio does.
        pipe, key = Stdio(self.mcp), secrets.token_hex(16)
        pipe.send = lambda message: message and self.push(pipe, self.event(message))
        self.sessions[key] = pipe
        self.open_stream("2024-11-05")
        self.push(pipe, self.endpoint_event(f"/messages?{key}"))
        self.rfile.read(1)  # returns when the client hangs up
        del self.sessions[key]

    def endpoint_event(self, url):
        return f"event: endpoint\ndata: {url}\n\n".encode()

    def push(self, pipe, data):
        with pipe.write_lock:
            try:
                self.write_chunk(data)
            except OSError:
                pass

    def on_post(self):
        pipe = self.sessions[urlsplit(self.path).query]
        try:
            message = self.mcp.decode(self.body)
            if isinstance(message, dict) and "method" in message and message.get("id", 0) is None:
                raise RpcError(INVALID_REQUEST, "Invalid request: id is null", status=400)
        except RpcError as error:
            return self.send_json(error.status, self.mcp.error_response(error))
        self.accepted()
        pipe.on_line(self.body)


def serve(part, transport):
    base = {"stdio": Stdio, "http": Http, "sse": Sse}[transport]
    server = (part if issubclass(part, Server) else getattr(part, "server_class", Server))()
    if transport == "sse":
        server.stateless_revisions = ()
    # A server may need more of a transport than the reference's gives, and name its own.
    carrier = part if issubclass(part, base) else getattr(server, f"{transport}_class", base)
    if transport == "stdio":
        return carrier(server).run()

    class Listener(ThreadingHTTPServer):
        request_queue_size = 128

    carrier.mcp, carrier.sessions = server, {}
    with Listener(("127.0.0.1", 0), carrier) as listener:
        path = "/sse" if transport == "sse" else "/mcp"
        print(f"http://127.0.0.1:{listener.server_port}{path}", flush=True)
        listener.serve_forever()


def main():
    parser = argparse.ArgumentParser(description="An MCP server with one case switched on.")
    parser.add_argument("name")
    for transport in ("stdio", "http", "sse"):
        parser.add_argument(
            f"--{transport}", action="store_const", const=transport, dest="transport"
        )
    args = parser.parse_args()
    module, _, name = args.name.rpartition(".")
    if module:
        parts = {getattr(importlib.import_module(module), name, None)} - {None}
    else:
        parts = {case.part for case in load() if case.part.__name__ == name}
    if len(parts) != 1:
        parser.error(f"{len(parts)} cases are named {args.name}")
    try:
        serve(parts.pop(), args.transport or "stdio")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    # The case files register with the module `cases`, which is not `__main__`.
    importlib.import_module("cases").main()
