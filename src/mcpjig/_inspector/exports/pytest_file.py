"""A run as a test that repeats it, and expects what came of it."""

import math
import re
from collections.abc import Iterator

from mcpjig._config.config import Config
from mcpjig._config.servers import Server
from mcpjig._errors import RpcError, UsageError
from mcpjig._inspector.exports.export import Export
from mcpjig._inspector.exports.python_source import (
    INDENT,
    Brackets,
    Source,
    call,
    laid_out,
    literal,
    prefixed,
    string,
)
from mcpjig._inspector.exports.server_marker import server_marker
from mcpjig._inspector.exports.variables import Variables
from mcpjig._inspector.runs import Run
from mcpjig._protocol.jsonrpc import Object, dig, objects_at

_CLIENT_METHODS = {"tool": "call_tool", "resource": "read_resource", "prompt": "get_prompt"}
_DEFAULT_TIMEOUT = 30
# A larger value is asserted in part, so that the test stays one that a person will read.
_LARGEST_LITERAL = 4000
_LONG_TEXT_START = 200
_LONG_LIST_START = 3


def export(run: Run, server: Server, config: Config) -> Export:
    if run.status != "done" and not isinstance(run.failure, RpcError):
        raise UsageError("Only a call that the server answered can become a test.")
    variables = Variables(run.link.recorder.redactor)
    variables.learn([run.arguments, run.result, run.answers])
    words = re.findall("[a-z0-9]+", run.link.recorder.redactor.text(run.name).lower())
    name = "_".join(["test", *(words or [run.kind])])[:60]
    marker, imports = server_marker(server, config, run.link.session.revision, variables)
    markers = [laid_out(it) for it in (marker, *_client_marker(run, variables))]
    body = list(_body(run, variables))
    imports |= {"RpcError"} if run.failure else set()
    imports |= {"itertools"} if any(map(_differ, run.answers.values())) else set()
    imports |= {"os"} if variables else set()
    text = "\n".join([_imports(imports), "", "", *markers, f"def {name}(jig_client):", *body, ""])
    where = "the folder of your mcpjig config" if config.path else "the inspector's folder"
    notes = [f"Save it in your project, and run `pytest` in {where}.", *variables.notes()]
    return Export(f"{name}.py", text, notes)


def _imports(names: set[str]) -> str:
    standard = [f"import {name}" for name in sorted(names) if name.islower()]
    ours = ", ".join(name for name in sorted(names) if not name.islower())
    others = ["import pytest", *([f"from mcpjig import {ours}"] if ours else [])]
    return "\n".join([*standard, *([""] if standard else []), *others])


def _client_marker(run: Run, variables: Variables) -> Iterator[Source]:
    options: dict[str, Source] = {}
    for kind, answers in run.answers.items():
        sources = [literal(_as_argument(kind, answer), variables) for answer in answers]
        options[kind] = sources[0]
        if _differ(answers):
            options[kind] = Brackets(
                "lambda _, answers=itertools.cycle([", sources, "]): next(answers)"
            )
    if run.seconds > _DEFAULT_TIMEOUT / 2 and not run.answers:
        options["timeout"] = str(math.ceil(2 * run.seconds))
    if options:
        yield call("@pytest.mark.jig_client", **options)


def _differ(answers: list[Object]) -> bool:
    return any(answer != answers[0] for answer in answers)


def _as_argument(kind: str, answer: Object) -> object:
    """An answer in the shortest form that a client takes."""
    if kind == "sampling":
        return dig(answer, "content", "text") or ""
    content = answer.get("content")
    return answer["action"] if content is None else answer if "action" in content else content


def _body(run: Run, variables: Variables) -> Iterator[str]:
    arguments = (
        [run.name, run.arguments] if run.arguments and run.kind != "resource" else [run.name]
    )
    request = call(
        f"jig_client.{_CLIENT_METHODS[run.kind]}", *(literal(it, variables) for it in arguments)
    )
    if isinstance(run.failure, RpcError):
        yield f"{INDENT}with pytest.raises(RpcError) as refusal:"
        yield laid_out(request, 2 * INDENT)
        expected: list[tuple[str, object]] = [("refusal.value.code", run.failure.code)]
    else:
        yield laid_out(prefixed("result = ", request), INDENT)
        if result := run.tool_result:
            yield INDENT + (
                "assert result.is_error"
                if result.is_error
                else "assert not result.is_error, result.text"
            )
        expected = _expected(run)
    for expression, value in expected:
        for assertion in _assertions(expression, value, variables):
            yield laid_out(assertion, INDENT)


def _expected(run: Run) -> list[tuple[str, object]]:
    if (result := run.tool_result) is None:
        if run.kind == "resource":
            return [("result", objects_at(run.result, "contents"))]
        return [("result.messages", objects_at(run.result, "messages"))]
    if result.structured_content is not None and not result.is_error:
        media = any(block.get("type") != "text" for block in result.content)
        return [
            ("result.data", result.data),
            *([("result.content", result.content)] if media else []),
        ]
    if result.content and all(block.get("type") == "text" for block in result.content):
        return [("result.text", result.text)]
    return [("result.content", result.content)]


def _assertions(expression: str, value: object, variables: Variables) -> Iterator[Source]:
    """Equality if the value is small and holds no secret, and else claims about its parts."""
    if value is None or isinstance(value, bool):
        yield f"assert {expression} is {value}"
    elif len(repr(value)) <= _LARGEST_LITERAL and not variables.hides(value):
        yield prefixed(f"assert {expression} == ", literal(value, variables))
    elif isinstance(value, dict):
        for key, member in value.items():
            if not variables.hides({key: member if isinstance(member, str) else None}):
                yield from _assertions(f"{expression}[{string(key)}]", member, variables)
            elif not variables.hides(key):
                yield f"assert {string(key)} in {expression}"
    elif isinstance(value, list):
        yield f"assert len({expression}) == {len(value)}"
        for index, item in enumerate(value[:_LONG_LIST_START]):
            yield from _assertions(f"{expression}[{index}]", item, variables)
    elif isinstance(value, str) and (start := variables.start_of(value)[:_LONG_TEXT_START]):
        yield call(f"assert {expression}.startswith", string(start))
    else:
        yield f"assert {expression}"
