"""A request as one line for a POSIX shell."""

import json
import os
import shlex
from collections.abc import Iterable, Iterator

from mcpjig._client.session import Session
from mcpjig._config.servers import Server
from mcpjig._inspector.exports.export import Export
from mcpjig._inspector.exports.server_marker import server_words
from mcpjig._inspector.exports.variables import Pieces, Variable, Variables
from mcpjig._protocol import headers, jsonrpc
from mcpjig._protocol.jsonrpc import Object, dig, object_at
from mcpjig._protocol.lifecycles import Handshake, Lifecycle, Stateless
from mcpjig._transcript.events import HttpRequest
from mcpjig._transport.targets import Http, headers_of

PROXY_PORT = 8931

_USUAL_HEADERS = {"Content-Type": headers.JSON, "Accept": f"{headers.JSON}, {headers.EVENT_STREAM}"}
_SESSION = Variable("mcp_session")
# curl's own %header{} is younger than the curl of several supported systems.
_PICK_SESSION = r"""tr -d '\r' | awk -F ': *' 'tolower($1) == "mcp-session-id" {print $2}'"""


def export(
    server: Server,
    session: Session,
    method: str,
    params: Object,
    *,
    tool: Object | None,
    asks: bool = False,
    secrets: Iterable[str] = (),
) -> Export:
    """A server that curl cannot reach is addressed through `mcpjig proxy`.

    `asks` says that the server is known to ask for input during this request.
    `secrets` are left out, beside those that the session knows.
    """
    curl = _Curl(session, secrets)
    curl.variables.learn(params)
    notes = [] if curl.direct else [how_to_reach(server, session)]
    if curl.direct and not server.resolved().url:
        notes.append("The server has this port only until it is restarted.")
    if asks:
        notes.append("The server asks for input during this request, which curl cannot give.")
    if session.revision.stateless:
        lifecycle = Stateless(session.revision, session.lifecycle.capabilities if asks else {})
        request = jsonrpc.request(1, method, lifecycle.stamp(params))
        schema, arguments = dig(tool, "inputSchema"), object_at(params, "arguments")
        line = curl.post(lifecycle, request, headers.mirrored_arguments(schema, arguments))
    else:
        line = _after_handshake(curl, Handshake(session.revision, {}), method, params)
    return Export("request.sh", line, notes + curl.variables.notes())


def how_to_reach(server: Server, session: Session) -> str:
    target = session.recorder.redactor.text(shlex.join(server_words(server)))
    has_options = server.env or server.cwd or server.clean_env or server.headers or server.token_env
    return (
        "curl needs a Streamable HTTP URL. To give this server one, run "
        f"`mcpjig proxy --http {PROXY_PORT} {target}`"
        f"{', with the same options' if has_options else ''}."
    )


def _after_handshake(curl: "_Curl", lifecycle: Handshake, method: str, params: Object) -> str:
    request = jsonrpc.request(2, method, params or None)
    if method == lifecycle.opening_method or not curl.needs_session:
        return curl.post(lifecycle, request)
    initialize = jsonrpc.request(1, lifecycle.opening_method, lifecycle.opening_params())
    opening = curl.post(lifecycle, initialize, flags="-o /dev/null -D -")
    initialized = jsonrpc.notification("notifications/initialized", None)
    steps = [
        f"{_SESSION.name}=$({opening} | {_PICK_SESSION})",
        curl.post(lifecycle, initialized, flags="-o /dev/null", in_session=True),
        curl.post(lifecycle, request, in_session=True),
    ]
    return " && ".join(steps)


class _Curl:
    def __init__(self, session: Session, secrets: Iterable[str]) -> None:
        self.variables = Variables([*session.recorder.redactor.secrets, *secrets])
        self.direct = session.recorder.transport == "http"
        self.needs_session = not self.direct or bool(session.http_session_id)
        self._url = f"http://127.0.0.1:{PROXY_PORT}/mcp"
        self._headers = _USUAL_HEADERS.copy()
        self._options: dict[str, str] = {}
        if self.direct and isinstance(target := session.target, Http):
            # What was really sent has followed any redirect, and has the token of a sign-in.
            sent = [it for it in session.recorder if isinstance(it, HttpRequest) and it.carries][-1]
            self._url = sent.url
            self._headers |= headers_of(target)
            self._headers |= {k: v for k, v in sent.headers.items() if k == "Authorization"}
            options = {"--cacert": target.ca_file, "--proxy": target.proxy}
            self._options = {flag: os.fspath(value) for flag, value in options.items() if value}

    def post(
        self,
        lifecycle: Lifecycle,
        message: Object,
        mirrored: dict[str, str] | None = None,
        *,
        flags: str = "",
        in_session: bool = False,
    ) -> str:
        body = _quoted(_as_json(self.variables.in_json(message)))
        words = ["curl -sSN", flags, "--globoff" if set(self._url) & set("[]{}") else ""]
        words.append(_quoted(self.variables.in_text(self._url, "password")))
        for flag, value in self._options.items():
            words += [flag, _quoted(self.variables.in_text(value, "proxy password"))]
        usual = lifecycle.headers(message["method"], message.get("params"))
        for name, value in (self._headers | usual | (mirrored or {})).items():
            words += ["-H", _quoted(self._header(name, value))]
        if in_session:
            words += ["-H", _quoted((f"{headers.SESSION}: ", _SESSION))]
        return " ".join(filter(None, [*words, "-d", body]))

    def _header(self, name: str, value: str) -> Pieces:
        if not value:
            return (f"{name};",)  # After a colon, curl would leave the header out.
        plain = headers.decoded(value)
        if plain != value and self.variables.masked(plain) != plain:
            return f"{name}: ", self.variables.standing_for(value, name)
        return f"{name}: ", *self.variables.in_setting(name, value)


def _as_json(value: object) -> Iterator[str | Variable]:
    """In ASCII, so that nothing in it can drive a terminal."""
    match value:
        case dict():
            members = [(*_as_json(key), ":", *_as_json(it)) for key, it in value.items()]
            yield from ("{", *_with_commas(members), "}")
        case list():
            yield from ("[", *_with_commas(tuple(_as_json(it)) for it in value), "]")
        case tuple():
            inside = (json.dumps(it)[1:-1] if isinstance(it, str) else it for it in value)
            yield from ('"', *inside, '"')
        case Variable():
            yield value
        case _:
            yield json.dumps(value)


def _with_commas(items: Iterable[Pieces]) -> list[str | Variable]:
    return [piece for item in items for piece in (",", *item)][1:]


def _quoted(pieces: Iterable[str | Variable]) -> str:
    word, text = "", ""
    for piece in pieces:
        if isinstance(piece, Variable):
            word, text = f'{word}{shlex.quote(text) if text else ""}"${piece.name}"', ""
        else:
            text += piece
    return word + (shlex.quote(text) if text or not word else "")
