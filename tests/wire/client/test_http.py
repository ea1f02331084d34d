"""Reaching a server over HTTP: credentials, TLS, proxies, redirects, sessions and streams."""

import asyncio
import contextlib
import gc
import queue
import select
import socket
import ssl
import sys
import threading
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
import trustme

from mcpjig import Client, Http, ProtocolError, RpcError, Stdio, TransportError, UsageError
from mcpjig._wire.transport.targets import Hosted
from wire.client.puppet import HANDSHAKE, STATELESS, Puppet, reference

CHANGED = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}


@pytest.fixture
def seen():
    return []


@pytest.fixture
def watched(seen):
    """A handler that notes the method and headers of each request in `seen`."""

    class Watched(reference.Http):
        def check_origin(self):
            seen.append((self.command, self.headers))

    return Watched


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def tls(tmp_path):
    """A server's context, and the file of the authority that vouches for it."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return context, tmp_path / "ca.pem"


def always(status, body=b"", content_type=None, **headers):
    class Always(reference.Http):
        def answer(self):
            self.read_body()
            self.extra_headers = headers
            self.send_body(status, body, content_type)

        do_POST = do_GET = do_CONNECT = answer

    return Always


async def failure(target):
    with pytest.raises(TransportError) as caught:
        await Client(target).__aenter__()
    return str(caught.value)


async def test_headers_and_the_token_go_with_every_request(serve, watched, seen):
    target = Http(serve(watched), token="t0ken", headers={"X-Team": "a", "user-agent": "mine"})
    async with Client(target, revision=HANDSHAKE) as client:
        await client.ping()
    assert [method for method, _ in seen] == ["POST", "GET", "POST", "POST", "DELETE"]
    for _, headers in seen:
        assert (headers["Authorization"], headers["X-Team"]) == ("Bearer t0ken", "a")
        assert headers.get_all("User-Agent") == ["mine"]
    for _, headers in seen[1:]:
        assert headers["Mcp-Session-Id"]
        assert headers["MCP-Protocol-Version"] == HANDSHAKE


async def test_a_refused_connection(closed_port):
    assert (await failure(closed_port)).startswith(
        f"Cannot connect to {closed_port}: connection refused. Is the server running"
    )


@pytest.mark.parametrize(
    ("handler", "said"),
    [
        (always(200, b"<title>Sign in</title>", "text/html"), '"Sign in". Check the path'),
        (always(502, b"<title>Oh</title>", "text/html"), 'Bad Gateway with an HTML page, "Oh".'),
        (always(404), "HTTP 404 Not Found. Check the path, which is often /mcp."),
        (always(401), "wants credentials: it answered with HTTP 401"),
        (always(429), "Try again later"),
        (always(301, Location="/v2/mcp"), "HTTP 301 Moved Permanently to /v2/mcp"),
        (always(307, Location="/mcp"), "redirects more than 5 times"),
    ],
)
async def test_an_address_that_is_no_mcp_endpoint(serve, handler, said):
    assert said in await failure(serve(handler))


async def test_a_port_that_does_not_speak_http(serve):
    class Other(reference.Http):
        def on_post(self):
            self.wfile.write(b"SSH-2.0-Other\r\n\r\n")

    assert "did not answer in HTTP" in await failure(serve(Other))


@pytest.mark.parametrize("streaming", [False, True])
async def test_a_connection_that_breaks_in_a_call(serve, streaming):
    class Breaks(reference.Http):
        def reply(self, *usual):
            if self.message["method"] != "tools/call":
                return super().reply(*usual)
            if streaming:
                self.open_stream(STATELESS)
            self.close_connection = True

    async with Client(serve(Breaks)) as client:
        with pytest.raises(
            TransportError, match=r'broke.*\n  while waiting for: tools/call "echo"'
        ):
            await client.call_tool("echo")
    assert len(client.transcript.requests("tools/call")) == 1


async def test_tls_with_a_private_authority(serve, tls, http):
    context, ca_file = tls
    url = serve(tls=context)
    async with Client(Http(url, ca_file=ca_file)) as client:
        assert await client.ping()
    assert "is not trusted" in (said := await failure(url))
    assert "ca_file" in said
    assert "use http://" in await failure(http.replace("http:", "https:"))
    with pytest.raises(UsageError, match="Cannot read certificates"):
        await Client(Http(url, ca_file=ca_file.with_name("absent.pem"))).__aenter__()


def test_hanging_up_on_a_busy_tls_server_leaves_no_socket_open(serve, tls, recwarn):
    context, ca_file = tls
    done = threading.Event()

    class Busy(reference.Http):
        def on_get(self):
            self.open_stream(HANDSHAKE)
            self.close_connection = done.wait(10)

    async def connect():
        async with Client(Http(serve(Busy, tls=context), ca_file=ca_file), revision=HANDSHAKE):
            pass

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(connect())
    gc.collect()
    done.set()
    assert [str(warning.message) for warning in recwarn] == []


@pytest.fixture
def proxy(serve, watched):
    class Proxy(watched):
        def do_POST(self):
            self.check_origin()
            with contextlib.closing(HTTPConnection(urlsplit(self.path).netloc)) as upstream:
                upstream.request("POST", "/mcp", self.read_body(), dict(self.headers))
                answer, self.extra_headers = upstream.getresponse(), {}
                self.send_body(answer.status, answer.read(), answer.headers["Content-Type"])

        def do_CONNECT(self):
            self.check_origin()
            self.close_connection = True
            with socket.create_connection(self.path.split(":")) as upstream:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {upstream: self.connection, self.connection: upstream}
                while data := (source := select.select(other, [], [])[0][0]).recv(65536):
                    other[source].sendall(data)

    return serve(Proxy).removesuffix("/mcp")


async def test_a_plain_proxy(http, proxy, seen):
    async with Client(Http(http, proxy=proxy)) as client:
        await client.ping()
    assert [method for method, _ in seen] == ["POST", "POST"]


async def test_a_tunnel_shows_the_proxy_only_its_own_password(serve, tls, proxy, seen):
    context, ca_file = tls
    proxy = proxy.replace("//", "//me:pass@")
    async with Client(Http(serve(tls=context), proxy=proxy, ca_file=ca_file, token="t")) as client:
        await client.ping()
    method, headers = seen[0]
    assert (method, headers["Proxy-Authorization"]) == ("CONNECT", "Basic bWU6cGFzcw==")
    assert "Authorization" not in headers


async def test_a_proxy_that_is_down_or_refuses(serve, http, closed_port):
    assert "Cannot reach the proxy" in await failure(Http(http, proxy=closed_port))
    for url in (http, http.replace("http:", "https:")):
        said = await failure(Http(url, proxy=serve(always(407))))
        assert "The proxy refused" in said
        assert "407" in said


async def test_the_proxy_of_the_environment_is_not_for_loopback(http, closed_port, monkeypatch):
    monkeypatch.setenv("http_proxy", closed_port)
    monkeypatch.setenv("no_proxy", "")
    async with Client(http) as client:
        assert await client.ping()


async def test_a_redirect_within_the_origin_is_followed(serve, watched, seen, era):
    class Moved(watched):
        def send_body(self, status, *body):
            if self.path == "/old":
                status, self.extra_headers = 307, {"Location": "/mcp"}
            super().send_body(status, *body)

    async with Client(
        Http(serve(Moved).replace("/mcp", "/old"), token="t"), revision=era
    ) as client:
        assert await client.ping()
    assert {headers["Authorization"] for _, headers in seen} == {"Bearer t"}


async def test_nothing_follows_a_redirect_to_another_origin(serve, watched, seen):
    elsewhere = serve(watched)
    said = await failure(Http(serve(always(307, Location=elsewhere)), token="t"))
    assert f"redirects to {elsewhere}, which is another origin" in said
    assert seen == []


async def test_an_ended_session_is_reported_and_a_new_block_starts_anew(serve):
    class Forgetful(reference.Http):
        def reply(self, *usual):
            if self.message["method"] == "ping":
                self.sessions.clear()
            super().reply(*usual)

    client = Client(serve(Forgetful), revision=HANDSHAKE)
    async with client:
        await client.ping()
        with pytest.raises(TransportError, match=r"404.*no longer knows our Mcp-Session-Id"):
            await client.list_tools()
    async with client:
        assert await client.list_tools()


async def test_a_stream_is_resumed_from_its_last_event(serve):
    resumed_from, held = [], []

    class Polled(reference.Http):
        def reply(self, status, response, revision):
            if self.message["method"] != "tools/call":
                return super().reply(status, response, revision)
            held.extend([self.event(response), b"id: second\ndata:\n\n"])
            self.send_body(200, b"id: first\nretry: 1\ndata:\n\n", "text/event-stream")

        def on_get(self):
            if "Last-Event-ID" not in self.headers:
                return self.not_allowed()
            resumed_from.append(self.headers["Last-Event-ID"])
            self.send_body(200, held.pop(), "text/event-stream")

    async with Client(serve(Polled), revision=HANDSHAKE) as client:
        assert (await client.call_tool("big", {"size": 1})).text == "x"
    assert resumed_from == ["first", "second"]


async def test_the_get_stream_brings_what_belongs_to_no_request(serve):
    pushes = queue.Queue()

    class Pushing(reference.Http):
        def on_get(self):
            self.open_stream(HANDSHAKE)
            self.write_chunk(self.event(pushes.get(timeout=10)))

    async with (
        Client(serve(Pushing), revision=HANDSHAKE) as client,
        client.listen(tools_list_changed=True) as changes,
    ):
        pushes.put(CHANGED)
        assert await changes.next() == CHANGED


def legacy_sse(endpoint="/mcp?session=1"):
    outbox, session = queue.Queue(), reference.Session()

    class LegacySse(reference.Http):
        def on_get(self):
            self.open_stream("2024-11-05")
            self.write_chunk(f"event: endpoint\r\ndata: {endpoint}\r\n\r\n".encode())
            with contextlib.suppress(queue.Empty):
                while response := outbox.get(timeout=10):
                    self.write_chunk(self.event(response))
            self.write_chunk(b"")

        def on_post(self):
            if "session=1" not in self.path:
                return self.not_allowed()
            self.send_body(202)
            if call := self.mcp.accept(self.mcp.decode(self.body), session, self):
                outbox.put(None if call.method == "quit" else self.mcp.respond(call))

    return LegacySse


@pytest.mark.parametrize("forced", [None, True])
async def test_legacy_sse(serve, forced):
    async with Client(Http(serve(legacy_sse()), legacy_sse=forced)) as client:
        assert (await client.call_tool("big", {"size": 1})).text == "x"
        assert client.revision == HANDSHAKE
        with pytest.raises(TransportError, match="ended its event stream"):
            await client.request("quit")


async def test_legacy_sse_can_be_forbidden_and_posts_to_no_other_origin(serve, watched, seen):
    assert "HTTP 405" in await failure(Http(serve(legacy_sse()), legacy_sse=False))
    assert "which is another origin" in await failure(serve(legacy_sse(serve(watched))))
    assert seen == []


def mirroring(**properties):
    server = Puppet()
    server.define(
        None, {"name": "route", "inputSchema": {"type": "object", "properties": properties}}
    )
    return server


def annotated(header, kind="string"):
    return {"type": kind, "x-mcp-header": header}


async def test_arguments_are_mirrored_in_headers(serve, watched, seen):
    server = mirroring(
        plain=annotated("Plain"),
        odd=annotated("Odd"),
        count=annotated("Count", "integer"),
        flag=annotated("Flag", "boolean"),
        null=annotated("Null", ["string", "null"]),
        outer={"type": "object", "properties": {"inner": annotated("Inner")}},
    )
    arguments = {"plain": "eu", "odd": "é\r\n", "count": 3.0, "flag": False, "null": None}
    async with Client(serve(watched, server)) as client:
        await client.call_tool("route", arguments | {"outer": {"inner": "deep"}})
    assert {name: value for name, value in seen[-1][1].items() if name.startswith("Mcp-")} == {
        "Mcp-Method": "tools/call",
        "Mcp-Name": "route",
        "Mcp-Param-Plain": "eu",
        "Mcp-Param-Odd": "=?base64?w6kNCg==?=",
        "Mcp-Param-Count": "3",
        "Mcp-Param-Flag": "false",
        "Mcp-Param-Inner": "deep",
    }


@pytest.mark.parametrize(
    ("properties", "why"),
    [
        ({"a": annotated("Two words")}, 'is "Two words", which cannot be the name of a header'),
        ({"a": annotated("Zone"), "b": annotated("zone")}, "/properties/b .* used twice"),
        ({"a": annotated("Zone", "number")}, "not a string, an integer or a boolean"),
        ({"a": {"type": "array", "items": annotated("Zone")}}, "/a/items .* through `properties`"),
    ],
)
async def test_a_tool_that_http_clients_must_drop_is_reported(serve, properties, why):
    url = serve(server=mirroring(**properties))
    async with Client(url) as client:
        with pytest.raises(ProtocolError, match=f'drop the tool "route".*{why}'):
            await client.list_tools()
        with pytest.raises(ProtocolError, match=why):
            await client.call_tool("route")
        assert not (await client.call_tool("echo")).is_error
    for options in ({"validate": False}, {"revision": HANDSHAKE}):
        async with Client(url, **options) as client:
            assert (await client.list_tools())[-1].name == "route"
            assert not (await client.call_tool("route", {"a": "x"})).is_error


async def test_a_header_mismatch_is_raised_and_the_next_call_lists_again(serve):
    class Strict(reference.Http):
        def check_mirrored_headers(self, call):
            if call.method == "tools/call":
                self.check_header("Mcp-Param-Zone", "eu")

    server = mirroring()
    async with Client(serve(Strict, server)) as client:
        await client.list_tools()
        server.tools = mirroring(zone=annotated("Zone")).tools
        with pytest.raises(RpcError, match="-32020"):
            await client.call_tool("route", {"zone": "eu"})
        assert len(client.transcript.requests("tools/call")) == 1
        assert not (await client.call_tool("route", {"zone": "eu"})).is_error


async def test_a_probe_that_connects_to_itself_is_not_taken_for_the_server(monkeypatch):
    """The system may give the probe the very port on which the server has yet to listen."""
    loop = asyncio.get_running_loop()
    connect = loop.sock_connect

    async def from_that_port(probe, address):
        probe.bind(address)
        await connect(probe, address)

    monkeypatch.setattr(loop, "sock_connect", from_that_port)
    never_listens = Stdio([sys.executable, "-c", "pass", "{port}"])
    with pytest.raises(TransportError, match="exited with code 0 before it listened"):
        await Client(Hosted(never_listens)).__aenter__()
