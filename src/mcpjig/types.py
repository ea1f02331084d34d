"""The types that mcpjig returns or hands to callbacks, for use in annotations."""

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

__all__ = [
    "ArgumentViolation",
    "Case",
    "Completion",
    "Content",
    "ElicitationRequest",
    "LogMessage",
    "Notification",
    "Progress",
    "Prompt",
    "PromptArgument",
    "PromptMessage",
    "PromptResult",
    "Reply",
    "Resource",
    "ResourceContents",
    "ResourceTemplate",
    "SamplingRequest",
    "ServerInfo",
    "Subscription",
    "SyncSubscription",
    "SyncTask",
    "Task",
    "Tool",
    "ToolAnnotations",
]
