"""The types that mcpjig returns, hands to callbacks or gives as fixtures, for annotations."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from mcpjig._client.arguments import ArgumentViolation
from mcpjig._client.calls import Task
from mcpjig._client.subscription import Subscription
from mcpjig._client.sync_client import SyncSubscription, SyncTask
from mcpjig._client.views import (
    Completion,
    Content,
    ElicitationRequest,
    LogMessage,
    Notification,
    Progress,
    Prompt,
    PromptArgument,
    PromptMessage,
    PromptResult,
    Resource,
    ResourceContents,
    ResourceTemplate,
    SamplingRequest,
    ServerInfo,
    Tool,
    ToolAnnotations,
)
from mcpjig._report.model import Case, Table
from mcpjig._transport.seam import Reply

if _TYPE_CHECKING:
    from mcpjig._bench.timing.benchmark import Benchmark
    from mcpjig._bench.timing.results import Comparison, ConcurrentTimings, Timings
    from mcpjig._mock.authorization.issuer import IssuedToken
    from mcpjig._mock.context import MockContext
    from mcpjig._mock.stubs import Stub
    from mcpjig._models.spender import Spender
    from mcpjig._pytest.engine.handlers import Handlers
    from mcpjig._pytest.engine.matrix import Variant
    from mcpjig._pytest.engine.serving import JigTarget
    from mcpjig._serve.journal import ReceivedCall
else:
    # These load more than a user of the client alone should wait for.
    _LAZY = {
        "Benchmark": "_bench.timing.benchmark",
        "Comparison": "_bench.timing.results",
        "ConcurrentTimings": "_bench.timing.results",
        "Handlers": "_pytest.engine.handlers",
        "IssuedToken": "_mock.authorization.issuer",
        "JigTarget": "_pytest.engine.serving",
        "MockContext": "_mock.context",
        "ReceivedCall": "_serve.journal",
        "Spender": "_models.spender",
        "Stub": "_mock.stubs",
        "Timings": "_bench.timing.results",
        "Variant": "_pytest.engine.matrix",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'mcpjig.types' has no attribute {name!r}")
        return getattr(_import_module(f"mcpjig.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "ArgumentViolation",
    "Benchmark",
    "Case",
    "Comparison",
    "Completion",
    "ConcurrentTimings",
    "Content",
    "ElicitationRequest",
    "Handlers",
    "IssuedToken",
    "JigTarget",
    "LogMessage",
    "MockContext",
    "Notification",
    "Progress",
    "Prompt",
    "PromptArgument",
    "PromptMessage",
    "PromptResult",
    "ReceivedCall",
    "Reply",
    "Resource",
    "ResourceContents",
    "ResourceTemplate",
    "SamplingRequest",
    "ServerInfo",
    "Spender",
    "Stub",
    "Subscription",
    "SyncSubscription",
    "SyncTask",
    "Table",
    "Task",
    "Timings",
    "Tool",
    "ToolAnnotations",
    "Variant",
]
