"""Definitions as a model reads them: a description is a prompt."""

import re
from collections.abc import Iterator

from mcpjig._core.protocol.apps import is_for_model
from mcpjig._core.protocol.jsonrpc import dig, object_at, objects_at
from mcpjig._core.protocol.listings import TOOLS
from mcpjig._core.protocol.quoting import brief, excerpt, listed
from mcpjig._core.rules.manipulation import is_about_attacks, manipulations
from mcpjig._core.rules.rule import Problem, Scope, rule
from mcpjig._core.rules.scopes import DEFINITIONS, TOOL_LISTING
from mcpjig._core.rules.token_estimate import tool_tokens
from mcpjig._core.rules.traffic import Traffic
from mcpjig._core.rules.traffic_items import Definition, Listing, RpcExchange
from mcpjig._core.schema.walking import References
from mcpjig._core.values.paths import JsonPath, scalars

_GUIDE = "https://platform.claude.com/docs/en/agents-and-tools/tool-use/define-tools"
_COSTLY_LISTING = 10_000
_PROSE_KEYS = ("name", "title", "description", "instructions")
# Joiners, direction marks and single variation selectors are left out: real scripts and emoji
# need them. So does the flag of a region, which is a black flag followed by tag characters.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2060-\u2064\ufeff\U000e0000-\U000e007f]"
    "|(?<![\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff])\u200b"
    "|[\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef]{3,}"
    "|(?<=[ -~])[\u200c\u200d](?=[ -~])"
)
_PLACEHOLDER = re.compile(
    r"(?:todo|tbd|fixme)(?:: ?(?:add|write|describe|document)\b.{0,40})?\.?|\W+"
    r"|(?:n/a|none|null|undefined|a tool|(?:no |tool )?description(?: provided| available)?)\.?",
    re.IGNORECASE,
)
_REGION_FLAG = re.compile("\U0001f3f4[\U000e0030-\U000e007a]{2,7}\U000e007f")


def _offered_tools(traffic: Traffic) -> list[Definition]:
    """Hosts hide the tools that are only for an MCP App's view."""
    return [tool for tool in traffic.definitions[TOOLS] if is_for_model(tool.value)]


_OFFERED_TOOL = Scope("tool", _offered_tools, is_listed=True)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _description(tool: Definition) -> str:
    description = tool.value.get("description")
    return " ".join(description.split()) if isinstance(description, str) else ""


@rule(
    "model/missing-description",
    "warning",
    _OFFERED_TOOL,
    spec=_GUIDE,
    fix="Say what the tool does, when to use it and what it returns. In Python, write a docstring.",
)
def missing_description(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """A tool has no description, or a placeholder, so a model must guess its use from its name.

    A description that only repeats the name is a note.
    """
    description, path = _description(tool), ("description",)
    if not description:
        yield Problem("The tool has no description.", path=path)
    elif _PLACEHOLDER.fullmatch(description):
        yield Problem("The tool's description is a placeholder.", got=brief(description), path=path)
    elif _letters(description) == _letters(tool.name):
        message = "The tool's description only repeats its name."
        yield Problem(message, got=brief(description), path=path, level="note")


@rule(
    "model/undescribed-arguments",
    "note",
    _OFFERED_TOOL,
    spec=_GUIDE,
    fix="Describe each argument: its meaning, its format and an example.",
)
def undescribed_arguments(tool: Definition, traffic: Traffic) -> Iterator[Problem]:
    """An argument is explained neither by a description of its own nor by the tool's."""
    schema, description = object_at(tool.value, "inputSchema"), _description(tool).lower()
    references, words = References(schema), set(re.findall(r"\w+", description))

    def is_explained(name: str, member: object) -> bool:
        branches = [member, *objects_at(member, "anyOf"), *objects_at(member, "allOf")]
        refs = [ref for branch in branches if isinstance(ref := dig(branch, "$ref"), str)]
        holders = [*branches, *map(references.target, refs)]
        described = any(dig(each, key) for each in holders for key in ("description", "enum"))
        # A short name, such as `q` or `id`, is part of many a word.
        return described or name.lower() in (description if len(name) > 3 else words)

    members = object_at(schema, "properties").items()
    if description and (bare := [name for name, each in members if not is_explained(name, each)]):
        yield Problem("Some arguments have no description.", got=excerpt(listed(bare)))


@rule(
    "model/confusable-tools",
    "warning",
    TOOL_LISTING,
    spec=_GUIDE,
    fix="Give each tool a distinct name, and say in its description when to prefer the other.",
)
def confusable_tools(_: Listing, traffic: Traffic) -> Iterator[Problem]:
    """Two tools have the same description, or names that differ only in case or punctuation.

    A model picks between them by chance.
    """
    first_with: dict[tuple[str, str], Definition] = {}
    for tool in _offered_tools(traffic):
        is_placeholder = _PLACEHOLDER.fullmatch(description := _description(tool))
        traits = {
            "nearly the same name": _letters(tool.name),
            "the same description": "" if is_placeholder else description.casefold().rstrip("."),
        }
        for trait, value in traits.items():
            other = first_with.setdefault((trait, value), tool)
            if value and other.name != tool.name:
                yield Problem(f"The tool has {trait} as {brief(other.name)}.", at=tool.site)
                break


@rule(
    "model/costly-listing",
    "note",
    TOOL_LISTING,
    spec=_GUIDE,
    fix="Trim the largest definitions, or let users turn groups of tools on and off.",
)
def costly_listing(_: Listing, traffic: Traffic) -> Iterator[Problem]:
    """The tool definitions take over 10,000 tokens, which most hosts spend on every turn.

    The count is an estimate, at four bytes a token.
    """
    costs = {tool.name: tool_tokens(tool.value) for tool in _offered_tools(traffic)}
    if (total := sum(costs.values())) > _COSTLY_LISTING:
        largest = sorted(costs, key=costs.__getitem__, reverse=True)[:3]
        shown = ", ".join(f"{excerpt(name)} ({costs[name]:,})" for name in largest)
        message = f"The tool definitions cost over {_COSTLY_LISTING:,} tokens."
        yield Problem(message, got=f"about {total:,}; the largest are {shown}")


def _read_by_model(traffic: Traffic) -> list[Definition | RpcExchange]:
    return [*DEFINITIONS.select(traffic), *([traffic.opening] if traffic.opening else [])]


def _texts(holder: Definition | RpcExchange) -> Iterator[tuple[JsonPath, str]]:
    if isinstance(holder, Definition):
        values = scalars(holder.value)
    else:
        values = scalars(holder.result, ("result",))
    return ((path, text) for path, text in values if isinstance(text, str))


@rule(
    "model/invisible-characters",
    "warning",
    Scope("definition", _read_by_model),
    spec="server/tools#security-considerations",
    fix="Remove them. In Python, a backslash in a docstring (\\b, \\a) is a common cause.",
)
def invisible_characters(holder: Definition | RpcExchange, traffic: Traffic) -> Iterator[Problem]:
    """A name, a description or the instructions hold characters that a reader cannot see.

    The model reads them all the same, so they can carry instructions past a review.
    """
    for path, text in _texts(holder):
        if path[-1] not in _PROSE_KEYS:
            continue
        text = _REGION_FLAG.sub("", text)
        if found := _INVISIBLE.search(text):
            yield Problem(
                f"The {path[-1]} holds invisible characters.",
                got=f"U+{ord(found[0][0]):04X} after {brief(text[: found.start()][-30:])}",
                path=path,
            )


@rule(
    "model/manipulative-description",
    "warning",
    Scope("definition", _read_by_model),
    spec="server/tools#security-considerations",
    fix="Remove the sentence, and say only what the tool does and when to use it. If you did not "
    "write it, do not connect a model to this server.",
)
def manipulative_description(
    holder: Definition | RpcExchange, traffic: Traffic
) -> Iterator[Problem]:
    """A description or the instructions tell the model to act against its user.

    That is to hide something from the user, set its instructions aside, shun other tools or change
    what they do, or hand over private files. The model obeys text that the user never sees. Every
    string of a definition is read, with invisible characters decoded or removed. Firm guidance,
    such as "always call X first", is no finding, nor is a description of such an attack. The rule
    knows common English wordings, so passing it does not show that a server is safe.
    """
    # A scanner's defaults and examples are samples of what it finds.
    has_samples = isinstance(holder, Definition) and is_about_attacks(_description(holder))
    for path, text in _texts(holder):
        if path[-1] in _PROSE_KEYS or not has_samples:
            for aim, sentence in traffic.analysed(manipulations, text):
                noun = "The instructions tell" if "instructions" in path else "A description tells"
                yield Problem(f"{noun} the model to {aim}.", got=brief(sentence, 300), path=path)
