"""Where a Python server defines its tools, prompts and resources. Its code is read, never run."""

import ast
import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from mcpjig._report.model import Finding
from mcpjig._transport import python_server
from mcpjig._transport.targets import Hosted, Stdio, Target, python_reference, words_of

MOST_FILES = 200
_KINDS = ("tool", "prompt", "resource")


def located(findings: list[Finding], target: Target) -> list[Finding]:
    """The findings, each with its subject's line if it can be found, or else the server's file."""
    main = _main_file(target) if findings else None
    if main is None:
        return findings
    wanted = {finding.subject for finding in findings} - {"server"}
    places: dict[str, tuple[Path, int]] = {}
    for path in islice(_files_around(main), MOST_FILES):
        if wanted <= places.keys():
            break
        for subject, line in _definitions(path):
            places.setdefault(subject, (path, line))
    found = [places.get(finding.subject, (main, 0)) for finding in findings]
    return [
        replace(finding, file=_shown(path), line=line)
        for finding, (path, line) in zip(findings, found, strict=True)
    ]


def _main_file(target: Target) -> Path | None:
    process = target.process if isinstance(target, Hosted) else target
    if not isinstance(process, Stdio):
        return None
    names = [word for word in words_of(process) if word.endswith(".py")]
    if reference := python_reference(target):
        source = python_server.split(reference)[0]
        stem = source.replace(".", "/")
        spellings = (f"{stem}.py", f"{stem}/__init__.py")
        names = [source, *(f"{root}/{name}" for root in (".", "src") for name in spellings)]
    paths = (Path(process.cwd or "", name) for name in names)
    return next((path for path in paths if os.path.isfile(path)), None)  # noqa: PTH113 (long names)


def _files_around(main: Path) -> Iterator[Path]:
    yield main
    for pattern in ("*.py", "[!.]*/*.py"):
        nearby = sorted(main.parent.glob(pattern))
        yield from (path for path in nearby if path != main and not path.name.startswith("test_"))


def _shown(path: Path) -> str:
    absolute = path.resolve()
    inside = absolute.is_relative_to(Path.cwd())
    return (absolute.relative_to(Path.cwd()) if inside else absolute).as_posix()


def _definitions(path: Path) -> Iterator[tuple[str, int]]:
    """Decorated functions, and calls such as `Tool(name="add")`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            for decorator in node.decorator_list:
                if kind := _kind(decorator):
                    yield f"{kind}:{_given_name(decorator, kind) or node.name}", node.lineno
        elif (
            isinstance(node, ast.Call)
            and (kind := _kind(node))
            and (name := _given_name(node, kind))
        ):
            yield f"{kind}:{name}", node.lineno


def _kind(node: ast.expr) -> str | None:
    callee = node.func if isinstance(node, ast.Call) else node
    name = str(getattr(callee, "attr", None) or getattr(callee, "id", "")).lower()
    return name if name in _KINDS else None


def _given_name(node: ast.expr, kind: str) -> str | None:
    if not isinstance(node, ast.Call):
        return None
    key = "uri" if kind == "resource" else "name"
    given = [keyword.value for keyword in node.keywords if keyword.arg == key] + node.args[:1]
    return next((str(value.value) for value in given if isinstance(value, ast.Constant)), None)
