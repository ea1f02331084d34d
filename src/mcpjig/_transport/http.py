"""What both HTTP transports share: requests, redirects, reading bodies, and plain errors."""

import asyncio
import ipaddress
import os
import ssl
import urllib.request
import weakref
from abc import abstractmethod
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from mcpjig._errors import Error, TransportError, UsageError
from mcpjig._protocol import headers as mcp_headers
from mcpjig._protocol.framing import MessageTooLarge, SseEvent, SseParser
from mcpjig._protocol.limits import MAX_MESSAGE_BYTES
from mcpjig._protocol.quoting import excerpt
from mcpjig._transcript.events import HttpRequest, HttpResponse, SseFields, StreamEnd
from mcpjig._transcript.recorder import Recorder
from mcpjig._transport.seam import Headers, Outgoing, Receiver, Reply, Transport
from mcpjig._transport.targets import Http, headers_of
from mcpjig._version import __version__

MAX_REDIRECTS = 5
KEPT_BODY_BYTES = 4096
# Below the five seconds after which uvicorn and Node close an idle connection.
KEEP_ALIVE = 4.0
CLOSE_GRACE = 2.0


@dataclass(slots=True)
class Stream:
    """A response whose head has come, under the number of its request in the transcript."""

    number: int
    response: aiohttp.ClientResponse

    def describe_in(self, reply: Reply) -> None:
        reply.status, reply.headers = self.response.status, self.response.headers

    @property
    def is_events(self) -> bool:
        content_type = self.response.headers.get("Content-Type", "")
        return mcp_headers.media_type(content_type) == mcp_headers.EVENT_STREAM


class _Connector(aiohttp.TCPConnector):
    """Leaves no socket open once it is closed.

    aiohttp forgets a TLS connection that it hangs up on, though the socket stays open until the
    server acknowledges, which may be after our loop has ended.
    """

    def __init__(self, tls: ssl.SSLContext | bool) -> None:
        super().__init__(limit=0, ssl=tls, keepalive_timeout=KEEP_ALIVE)
        self._used: weakref.WeakSet[asyncio.Transport] = weakref.WeakSet()

    async def connect(self, *args: Any, **kwargs: Any) -> aiohttp.connector.Connection:
        connection = await super().connect(*args, **kwargs)
        if connection.transport and connection.transport.get_extra_info("sslcontext"):
            self._used.add(connection.transport)
        return connection

    async def close(self, **options: Any) -> None:
        await super().close(**options)
        for transport in list(self._used):
            transport.abort()
        await asyncio.sleep(0)  # An aborted socket closes on the loop's next turn.


def is_loopback(url: str) -> bool:
    host = URL(url).host or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class HttpTransport(Transport):
    def __init__(self, target: Http, recorder: Recorder, receiver: Receiver) -> None:
        super().__init__(recorder, receiver)
        self.url = URL(target.url)
        self._proxy = target.proxy or _proxy_from_environment(target.url)
        # Sent with every request. A handshake adds to them.
        self._standing_headers = {"User-Agent": f"mcpjig/{__version__}"}
        _override(self._standing_headers, headers_of(target))
        self._posts: dict[Outgoing, asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._http = aiohttp.ClientSession(
            connector=_Connector(_tls(target)),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),  # The connection above sets every deadline.
        )

    def send(self, outgoing: Outgoing) -> None:
        self._posts[outgoing] = asyncio.create_task(self._run_post(outgoing))

    def abort(self, outgoing: Outgoing) -> None:
        if post := self._posts.pop(outgoing, None):
            self._keep(post)
            post.cancel()

    async def close(self) -> None:
        if self._http.closed:
            return
        try:
            # A cancellation that is still on its way should arrive.
            if notices := [post for sent, post in self._posts.items() if not sent.expects_reply]:
                await asyncio.wait(notices, timeout=CLOSE_GRACE)
            tasks = [*self._posts.values(), *self._tasks]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self._end_session()
        finally:
            await self._http.close()

    async def look(self, method: str, headers: Headers) -> Reply:
        """The answer to a request without a body. An event stream is dropped unread."""
        stream = await self._request(method, self.url, headers)
        reply = Reply(sent=stream.number)
        stream.describe_in(reply)
        if stream.is_events:
            stream.response.close()
            self._recorder.add(StreamEnd(stream.number, "dropped"))
        else:
            reply.raw = self._end_body(stream, await self._read_body(stream))
        return reply

    @abstractmethod
    async def _post(self, outgoing: Outgoing) -> None: ...

    async def _end_session(self) -> None:
        pass

    async def _run_post(self, outgoing: Outgoing) -> None:
        try:
            await self._post(outgoing)
        except Error as error:
            self._receiver.finish(outgoing, error)
        finally:
            self._posts.pop(outgoing, None)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._keep(task)
        return task

    def _keep(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _send_message(self, url: URL, outgoing: Outgoing, accept: str) -> Stream:
        headers = {"Content-Type": mcp_headers.JSON, "Accept": accept, **outgoing.headers}
        return await self._request("POST", url, headers, outgoing.raw, outgoing.reply.sent)

    async def _request(
        self, method: str, url: URL, extra: Headers, body: bytes | None = None, carries: int = 0
    ) -> Stream:
        headers = self._standing_headers.copy()
        _override(headers, extra)
        for _ in range(MAX_REDIRECTS + 1):
            number = self._recorder.add(HttpRequest(method, str(url), headers, carries)).number
            try:
                response = await self._http.request(
                    method,
                    url,
                    headers=headers,
                    data=body,
                    proxy=self._proxy,
                    allow_redirects=False,
                )
            except (aiohttp.ClientError, OSError, ValueError) as error:
                self._recorder.add(StreamEnd(number, "broke"))
                raise TransportError(_explain(error, url)) from None
            self._recorder.add(HttpResponse(number, response.status, response.headers))
            # Other redirects turn a POST into a GET, which loses the message.
            followed = (301, 302, 303, 307, 308) if method == "GET" else (307, 308)
            if response.status not in followed or "Location" not in response.headers:
                return Stream(number, response)
            response.release()
            url = self._on_our_origin(response.headers["Location"], url, "redirects to")
        raise TransportError(f"{self.url} redirects more than {MAX_REDIRECTS} times.")

    def _on_our_origin(self, location: str, base: URL, verb: str) -> URL:
        """Credentials and messages go to no origin but the one that the user named."""
        try:
            url = base.join(URL(location))
            if (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port):
                return url
        except ValueError:
            pass
        raise TransportError(
            f"{base} {verb} {excerpt(location)}, which is another origin. "
            "If you trust it, connect to that address instead."
        )

    async def _read_body(self, stream: Stream) -> bytes:
        body = bytearray()
        try:
            while chunk := await stream.response.content.readany():
                body += chunk
                if len(body) > MAX_MESSAGE_BYTES:
                    raise MessageTooLarge(body)
        except (aiohttp.ClientError, OSError) as error:
            self._recorder.add(StreamEnd(stream.number, "broke", bytes(body[:KEPT_BODY_BYTES])))
            raise TransportError(_explain(error, self.url)) from None
        finally:
            stream.response.release()
        return bytes(body)

    def _end_body(self, stream: Stream, body: bytes) -> bytes:
        """Record a body that is no message, and return the part that is kept."""
        kept = body[:KEPT_BODY_BYTES]
        self._recorder.add(StreamEnd(stream.number, "ended", kept), len(kept))
        return kept

    async def _read_events(self, stream: Stream, on_event: Callable[[SseEvent], None]) -> StreamEnd:
        """Read an event stream to its end. The caller may set `how` on what is returned."""
        parser = SseParser()
        end = StreamEnd(stream.number, "dropped")
        try:
            while chunk := await stream.response.content.readany():
                for event in parser.feed(chunk):
                    if (
                        event.name != "message"
                        or event.id is not None
                        or event.retry_ms is not None
                    ):
                        data = event.data[:KEPT_BODY_BYTES]
                        self._recorder.add(
                            SseFields(stream.number, event.name, event.id, event.retry_ms, data),
                            len(event.name) + len(event.id or "") + len(data),
                        )
                    on_event(event)
            end.how = "ended"
        except (aiohttp.ClientError, OSError):
            end.how = "broke"
        except MessageTooLarge:
            parser = SseParser()
            raise
        finally:
            stream.response.release()
            end.leftover = parser.unfinished()
            self._recorder.add(end, len(end.leftover))
        return end


def _override(headers: dict[str, str], extra: Headers) -> None:
    """Header names match in any case; the last spelling is the one that is sent."""
    spellings = {name.lower(): name for name in headers}
    for name, value in extra.items():
        headers.pop(spellings.get(name.lower(), name), None)
        if value is not None:
            headers[name] = value
            spellings[name.lower()] = name


def _tls(target: Http) -> ssl.SSLContext | bool:
    if target.ca_file is None:
        return True
    try:
        return ssl.create_default_context(cafile=os.fspath(target.ca_file))
    except OSError as error:
        raise UsageError(f"Cannot read certificates from {target.ca_file}: {error}.") from None


def _proxy_from_environment(url: str) -> str | None:
    parts = URL(url)
    if is_loopback(url) or urllib.request.proxy_bypass(parts.host or ""):
        return None
    return urllib.request.getproxies().get(parts.scheme)


def _explain(error: Exception, url: URL) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        why = getattr(error.certificate_error, "verify_message", error.certificate_error)
        return (
            f"The certificate of {url} is not trusted: {why}. "
            "For a private authority, give its certificate as ca_file (--ca-file)."
        )
    if isinstance(error, aiohttp.ClientSSLError):
        return f"TLS failed with {url}: {error.os_error}. If it speaks plain HTTP, use http://."
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return f"Cannot reach the proxy at {error.host}:{error.port}."
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"The proxy refused to connect to {url}: HTTP {error.status}."
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return f"Cannot find the host of {url}. Check its spelling."
    if isinstance(error, aiohttp.ClientConnectorError):
        refused = isinstance(error.os_error, ConnectionRefusedError)
        why = "connection refused" if refused else error.os_error
        return f"Cannot connect to {url}: {why}. Is the server running, and on this port?"
    if isinstance(error, aiohttp.ClientResponseError):
        return f"{url} did not answer in HTTP: {excerpt(error.message)}."
    return f"The connection to {url} broke ({excerpt(str(error) or type(error).__name__)})."
