"""The types that mcpjig returns or hands to callbacks, for use in annotations."""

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
from mcpjig._report.model import Case
from mcpjig._transport.seam import Reply

if _TYPE_CHECKING:
    from mcpjig._mock.context import MockContext
    from mcpjig._mock.stubs import Stub
    from mcpjig._serve.journal import ReceivedCall
else:
    # These load the schema validator, which a user of the client alone should not wait for.
    _LAZY = {
        "MockContext": "_mock.context",
        "ReceivedCall": "_serve.journal",
        "Stub": "_mock.stubs",
    }

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'mcpjig.types' has no attribute {name!r}")
        return getattr(_import_module(f"mcpjig.{_LAZY[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "ArgumentViolation",
    "Case",
    "Completion",
    "Content",
    "ElicitationRequest",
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
    "Stub",
    "Subscription",
    "SyncSubscription",
    "SyncTask",
    "Task",
    "Tool",
    "ToolAnnotations",
]
