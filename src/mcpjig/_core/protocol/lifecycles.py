"""How a client opens a conversation, and what each of its requests carries, in either era."""

from dataclasses import dataclass

from mcpjig._core.protocol import headers, meta
from mcpjig._core.protocol.jsonrpc import Object, dig, object_at
from mcpjig._core.protocol.quoting import excerpt
from mcpjig._core.protocol.revisions import Revision
from mcpjig._version import __version__

CLIENT_INFO = {"name": "mcpjig", "version": __version__}


@dataclass
class Handshake:
    """The client introduces itself once, with `initialize`."""

    revision: Revision
    capabilities: Object

    opening_method = "initialize"
    ping_method = "ping"

    def opening_params(self) -> Object:
        return {
            "protocolVersion": self.revision.name,
            "capabilities": self.capabilities,
            "clientInfo": CLIENT_INFO,
        }

    def with_meta(self, params: Object | None) -> Object | None:
        return params

    def headers(self, method: object, params: Object | None) -> dict[str, str]:
        return {} if method == self.opening_method else {headers.VERSION: self.revision.name}


@dataclass
class Stateless:
    """The client introduces itself in every request."""

    revision: Revision
    capabilities: Object
    log_level: str | None = None

    opening_method = ping_method = "server/discover"

    def opening_params(self) -> Object:
        return {}

    def with_meta(self, params: Object | None) -> Object:
        """`params` with this revision's `_meta`. Keys that the caller gave win."""
        defaults = {
            meta.PROTOCOL_VERSION: self.revision.name,
            meta.CLIENT_CAPABILITIES: self.capabilities,
            meta.CLIENT_INFO: CLIENT_INFO,
        }
        if self.log_level:
            defaults[meta.LOG_LEVEL] = self.log_level
        return {**(params or {}), "_meta": defaults | object_at(params, "_meta")}

    def headers(self, method: object, params: Object | None) -> dict[str, str]:
        mirrored = headers.mirrored(method, params) if isinstance(method, str) else {}
        return {headers.VERSION: self.revision.name, **mirrored}


Lifecycle = Handshake | Stateless


def server_info(opening_result: Object) -> Object:
    handshake_info = object_at(opening_result, "serverInfo")
    return handshake_info or object_at(opening_result, "_meta", meta.SERVER_INFO)


def server_label(opening_result: Object) -> str:
    info = server_info(opening_result)
    return excerpt(f"{info.get('name', 'A server with no name')} {info.get('version', '')}".strip())


def offered_versions(response: Object | None) -> list[str]:
    """The versions that a server names in its answer to either opening request."""
    result, data = dig(response, "result"), dig(response, "error", "data")
    named = dig(result, "supportedVersions") or dig(data, "supported")
    candidates = named if isinstance(named, list) else [dig(result, "protocolVersion")]
    return [version for version in candidates if isinstance(version, str)]
