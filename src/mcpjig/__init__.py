"""A test toolkit for Model Context Protocol servers and the agents that use them."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from mcpjig._version import __version__ as __version__

if _TYPE_CHECKING:
    from mcpjig._auth.oauth import OAuth as OAuth
    from mcpjig._bench.api import bench as bench
    from mcpjig._cassette.cassette import Cassette as Cassette
    from mcpjig._check.api import check as check
    from mcpjig._client.client import Client as Client
    from mcpjig._client.sync_client import SyncClient as SyncClient
    from mcpjig._client.tool_result import ToolResult as ToolResult
    from mcpjig._drift.api import diff as diff
    from mcpjig._drift.snapshot import Snapshot as Snapshot
    from mcpjig._errors import Error as Error
    from mcpjig._errors import ProtocolError as ProtocolError
    from mcpjig._errors import RequestTimeout as RequestTimeout
    from mcpjig._errors import RpcError as RpcError
    from mcpjig._errors import ToolError as ToolError
    from mcpjig._errors import TransportError as TransportError
    from mcpjig._errors import UsageError as UsageError
    from mcpjig._fuzz.api import fuzz as fuzz
    from mcpjig._mock.authorization.server import MockAuthServer as MockAuthServer
    from mcpjig._mock.server import MockServer as MockServer
    from mcpjig._report.model import Finding as Finding
    from mcpjig._report.model import Report as Report
    from mcpjig._serve.faults import Fault as Fault
    from mcpjig._transcript.transcript import Transcript as Transcript
    from mcpjig._transport.targets import Http as Http
    from mcpjig._transport.targets import Stdio as Stdio

# Each name is imported on first use, so that `import mcpjig` costs next to nothing.
_HOMES = {
    "Cassette": "_cassette.cassette",
    "Client": "_client.client",
    "Error": "_errors",
    "Fault": "_serve.faults",
    "Finding": "_report.model",
    "Http": "_transport.targets",
    "MockAuthServer": "_mock.authorization.server",
    "MockServer": "_mock.server",
    "OAuth": "_auth.oauth",
    "ProtocolError": "_errors",
    "Report": "_report.model",
    "RequestTimeout": "_errors",
    "RpcError": "_errors",
    "Snapshot": "_drift.snapshot",
    "Stdio": "_transport.targets",
    "SyncClient": "_client.sync_client",
    "ToolError": "_errors",
    "ToolResult": "_client.tool_result",
    "Transcript": "_transcript.transcript",
    "TransportError": "_errors",
    "UsageError": "_errors",
    "bench": "_bench.api",
    "check": "_check.api",
    "diff": "_drift.api",
    "fuzz": "_fuzz.api",
}

if not _TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'mcpjig' has no attribute {name!r}")
        globals()[name] = value = getattr(_import_module(f"mcpjig.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
