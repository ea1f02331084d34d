"""Legal definitions that a model provider or a host refuses or cuts.

What a provider refuses is a warning. What one host dislikes is a note, unless portability to that
host was asked for. Every limit here has a source.
"""

import json
import re
from collections.abc import Iterator
from functools import partial

from mcpjig._core.protocol.jsonrpc import dig, object_at
from mcpjig._core.protocol.lifecycles import server_info
from mcpjig._core.protocol.listings import TOOLS
from mcpjig._core.protocol.quoting import brief, listed
from mcpjig._core.rules.definition_rules.validity import LEGAL_TOOL_NAME
from mcpjig._core.rules.hosts import hosts_where
from mcpjig._core.rules.rule import Problem, Scope, rule
from mcpjig._core.rules.scopes import EACH_TOOL, TOOL_LISTING
from mcpjig._core.rules.traffic import Traffic
from mcpjig._core.rules.traffic_items import Definition, Listing, RpcExchange
from mcpjig._core.schema.defects import dialect_defects
from mcpjig._core.schema.dialects import DRAFT_7, DRAFT_2020
from mcpjig._core.schema.regex.parsing import has_lookaround
from mcpjig._core.schema.walking import subschemas, types_of

_ANTHROPIC_TOOLS = "https://platform.claude.com/docs/en/agents-and-tools/tool-use/define-tools"
_OPENAI_FUNCTIONS = (
    "https://github.com/openai/openai-python/blob/main/src/openai/types/shared_params/"
    "function_definition.py"
)
_GEMINI_TYPES = "https://github.com/googleapis/python-genai/blob/main/google/genai/types.py"
_CLAUDE_CODE = "https://code.claude.com/docs/en/mcp"
_VSCODE_IDS = (
    "https://github.com/microsoft/vscode/blob/main/src/vs/workbench/contrib/mcp/common/mcpServer.ts"
)
_VSCODE_SCHEMAS = (
    "https://github.com/microsoft/vscode-copilot-chat/blob/main/src/extension/tools/common/"
    "toolSchemaNormalizer.ts"
)
_CURSOR_NAMES = "https://github.com/ComposioHQ/composio/issues/2788"
_GEMINI_CLI = (
    "https://github.com/google-gemini/gemini-cli/blob/main/packages/core/src/tools/mcp-tool.ts"
)

_ANTHROPIC_KEY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_OPENAI_NAME_LENGTH = 64
_MAX_TOOLS = 128
_CLAUDE_CODE_TEXT = 4096
_CODEX_SCHEMA_BYTES = 5000
_NOT_IN_GEMINI_PARAMETERS = (
    *("$ref", "$schema", "const", "additionalProperties", "propertyNames", "exclusiveMinimum"),
)


@rule(
    "portability/tool-name",
    "warning",
    EACH_TOOL,
    spec=_ANTHROPIC_TOOLS,
    fix="Start the name with a letter, go on with letters, digits and underscores, and keep it "
    "short.",
)
def tool_name(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A tool's name is legal in MCP, but a provider refuses it.

    Anthropic and OpenAI refuse a dot, OpenAI more than 64 characters, and Gemini a name that starts
    with neither a letter nor an underscore.
    """
    name = tool.name
    if not LEGAL_TOOL_NAME.fullmatch(name):
        return
    problem = partial(Problem, got=brief(name), path=("name",))
    if "." in name:
        yield problem("Anthropic and OpenAI refuse a tool name with a dot.")
    if len(name) > _OPENAI_NAME_LENGTH:
        message = f"OpenAI refuses a tool name of over {_OPENAI_NAME_LENGTH} characters."
        yield problem(message, link=_OPENAI_FUNCTIONS)
    if not (name[0].isalpha() or name[0] == "_"):
        message = "Gemini refuses a tool name that starts with neither a letter nor an underscore."
        yield problem(message, link=_GEMINI_TYPES)


@rule(
    "portability/long-name",
    "warning",
    EACH_TOOL,
    spec=_VSCODE_IDS,
    fix="Shorten the tool's name, or the server's. 46 characters are safe in VS Code.",
)
def long_name(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """With the server's name before it, a tool's name is too long for a host.

    VS Code and Gemini CLI cut it, and Cursor and Claude Code leave the tool out. The user chooses
    the server's name, so the one that the server reports stands in for it. This is a note, unless
    `--portable-to` names the host.
    """
    server = str(server_info(traffic.opening.result if traffic.opening else {}).get("name", ""))
    own, both = len(tool.name), len(server) + len(tool.name)
    limits = (
        ("vscode", "VS Code may cut", own > 46, _VSCODE_IDS),
        ("cursor", "Cursor leaves out", both >= 60, _CURSOR_NAMES),
        ("gemini-cli", "Gemini CLI cuts", both + len("mcp__") > 63, _GEMINI_CLI),
        ("claude-code", "Claude Code leaves out", both + len("mcp____") > 128, _CLAUDE_CODE),
    )
    for host, treatment, too_long, link in limits:
        if too_long:
            got = f"{own} characters, and {both} with the server's name"
            yield Problem(
                f"{treatment} a tool with so long a name.",
                got=got,
                link=link,
                hosts=(host,),
                on_request=True,
            )


@rule(
    "portability/argument-name",
    "warning",
    EACH_TOOL,
    spec="https://github.com/anthropics/claude-code/issues/79418",
    fix="Name arguments with letters, digits and underscores, in at most 64 characters.",
)
def argument_name(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """An argument has a name that Anthropic refuses.

    One such name, like `$filter` or `ids[]`, fails the whole request. Claude Code leaves the tool
    out.
    """
    hosts = hosts_where(lambda host: host.foresees_anthropic, traffic)
    for name in object_at(tool.value, "inputSchema", "properties"):
        if not _ANTHROPIC_KEY.fullmatch(name):
            message = f"Anthropic refuses the argument name {brief(name)}."
            yield Problem(message, path=("inputSchema", "properties", name), hosts=hosts)


@rule(
    "portability/root-combinator",
    "warning",
    EACH_TOOL,
    spec="https://github.com/makenotion/notion-mcp-server/issues/341",
    fix="Make the root a plain object. Say in the descriptions which arguments go together, and "
    "check that in the tool.",
)
def root_combinator(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """An input schema has `anyOf`, `oneOf`, `allOf`, `not`, `enum` or `const` at its root.

    OpenAI's Chat Completions refuse all six, and Anthropic the first three.
    """
    schema = object_at(tool.value, "inputSchema")
    for keyword in ("anyOf", "oneOf", "allOf", "not", "enum", "const"):
        if keyword in schema:
            who = "Anthropic and OpenAI refuse" if keyword.endswith("Of") else "OpenAI refuses"
            message = f"{who} an inputSchema with {keyword} at its root."
            yield Problem(message, got=brief(schema[keyword]), path=("inputSchema", keyword))


@rule(
    "portability/array-without-items",
    "warning",
    EACH_TOOL,
    spec="https://github.com/spacelift-io/spacectl/issues/402",
    fix='Say what the array holds, as in "items": {"type": "string"}.',
)
def array_without_items(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """An array in an input schema has no `items`. OpenAI and VS Code refuse the tool."""
    for path, schema in subschemas(tool.value.get("inputSchema")):
        if path and "array" in types_of(schema) and "items" not in schema:
            who = "OpenAI and VS Code refuse" if schema["type"] == "array" else "OpenAI refuses"
            message = f"{who} an array schema without items."
            yield Problem(message, got=brief(schema), path=("inputSchema", *path))


@rule(
    "portability/lookaround",
    "warning",
    EACH_TOOL,
    spec="https://github.com/SmartBear/smartbear-mcp/issues/491",
    fix="Write the pattern without (?=, (?!, (?<= and (?<!, or check the value in the tool. For "
    "zod 4's z.email(), pass { pattern: z.regexes.html5Email }.",
)
def lookaround(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A pattern in an input schema looks ahead or behind. OpenAI refuses the whole request."""
    for path, schema in subschemas(tool.value.get("inputSchema")):
        if has_lookaround(pattern := schema.get("pattern")):
            message = "OpenAI refuses a pattern with a look-ahead or a look-behind."
            yield Problem(message, got=brief(pattern), path=("inputSchema", *path, "pattern"))


@rule(
    "portability/no-properties",
    "warning",
    EACH_TOOL,
    spec="https://github.com/openai/openai-agents-python/issues/449",
    fix='Add "properties": {} to the schema of a tool without arguments.',
)
def no_properties(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """An input schema is an object without `properties`. MCP allows that, and OpenAI does not."""
    schema = object_at(tool.value, "inputSchema")
    declares_members = schema.keys() & {"properties", "anyOf", "oneOf", "allOf", "$ref"}
    if schema.get("type") == "object" and not declares_members:
        message = "OpenAI refuses an object inputSchema without properties."
        yield Problem(message, got=brief(schema), path=("inputSchema",))


@rule(
    "portability/dialect",
    "warning",
    EACH_TOOL,
    spec=_CLAUDE_CODE,
    fix="Use keywords that mean the same in draft 7 and 2020-12. A tuple is the usual cause: make "
    "it an object, or an array of one type.",
)
def dialect(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """An input schema is valid in its own dialect, but not in the one that a consumer assumes.

    Anthropic reads every schema as 2020-12. VS Code reads it as draft 7, which is a note unless
    `--portable-to vscode` is given.
    """
    schema = object_at(tool.value, "inputSchema")
    any_dialect = not traffic.revision.names_schema_dialect
    if traffic.analysed(dialect_defects, schema, any_dialect=any_dialect):
        return
    readers = (
        ("Anthropic", DRAFT_2020, (), ""),
        ("VS Code", DRAFT_7, ("vscode",), _VSCODE_SCHEMAS),
    )
    for reader, assumed, hosts, link in readers:
        as_read = schema | {"$schema": assumed.uri}
        for defect in traffic.analysed(dialect_defects, as_read, any_dialect=False)[:1]:
            message = f"{reader} refuses the inputSchema, which is not valid as {assumed.name}."
            path = ("inputSchema", *defect.path)
            yield Problem(
                message,
                got=defect.message,
                path=path,
                link=link,
                hosts=hosts,
                on_request=bool(hosts),
            )


@rule(
    "portability/too-many-tools",
    "warning",
    TOOL_LISTING,
    spec="https://github.com/zed-industries/zed/issues/42393",
    fix="Merge tools that differ by one argument, or let users turn groups of them on and off.",
)
def too_many_tools(_: Listing, traffic: Traffic) -> Iterator[Problem]:
    """The server has more than 128 tools, the most that OpenAI and VS Code take in a request."""
    if (count := len(traffic.definitions[TOOLS])) > _MAX_TOOLS:
        message = f"OpenAI's Chat Completions and VS Code refuse more than {_MAX_TOOLS} tools."
        yield Problem(message, got=f"{count:,} tools")


@rule(
    "portability/long-description",
    "warning",
    EACH_TOOL,
    spec=_CLAUDE_CODE,
    fix="Say first what the tool does and when to use it. Move the rest to argument descriptions "
    "or a resource.",
)
def long_description(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A description is longer than the 4,096 characters that Claude Code shows the model.

    This is a note, unless `--portable-to claude-code` is given.
    """
    if (length := len(str(tool.value.get("description")))) > _CLAUDE_CODE_TEXT:
        message = f"Claude Code cuts a description at {_CLAUDE_CODE_TEXT:,} characters."
        got = f"{length:,} characters"
        yield Problem(
            message, got=got, path=("description",), hosts=("claude-code",), on_request=True
        )


@rule(
    "portability/long-instructions",
    "warning",
    Scope("instructions", lambda t: [t.opening] if t.opening and _instructions(t.opening) else []),
    spec=_CLAUDE_CODE,
    fix="Put what matters most first, and move the rest to tool descriptions or a resource.",
)
def long_instructions(opening: RpcExchange, traffic: Traffic) -> Iterator[Problem]:
    """The server's instructions are longer than the 4,096 characters that Claude Code shows.

    This is a note, unless `--portable-to claude-code` is given.
    """
    if (length := len(_instructions(opening))) > _CLAUDE_CODE_TEXT:
        message = f"Claude Code cuts a server's instructions at {_CLAUDE_CODE_TEXT:,} characters."
        path = ("result", "instructions")
        yield Problem(
            message,
            got=f"{length:,} characters",
            path=path,
            hosts=("claude-code",),
            on_request=True,
        )


def _instructions(opening: RpcExchange) -> str:
    return str(opening.result.get("instructions") or "")


@rule(
    "portability/large-schema",
    "warning",
    EACH_TOOL,
    spec="https://github.com/openai/codex/pull/27084",
    fix="Shorten the schema's descriptions, or split the tool.",
)
def large_schema(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """An input schema is over 5,000 bytes, so Codex strips its descriptions and its depth.

    This is a note, unless `--portable-to codex` is given.
    """
    text = json.dumps(tool.value.get("inputSchema"), ensure_ascii=False, separators=(",", ":"))
    if (size := len(text.encode(errors="replace"))) > _CODEX_SCHEMA_BYTES:
        message = f"Codex strips the descriptions from a schema over {_CODEX_SCHEMA_BYTES:,} bytes."
        yield Problem(
            message, got=f"{size:,} bytes", path=("inputSchema",), hosts=("codex",), on_request=True
        )


@rule(
    "portability/gemini-parameters",
    "warning",
    EACH_TOOL,
    only_for="gemini",
    spec="https://github.com/danny-avila/LibreChat/issues/13845",
    fix="Avoid these keywords, or make sure that the host uses parameters_json_schema.",
)
def gemini_parameters(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """An input schema uses a keyword that Gemini's older `parameters` field refuses.

    Most generated schemas do, and Gemini's newer field takes them, so this runs only on request.
    """
    used = {key for _, schema in subschemas(tool.value.get("inputSchema")) for key in schema}
    if refused := [keyword for keyword in _NOT_IN_GEMINI_PARAMETERS if keyword in used]:
        message = "Gemini's parameters field refuses a keyword of the inputSchema."
        yield Problem(message, got=listed(refused, 6), path=("inputSchema",))


@rule(
    "portability/claude-directory",
    "warning",
    EACH_TOOL,
    only_for="claude-desktop",
    spec="https://claude.com/docs/connectors/building/review-criteria",
    fix="Give each tool a title, and set readOnlyHint or destructiveHint in its annotations.",
)
def claude_directory(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A tool lacks the title or the hints that Claude's connector directory asks for."""
    hints = object_at(tool.value, "annotations")
    if not (tool.value.get("title") or dig(hints, "title")):
        yield Problem("Claude's connector directory wants each tool to have a title.")
    if not hints.keys() & {"readOnlyHint", "destructiveHint"}:
        yield Problem("Claude's connector directory wants readOnlyHint or destructiveHint.")
