"""Opening a YAML or JSON file, whichever it is."""

from functools import partial
from pathlib import Path

from mcpjig import _files
from mcpjig._documents import json_text
from mcpjig._documents.node import Node
from mcpjig._errors import UsageError


def read_document(path: Path, title: str) -> Node:
    """`title` is what errors call the whole, such as "The suite". An empty file holds None."""
    return parse_document(_files.read_text(path), path, title)[0]


def parse_document(text: str, path: Path, title: str) -> tuple[Node, bool]:
    """The root, and whether it was JSON."""
    name = str(path)
    if text.lstrip().startswith(("{", "[", "//", "/*")):
        try:
            value = _files.parse_json(text, name)
        except UsageError:
            if path.suffix.lower() not in (".yaml", ".yml"):
                raise
        else:
            line_of = partial(json_text.line_of, text)
            return Node(value, (), lambda steps: f"{name}:{line_of(steps)}: ", title), True
    # Slow to import, and JSON needs none of it.
    from mcpjig._documents.yaml_values import read_yaml

    root = read_yaml(text, name)
    return Node(root.value, (), lambda steps: f"{name}:{root.line_of(steps)}: ", title), False
