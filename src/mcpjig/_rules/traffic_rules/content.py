"""Binary content, icons and `_meta`, wherever they appear."""

import base64
import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mcpjig._protocol.jsonrpc import Object, dig, object_at, objects_at
from mcpjig._protocol.listings import BY_METHOD
from mcpjig._protocol.quoting import brief, excerpt
from mcpjig._protocol.revisions import R2025_06_18, R2025_11_25, STATELESS, since
from mcpjig._rules.rule import Problem, Scope, rule
from mcpjig._rules.scopes import outcomes
from mcpjig._rules.sites import Site
from mcpjig._rules.traffic import Traffic

_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
}
_LABEL = r"[A-Za-z](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
_META_KEY = re.compile(
    rf"(?P<prefix>{_LABEL}(?:\.{_LABEL})*/)?(?:[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)?", re.ASCII
)
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(?:-.*)?")


@dataclass(frozen=True)
class Part:
    """An object inside a message."""

    value: Object
    site: Site


def _inside(site: Site, value: Object, *path: str | int) -> Part:
    return Part(value, replace(site, path=(*site.path, *path)))


def _blocks(traffic: Traffic) -> Iterator[Part]:
    for outcome in outcomes(traffic):
        for index, block in enumerate(objects_at(outcome.result, "content")):
            yield _inside(outcome.site, block, "content", index)
    for got in traffic.of("prompts/get"):
        for index, message in enumerate(objects_at(got.result, "messages")):
            block = object_at(message, "content")
            yield _inside(got.site, block, "result", "messages", index, "content")


def _binaries(traffic: Traffic) -> Iterator[Part]:
    """The objects that hold Base64, under `data` or `blob`."""
    for block in _blocks(traffic):
        if block.value.get("type") in ("image", "audio"):
            yield block
        elif "blob" in (embedded := object_at(block.value, "resource")):
            yield _inside(block.site, embedded, "resource")
    for read in traffic.of("resources/read"):
        for index, item in enumerate(objects_at(read.result, "contents")):
            if "blob" in item:
                yield _inside(read.site, item, "result", "contents", index)


def _holders(traffic: Traffic) -> Iterator[Part]:
    """The objects that the protocol lets have `_meta` or icons."""
    for exchange in traffic.exchanges:
        if exchange.result and ("_meta" in exchange.result or exchange is traffic.opening):
            site = replace(exchange.site, subject="server", witness=None)
            yield _inside(site, exchange.result, "result")
            yield _inside(site, object_at(exchange.result, "serverInfo"), "result", "serverInfo")
    for said in traffic.notifications:
        yield _inside(said.site, said.params, "params")
    for kind in BY_METHOD.values():
        yield from (Part(found.value, found.site) for found in traffic.definitions[kind])
    yield from _blocks(traffic)


def _having(key: str) -> Scope[Part]:
    return Scope(key, lambda traffic: (part for part in _holders(traffic) if key in part.value))


def _payload(part: Part) -> tuple[str, str]:
    key = "blob" if "blob" in part.value else "data"
    return key, text if isinstance(text := part.value.get(key), str) else ""


@rule(
    "content/invalid-base64",
    "error",
    Scope("binary content", _binaries),
    spec="server/tools#image-content",
    fix="Send plain, padded Base64 in the standard alphabet: no data: prefix, and no bytes repr.",
)
def invalid_base64(part: Part, traffic: Traffic) -> Iterator[Problem]:
    """An image, audio clip or blob is not Base64.

    Clients refuse the result. Line breaks and missing padding are a warning, since most decoders
    accept them.
    """
    key, text = _payload(part)
    if _decoded(text) is not None:
        return
    tidied = "".join(text.split())
    nearly = _decoded(tidied + "=" * (-len(tidied) % 4)) is not None
    what = "is a data: URI, not plain Base64" if text.startswith("data:") else "is not valid Base64"
    yield Problem(
        f"Binary content {what}.",
        expected="Base64",
        got=brief(text, 60),
        path=(key,),
        level="warning" if nearly else None,
    )


def _decoded(text: str) -> bytes | None:
    try:
        return base64.b64decode(text, validate=True)
    except (binascii.Error, ValueError):
        return None


@rule(
    "content/image-type-mismatch",
    "warning",
    Scope("image", lambda t: (p for p in _binaries(t) if "image/" in str(p.value.get("mimeType")))),
    spec="https://github.com/anthropics/claude-code/issues/11975",
    fix="Set mimeType from the bytes that you send, not from a file name or a constant.",
)
def image_type_mismatch(part: Part, traffic: Traffic) -> Iterator[Problem]:
    """An image's bytes are not of its declared type.

    Anthropic's API refuses the request, and every later turn of that conversation with it.
    """
    declared, data = str(part.value["mimeType"]).lower(), _decoded(_payload(part)[1])
    if data is None or declared not in _SIGNATURES or _SIGNATURES[declared].match(data):
        return
    actual = next((name for name, signature in _SIGNATURES.items() if signature.match(data)), None)
    yield Problem(
        "An image's bytes do not match its mimeType.",
        expected=declared,
        got=actual or f"bytes that start {data[:8]!r}",
        path=("mimeType",),
    )


@rule(
    "content/embedded-resource",
    "note",
    Scope("embedded resource", lambda t: (b for b in _blocks(t) if "resource" in b.value)),
    spec="server/tools#embedded-resources",
    fix="Give an embedded resource a mimeType, and declare the resources capability.",
)
def embedded_resource(block: Part, traffic: Traffic) -> Iterator[Problem]:
    """An embedded resource has no MIME type, or its server does not declare resources."""
    if dig(block.value, "resource", "mimeType") is None:
        yield Problem("An embedded resource has no mimeType.", path=("resource",))
    if traffic.lacks("resources"):
        yield Problem("The server embeds resources, but does not declare that capability.")


@rule(
    "message/meta-key",
    "warning",
    Scope(
        "_meta", lambda t: (p for p in _holders(t) if p.value.keys() & {"_meta", "capabilities"})
    ),
    revisions=since(R2025_06_18),
    spec="basic#meta",
    fix="Name the key like com.example/my-key. An extension's identifier needs the prefix.",
)
def meta_key(part: Part, traffic: Traffic) -> Iterator[Problem]:
    """A key of `_meta`, or an extension's identifier, is not in the required form.

    The form is a MUST, but no client is known to mind, so this is a warning.
    """
    for key in object_at(part.value, "_meta"):
        if not _META_KEY.fullmatch(key):
            sdk = "FastMCP 2 adds this key." if key == "_fastmcp" else ""
            yield Problem(f"The _meta key {brief(key)} is malformed.", path=("_meta", key), sdk=sdk)
    for key in object_at(part.value, "capabilities", "extensions"):
        if not ((match := _META_KEY.fullmatch(key)) and match["prefix"]):
            message = f"The extension identifier {brief(key)} is malformed."
            yield Problem(message, path=("capabilities", "extensions", key))


@rule(
    "message/trace-context",
    "error",
    Scope(
        "trace context", lambda t: (p for p in _holders(t) if dig(p.value, "_meta", "traceparent"))
    ),
    revisions=STATELESS,
    spec="basic#meta",
    fix="Write traceparent as the W3C defines it: 00-TRACE_ID-SPAN_ID-FLAGS, in lower-case hex.",
)
def trace_context(part: Part, traffic: Traffic) -> Iterator[Problem]:
    """`traceparent` is not in the W3C's format."""
    given = part.value["_meta"]["traceparent"]
    if not _TRACEPARENT.fullmatch(str(given)):
        yield Problem("traceparent is malformed.", got=brief(given), path=("_meta", "traceparent"))


@rule(
    "message/icon-source",
    "warning",
    _having("icons"),
    revisions=since(R2025_11_25),
    spec="basic#icons",
    fix="Give each icon an https: or a data: URI.",
)
def icon_source(part: Part, traffic: Traffic) -> Iterator[Problem]:
    """An icon's address is one that clients must refuse. Plain http: is a note."""
    for index, icon in enumerate(objects_at(part.value, "icons")):
        source = str(icon.get("src", "data:")).lower()
        if not source.startswith(("https://", "data:")):
            yield Problem(
                "An icon's src is neither an https: nor a data: URI.",
                got=excerpt(str(icon["src"]), 80),
                path=("icons", index, "src"),
                level="note" if source.startswith("http://") else None,
            )
