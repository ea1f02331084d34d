"""A text to copy or save."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Export:
    filename: str
    text: str
    notes: list[str]
    """What the user must know to use it, with commands in backticks."""
