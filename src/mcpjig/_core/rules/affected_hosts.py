"""Which hosts a malformed message, a bad schema or a mismatched result breaks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from mcpjig._core.protocol.jsonrpc import Object, object_at
from mcpjig._core.protocol.shapes.vocabulary import Violation
from mcpjig._core.rules.hosts import HostProfile, hosts_where
from mcpjig._core.rules.scopes import FinalResult
from mcpjig._core.rules.traffic import Traffic
from mcpjig._core.rules.traffic_items import Definition
from mcpjig._core.schema.clients.refusals import Library, codex_defects, compile_defects
from mcpjig._core.schema.clients.validation import as_applied_by
from mcpjig._core.schema.defects import SchemaDefect, dialect_defects
from mcpjig._core.schema.validation import Mismatch, Schema
from mcpjig._core.values.paths import JsonPath

_SCHEMAS = ("inputSchema", "outputSchema")
# What pydantic converts, by the type that was expected.
_CONVERTED = {"a boolean": ("0", "1", '"true"', '"false"', '"True"', '"False"', '"yes"', '"no"')}


def refusing_shape(violation: Violation, traffic: Traffic) -> tuple[str, ...]:
    """The hosts that refuse a message for a violation, whose path starts at a result or a tool."""
    path = violation.path
    # The Python SDK gives isError a default, and does not take null for it.
    is_unset = violation.is_optional and violation.got == "null" and path != ("isError",)

    def refuses(host: HostProfile) -> bool:
        if len(path) > 1 and path[0] in _SCHEMAS and path[0] not in host.needs_object_schemas:
            return False
        if path == ("outputSchema",) and host.retries_without_output_schemas:
            return False
        if path == ("nextCursor",) and is_unset and host.accepts_null_cursor:
            return False
        match host.parser:
            case "zod":
                is_number = violation.expected == "an integer" and violation.got[0].isdigit()
                return not (is_number or (path == ("content",) and violation.missing))
            case "pydantic":
                return not (is_unset or violation.got in _CONVERTED.get(violation.expected, ()))
        return host.parser == "serde" and path == ("content",) and not violation.missing

    return hosts_where(refuses, traffic)


@dataclass(frozen=True)
class _Applied:
    """An output schema in one library."""

    document: Object
    library: Library

    @cached_property
    def defects(self) -> list[SchemaDefect]:
        return compile_defects(self.document, self.library)

    @cached_property
    def schema(self) -> Schema:
        return as_applied_by(self.document, self.library)


def _applied(tool: Definition, library: Library, traffic: Traffic) -> _Applied:
    new = _Applied(object_at(tool.value, "outputSchema"), library)
    applied: _Applied = traffic.cache.setdefault((tool, library), [new])[0]
    return applied


def schema_refusals(
    tool: Definition, host: HostProfile, traffic: Traffic
) -> Iterator[SchemaDefect]:
    """What in a tool's schemas makes a host lose it. The paths start at the tool."""
    if host.parses_input_schemas:
        for defect in traffic.analysed(codex_defects, object_at(tool.value, "inputSchema")):
            yield SchemaDefect(("inputSchema", *defect.path), defect.message, defect.value)
    if host.foresees_anthropic and "$schema" not in (
        schema := object_at(tool.value, "inputSchema")
    ):
        for defect in traffic.analysed(dialect_defects, schema, any_dialect=False):
            yield SchemaDefect(("inputSchema", *defect.path), defect.message, defect.value)
    library = host.library_on(traffic)
    if library and host.bad_schema_loses and object_at(tool.value, "outputSchema"):
        for defect in _applied(tool, library, traffic).defects:
            if not (host.retries_without_output_schemas and defect.path[-1:] == ("$ref",)):
                yield SchemaDefect(("outputSchema", *defect.path), defect.message, defect.value)


def refusing_schema(tool: Definition, path: JsonPath, traffic: Traffic) -> tuple[str, ...]:
    """The hosts that lose a tool for the keyword at this path."""

    def refuses(host: HostProfile) -> bool:
        return any(defect.path == path for defect in schema_refusals(tool, host, traffic))

    return hosts_where(refuses, traffic)


def validates(final: FinalResult, host: HostProfile, traffic: Traffic) -> bool:
    """Whether a host holds this result to its tool's output schema."""
    tool = traffic.tool_before(final.tool_name, final.call.request.number)
    if not (tool and host.library_on(traffic) and object_at(tool.value, "outputSchema")):
        return False
    is_on = {
        "first": "cursor" not in tool.page.params,
        "last": "nextCursor" not in tool.page.result,
        "every": True,
    }
    is_error = final.result.get("isError") is True
    return is_on[host.validates_page] and (host.validates_errors or not is_error)


def mismatches_in(host: HostProfile, final: FinalResult, traffic: Traffic) -> list[Mismatch]:
    """Why a host refuses a result's structured content. Empty if it cannot compile the schema."""
    tool = traffic.tool_before(final.tool_name, final.call.request.number)
    if not (tool and host.library and validates(final, host, traffic)):
        return []
    applied = _applied(tool, host.library, traffic)
    return [] if applied.defects else applied.schema.mismatches(final.result["structuredContent"])
