"""What is wrong with one call, going by its own outcome."""

import re
from collections.abc import Iterator
from copy import deepcopy
from fnmatch import fnmatchcase

from mcpjig._fuzz import rules
from mcpjig._fuzz.plan import Plan
from mcpjig._fuzz.rules import Fault
from mcpjig._fuzz.runtime_errors import gist, is_bare_exception, is_fault, own_words
from mcpjig._fuzz.steps import Outcome
from mcpjig._fuzz.tracebacks import Raised, raised_in
from mcpjig._protocol.error_texts import STACK_FRAME, names_argument, telling_words
from mcpjig._protocol.jsonrpc import INTERNAL_ERROR, Object, object_at
from mcpjig._protocol.quoting import excerpt
from mcpjig._rules.rule import Problem
from mcpjig._rules.traffic_rules.tool_results import output_schema, stack_trace
from mcpjig._schema.places import leaves
from mcpjig._schema.shapes import Shape
from mcpjig._schema.strings import kind_of
from mcpjig._schema.walking import subschemas

# mcp 2, and fastmcp when it masks errors, say only this of an exception that is no ToolError.
_MASKED = re.compile(r"(?:Error (?:calling|executing) tool \S+?:? ?)+")
_CAUGHT_BY_FASTMCP = "Error calling tool "
_OUTPUT_REFUSED = re.compile(
    r"Output validation error|Invalid structured content|no structured content was|"
    r"result contains a non-finite float|structured_content must be a dict|"
    r"Invalid tools/call result|validation errors? for \w+Output\n|validating tool output"
)
_PYDANTIC = re.compile(r"\d+ validation errors? for ([^\n]+)\n(\w*)")
_GARBAGE = re.compile(
    r"\bNaN\b|\[object Object\]|\bInvalid Date\b|(?<!is )(?<!are )(?<!be )(?<!was )(?<!as )"
    r"(?:\bundefined\b(?! [a-z]{2,}(?: |$))|\bInfinity\b(?! \w))|^nan$"
)
_LONGEST_GARBAGE = 600


def faults_of(outcome: Outcome, tool: Object, plan: Plan) -> list[Fault]:
    """They include those of the wire, which the outcome comes with."""
    if outcome.was_fatal:
        return [death_of(outcome)]
    if outcome.ending == "slow":
        return []
    faults = list(outcome.faults)
    if outcome.ending == "unreadable":
        problem = Problem("The call got no readable answer.", got=outcome.text)
        return faults or [Fault(rules.BROKEN_REPLY, problem)]
    if outcome.worked:
        has_error = any(fault.level == "error" for fault in faults)
        return faults if has_error else [*faults, *_of_result(outcome, tool, plan)]
    if any(pattern.search(outcome.text) for pattern in plan.expected_errors):
        return [fault for fault in faults if fault.rule is not stack_trace]
    if fault := _of_error(outcome, tool):
        return [fault, *(it for it in faults if it.rule is not stack_trace)]
    return faults


def death_of(outcome: Outcome) -> Fault:
    if outcome.ending == "hung":
        got = f"nothing in {outcome.seconds:.0f} s"
        return Fault(rules.HANG, Problem("The call was never answered.", got=got))
    headline, *rest = outcome.text.splitlines()
    details = [line for line in rest if "while waiting for" not in line]
    # The end of stderr may be about earlier calls.
    got = "\n".join([headline, *(details if outcome.stderr.strip() else ())])
    return Fault(rules.CRASH, Problem("The call killed the server.", got=got), headline)


def garbage_in(text: str) -> str:
    """A word like NaN in a short result, or nothing."""
    found = _GARBAGE.search(text) if len(text) < _LONGEST_GARBAGE else None
    return found[0] if found else ""


def _sent(outcome: Outcome) -> list[str]:
    found = leaves(outcome.step.arguments)
    return [it for path, value in found for it in (value, path[-1]) if isinstance(it, str)]


def _of_error(outcome: Outcome, tool: Object) -> Fault | None:
    text = outcome.text.strip()
    if _is_refused_output(text, tool):
        message = "The tool's result did not fit its output type, so the SDK sent an error."
        return Fault(output_schema, Problem(message, got=excerpt(text, 400)))
    is_masked = _MASKED.fullmatch(text) is not None
    raised = raised_in(outcome.stderr) if is_masked or text.startswith(_CAUGHT_BY_FASTMCP) else None
    if raised and raised.is_deliberate and is_masked and raised.message:
        message = "The SDK hid the error's text from the model, since it was not a ToolError."
        return Fault(rules.VAGUE_ERROR, Problem(message, got=f"{text} ({raised})"), "masked")
    if raised and (is_masked or _was_unhandled(raised, outcome, tool)):
        got = excerpt(str(raised), 400)
        return _exception(outcome, raised.type, got, f"{raised.type} {raised.place}")
    if is_masked or (not raised and _reads_as_exception(outcome, tool)):
        varying = set(_sent(outcome)) - _declared_names(tool)
        return _exception(outcome, "", excerpt(text, 400), gist(text, varying))
    if STACK_FRAME.search(text) and not outcome.is_error:
        return Fault(stack_trace, Problem("A result holds a stack trace.", got=excerpt(text)))
    if outcome.is_error and not _says_anything(outcome):
        if outcome.code == INTERNAL_ERROR or re.search(r"(?i)internal|unexpected", text):
            return _exception(outcome, "", excerpt(text), "")
        problem = Problem("The error does not say what went wrong.", got=excerpt(text) or "no text")
        return Fault(rules.VAGUE_ERROR, problem)
    return None


def _is_refused_output(text: str, tool: Object) -> bool:
    model = _PYDANTIC.match(own_words(text))
    is_output = model and model[1] == object_at(tool, "outputSchema").get("title")
    return bool(_OUTPUT_REFUSED.search(text[:300]) or (is_output and not _is_of_input(text, tool)))


def _was_unhandled(raised: Raised, outcome: Outcome, tool: Object) -> bool:
    if raised.is_deliberate:
        return is_fault(outcome.text) or (
            raised.type != "ValueError" and is_bare_exception(outcome.text, _sent(outcome))
        )
    if raised.type == "AssertionError":
        return not _names_an_argument(outcome, raised.message)
    # What the system says of a file or a socket is as good as an author's words.
    is_systems = re.match(r"\[(?:Errno|WinError) ", raised.message)
    return not (is_systems or _is_of_input(outcome.text, tool))


def _reads_as_exception(outcome: Outcome, tool: Object) -> bool:
    text = outcome.text.strip()
    if _PYDANTIC.match(own_words(text)):
        return not (outcome.step.wrong or _is_of_input(text, tool))
    # fastmcp sends a ToolError's text as it is, and puts its own words before any other.
    is_fastmcp = any("fastmcp" in key for key in object_at(tool, "_meta"))
    is_authors = (is_fastmcp and not text.startswith(_CAUGHT_BY_FASTMCP)) or (
        not outcome.is_error and text.lower().startswith("error: division by zero")
    )
    return is_fault(text) or (not is_authors and is_bare_exception(text, _sent(outcome)))


def _is_of_input(text: str, tool: Object) -> bool:
    """Whether it is pydantic's complaint about an argument, and so of use to the model."""
    model = _PYDANTIC.match(own_words(text))
    if model is None:
        return False
    is_signature = re.search(r"^call\[|Arguments$", model[1])
    return bool(is_signature or not model[2]) or model[2] in _declared_names(tool)


def _declared_names(tool: Object) -> set[str]:
    schemas = subschemas(tool.get("inputSchema"))
    return {name for _, schema in schemas for name in object_at(schema, "properties")}


def _says_anything(outcome: Outcome) -> bool:
    has_more = outcome.result and outcome.result.structured_content
    return bool(has_more or telling_words(outcome.text)) or _names_an_argument(
        outcome, outcome.text
    )


def _names_an_argument(outcome: Outcome, text: str) -> bool:
    names = (step for path, _ in leaves(outcome.step.arguments) for step in path)
    return any(isinstance(name, str) and names_argument(text, name) for name in names)


def _exception(outcome: Outcome, kind: str, got: str, cause: str) -> Fault:
    wrong = outcome.step.wrong
    raised = f"raised an unhandled {kind or 'exception'}"
    did = raised if outcome.is_error else "returned what reads as an exception's text"
    message = f"{'An invalid' if wrong else 'A valid'} call {did}."
    expected = f"an error about {wrong}" if wrong else ""
    return Fault(rules.UNHANDLED_EXCEPTION, Problem(message, expected=expected, got=got), cause)


def _of_result(outcome: Outcome, tool: Object, plan: Plan) -> Iterator[Fault]:
    if outcome.step.wrong:
        return
    if (garbage := garbage_in(outcome.text)) and not _is_explained(garbage, outcome, tool):
        problem = Problem(f"A valid call gave {garbage} as a value.", got=excerpt(outcome.text))
        # One division by zero gives both.
        yield Fault(rules.GARBAGE_RESULT, problem, garbage.replace("Infinity", "NaN"))
    assert outcome.result
    for index, (pattern, invariant) in enumerate(plan.invariants):
        if pattern == outcome.step.tool or fnmatchcase(outcome.step.tool, pattern):
            try:
                holds, why = invariant(deepcopy(outcome.step.arguments), outcome.result), ""
            except (KeyboardInterrupt, SystemExit):
                raise
            except BaseException as error:  # pytest.fail raises no Exception
                holds, why = False, f"\n{excerpt(f'{type(error).__name__}: {error}'.rstrip(': '))}"
            if holds is False:
                name = getattr(invariant, "__name__", "<lambda>").replace(
                    "<lambda>", "that you gave"
                )
                got = f"{excerpt(outcome.text or outcome.substance, 400)}{why}"
                problem = Problem(f"A result breaks the invariant {name}.", got=got)
                yield Fault(rules.INVARIANT, problem, str(index))


def _is_explained(word: str, outcome: Outcome, tool: Object) -> bool:
    """The tool may echo the word, document it, read it in a file, or be given too much."""
    said = " ".join([*_sent(outcome), str(tool.get("description"))]).casefold()
    numbers = [abs(n) for _, n in leaves(outcome.step.arguments) if isinstance(n, int | float)]
    names = (str(path[-1]) for path, _ in leaves(outcome.step.arguments))
    if any(kind_of(Shape(()), name) in ("path", "uri") for name in names):
        return True
    return word.casefold() in said or (word == "Infinity" and max(numbers, default=0) > 100)
