"""Evals: does a model still pick the right tool, and what does it cost? See docs/evals.md."""

from mcpjig._evals.api import evaluate
from mcpjig._evals.queries import Case
from mcpjig._evals.suite import Suite
from mcpjig._models.conversation import Prompt, Reply, ToolCall, ToolOutput, UserMessage
from mcpjig._models.prices import Price
from mcpjig._models.spend import Usage

__all__ = [
    "Case",
    "Price",
    "Prompt",
    "Reply",
    "Suite",
    "ToolCall",
    "ToolOutput",
    "Usage",
    "UserMessage",
    "evaluate",
]
