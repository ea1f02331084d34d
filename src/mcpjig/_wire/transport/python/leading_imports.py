"""The imports of its SDK that a server makes before any of its own code has had an effect.

Such code may change how the SDK loads, so only these imports are safe to run in advance. The
server's modules are read and never run. `fork_server.py` runs this file in the server's
interpreter, which alone knows where they are, so it imports nothing of mcpjig.
"""

import ast
import contextlib
import site
import sys
import warnings
from collections.abc import Collection, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

_SDKS = {"mcp", "fastmcp"}
# What a module commonly calls to define its names. These change nothing else.
_PURE_FUNCTIONS = frozenset(
    {
        *("getLogger", "getenv", "version", "compile", "Path", "TypeVar", "frozenset"),
        *("dataclass", "field", "Field", "property", "classmethod", "staticmethod"),
    }
)


class _Effect(Exception):
    """The server's own code does something here, or cannot be read."""


def leading_imports(entry: str, folders: list[str], sdk_packages: Collection[str]) -> str:
    """As source code. Empty unless they load an SDK.

    `entry` is a script's absolute path or a module's name. `folders` come first in `sys.path`.
    """
    reader = _ImportReader(folders)
    imports = reader.of_script(Path(entry)) if Path(entry).is_absolute() else reader.of_main(entry)
    statements, packages = [], set()
    unreadable = (ImportError, OSError, SyntaxError, ValueError, RecursionError)
    with warnings.catch_warnings(), contextlib.suppress(_Effect, *unreadable):
        warnings.simplefilter("ignore")
        for package, statement in imports:
            if package in sdk_packages:
                statements.append(statement)
                packages.add(package)
    return "\n".join(statements) if packages & _SDKS else ""


_Imports = Iterator[tuple[str, str]]


class _ImportReader:
    """Yields each library that is imported, in order, with a statement that imports it alone."""

    def __init__(self, folders: list[str]) -> None:
        self._folders = folders
        self._own_packages: set[str] = set()
        self._seen: set[str] = set()

    def of_main(self, module: str) -> _Imports:
        self._own_packages.add(module.partition(".")[0])
        yield from self._of_module(module)

    def of_script(self, script: Path) -> _Imports:
        tree = ast.parse(script.read_bytes())
        if script.suffix != ".py":  # A command that a package installed, to import that package.
            modules = (node.module for node in tree.body if isinstance(node, ast.ImportFrom))
            self._own_packages = {module.partition(".")[0] for module in modules if module}
            self._own_packages -= {*sys.stdlib_module_names, *_SDKS}
        yield from self._of_source(tree, "")

    def _of_module(self, name: str) -> _Imports:
        if parent := name.rpartition(".")[0]:
            yield from self._of_module(parent)
        if name in self._seen:
            return
        self._seen.add(name)
        if not (spec := self._find(name)):
            raise _Effect
        if spec.origin:  # A namespace package has no code.
            package = parent if spec.submodule_search_locations is None else name
            yield from self._of_source(ast.parse(Path(spec.origin).read_bytes()), package)

    def _of_source(self, tree: ast.Module, package: str) -> _Imports:
        for node in tree.body:
            match node:
                case ast.Import(names):
                    for alias in names:
                        yield from self._of_import(alias.name, [], f"import {alias.name}")
                case ast.ImportFrom(module, names, level):
                    name = resolve_name("." * level + (module or ""), package)
                    members = [f"{name}.{alias.name}" for alias in names]
                    yield from self._of_import(name, members, ast.unparse(node))
                case _ if _has_effect(node):
                    raise _Effect

    def _of_import(self, name: str, members: list[str], statement: str) -> _Imports:
        if self._is_library(package := name.partition(".")[0]):
            yield package, statement
        else:
            for module in (name, *filter(self._find, members)):
                yield from self._of_module(module)

    def _is_library(self, package: str) -> bool:
        local = PathFinder.find_spec(package, self._folders)
        if package in self._own_packages or (local and local.origin):
            return False
        installed = [*site.getsitepackages(), site.getusersitepackages()]
        return package in sys.stdlib_module_names or bool(PathFinder.find_spec(package, installed))

    def _find(self, name: str) -> ModuleSpec | None:
        """Unlike `find_spec`, this does not import a module's parents."""
        parent, _, last = name.rpartition(".")
        if not parent:
            return PathFinder.find_spec(name, [*self._folders, *sys.path]) or find_spec(name)
        spec = self._find(parent)
        return spec and PathFinder.find_spec(last, list(spec.submodule_search_locations or ()))


def _has_effect(node: ast.AST) -> bool:
    """Whether running it may do more than define names in its module."""
    called: list[ast.expr] = getattr(node, "decorator_list", [])
    parts = list(ast.iter_child_nodes(node))
    match node:
        case ast.Import() | ast.ImportFrom() | ast.AugAssign() | ast.Raise() | ast.With():
            return True
        case ast.Attribute() | ast.Subscript() if not isinstance(node.ctx, ast.Load):
            return True
        case ast.If(ast.Name("TYPE_CHECKING")):
            parts = [*node.orelse]
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            parts = [part for part in parts if part not in node.body]
        case ast.Call():
            called = [node.func]
    return not all(map(_is_pure, called)) or any(map(_has_effect, parts))


def _is_pure(function: ast.expr) -> bool:
    match function:
        case ast.Name(name) | ast.Attribute(_, name):
            return name in _PURE_FUNCTIONS
        case ast.Call():  # A decorator with arguments.
            return _is_pure(function.func)
    return False
