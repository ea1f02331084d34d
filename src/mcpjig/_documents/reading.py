"""Opening a YAML or JSON file, whichever it is."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from mcpjig import _files
from mcpjig._documents.node import Node
from mcpjig._errors import UsageError
from mcpjig._schema.walking import Path as Steps

if TYPE_CHECKING:
    from mcpjig._documents.yaml_values import Located


def read_document(path: Path, title: str) -> Node:
    """`title` is what errors call the whole, such as "The suite". An empty file holds None."""
    return parse_document(_files.read_text(path), path, title)[0]


def parse_document(text: str, path: Path, title: str) -> tuple[Node, bool]:
    """The root, and whether it was JSON."""
    name = str(path)

    @cache
    def located(text: str) -> "Located":
        # Slow to import, and JSON needs none of it.
        from mcpjig._documents.yaml_values import read_yaml

        return read_yaml(text, name)

    def locate(steps: Steps) -> str:
        try:
            # JSON is YAML too, apart from its tabs.
            place = located(text.replace("\t", " ") if is_json else text)
        except UsageError:
            return f"{name}: "
        for step in steps:
            if step not in place.parts:
                break
            place = place.parts[step]
        return f"{name}:{place.line}: "

    is_json = text.lstrip().startswith(("{", "[", "//", "/*"))
    try:
        value = _files.parse_json(text, name) if is_json else located(text).value
    except UsageError:
        if not is_json or path.suffix.lower() not in (".yaml", ".yml"):
            raise
        is_json, value = False, located(text).value
    return Node(value, (), locate, title), is_json
