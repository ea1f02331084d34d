"""The changes between two definitions of one tool, resource, template or prompt."""

from collections.abc import Iterator

from mcpjig._core.protocol import apps
from mcpjig._core.protocol.headers import media_type
from mcpjig._core.protocol.jsonrpc import Object, dig, object_at, objects_at
from mcpjig._core.protocol.listings import PROMPTS, TOOLS, ListingKind
from mcpjig._core.render.word_diff import word_diff
from mcpjig._core.values.equality import same
from mcpjig._features.drift import rules
from mcpjig._features.drift.phrases import quoted, shown
from mcpjig._features.drift.rules import Change

_HINT_DEFAULTS = {
    "readOnlyHint": False,
    "destructiveHint": True,
    "idempotentHint": False,
    "openWorldHint": True,
}
_WAYS_TO_CALL = {"forbidden": {"plain"}, "optional": {"plain", "task"}, "required": {"task"}}


def compare_definitions(kind: ListingKind, old: Object, new: Object) -> Iterator[Change]:
    """Every member that differs gives a change. A null member is an absent one."""
    for member in _changed_members(old, new):
        yield from _compare_member(kind, member, old.get(member), new.get(member))


def _changed_members(old: Object, new: Object) -> list[str]:
    return [key for key in sorted(old.keys() | new.keys()) if not same(old.get(key), new.get(key))]


def _compare_member(kind: ListingKind, member: str, old: object, new: object) -> list[Change]:
    # These are slow to import, and most runs find no member changed.
    from mcpjig._features.drift.schema.changes import compare_schemas
    from mcpjig._features.drift.schema.locations import INPUT, OUTPUT

    changes: list[Change] = []
    match member:
        case "description" if old or new:
            message = f"The description changed: {word_diff(old, new)}"
            return [Change(rules.DESCRIPTION_CHANGED, message)]
        case "title":
            return [Change(rules.TITLE_CHANGED, f"The title changed: {word_diff(old, new)}")]
        case "inputSchema" if kind is TOOLS:
            return compare_schemas(INPUT, {} if old is None else old, {} if new is None else new)
        case "outputSchema" if kind is TOOLS and old is None:
            return [Change(rules.OUTPUT_SCHEMA_ADDED, "The tool now has an output schema.")]
        case "outputSchema" if kind is TOOLS:
            return compare_schemas(OUTPUT, old, new)
        case "arguments" if kind is PROMPTS:
            changes = compare_schemas(INPUT, _as_schema(old), _as_schema(new))
        case "annotations" if kind is TOOLS:
            changes = list(_hints(object_at(old), object_at(new)))
            if changes and dig(old, "title") != dig(new, "title"):
                changes += _compare_member(kind, "title", dig(old, "title"), dig(new, "title"))
        case "_meta":
            changes = list(_view_changes(old, new) if kind is TOOLS else policy_changes(old, new))
        case "execution" if kind is TOOLS:
            changes = list(_task_support(old, new))
        case "mimeType" if old and new and media_type(str(old)) != media_type(str(new)):
            message = f"The MIME type went from {shown(old)} to {shown(new)}."
            changes = [Change(rules.MIME_TYPE_CHANGED, message)]
    return changes or [Change(rules.METADATA_CHANGED, _metadata(member, old, new))]


def _metadata(name: str, old: object, new: object) -> str:
    if isinstance(old, dict) and isinstance(new, dict) and (keys := _changed_members(old, new)):
        return " ".join(_metadata(f"{name}.{key}", old.get(key), new.get(key)) for key in keys)
    if old is None:
        return f"{quoted(name)} is now {shown(new)}."
    return f"{quoted(name)} went from {shown(old)} to {shown(new)}."


def _as_schema(arguments: object) -> Object:
    """A prompt's arguments are strings, and change in the ways that a tool's do."""
    named = {str(each.get("name")): each for each in objects_at(arguments)}
    return {
        "type": "object",
        "properties": {
            name: {"type": "string"} | {k: each[k] for k in ("title", "description") if each.get(k)}
            for name, each in named.items()
        },
        "required": [name for name, each in named.items() if each.get("required")],
    }


def _hints(old: Object, new: Object) -> Iterator[Change]:
    """Hints are compared by what they mean, with the specification's defaults filled in."""
    before, after = _effective_hints(old), _effective_hints(new)
    lost = [key for key, default in _HINT_DEFAULTS.items() if before[key] != default == after[key]]
    if "readOnlyHint" in lost:
        worse = ", and may be destructive" if "destructiveHint" in lost else ""
        yield Change(rules.NO_LONGER_READ_ONLY, f"The tool is no longer read-only{worse}.")
    elif "destructiveHint" in lost:
        yield Change(rules.NOW_DESTRUCTIVE, "The tool may now be destructive.")
    if "idempotentHint" in lost and "readOnlyHint" not in lost:
        yield Change(rules.HINT_WEAKENED, "The tool is no longer idempotent.")
    if "openWorldHint" in lost:
        yield Change(rules.HINT_WEAKENED, "The tool may now reach an open world.")


def _effective_hints(annotations: Object) -> dict[str, bool]:
    given = {hint: value for hint, value in annotations.items() if isinstance(value, bool)}
    hints = _HINT_DEFAULTS | given
    if hints["readOnlyHint"]:
        hints |= {"destructiveHint": False, "idempotentHint": True}
    return hints


def _view_changes(old: object, new: object) -> Iterator[Change]:
    before, after = {"_meta": old}, {"_meta": new}
    had, has = apps.audiences(before), apps.audiences(after)
    for audience, who in (("model", "The model"), ("app", "A view")):
        if audience in had - has:
            yield Change(rules.VISIBILITY_NARROWED, f"{who} may no longer call the tool.")
        elif audience in has - had:
            yield Change(rules.VISIBILITY_WIDENED, f"{who} may now call the tool.")
    if not same(was := apps.declared_view(before), now := apps.declared_view(after)):
        yield Change(rules.VIEW_CHANGED, _metadata("_meta.ui.resourceUri", was, now))


def policy_changes(old: object, new: object) -> Iterator[Change]:
    for part in ("csp", "permissions"):
        before, after = (_granted(object_at(side, "ui", part)) for side in (old, new))
        if before != after:
            message = _metadata(f"_meta.ui.{part}", dig(old, "ui", part), dig(new, "ui", part))
            yield Change(rules.VIEW_POLICY_CHANGED, message)


def _granted(policy: Object) -> set[tuple[str, str]]:
    """Neither the order of a list nor an empty one changes what a view may do."""
    lists = {key: each if isinstance(each, list) else [each] for key, each in policy.items()}
    return {(key, repr(each)) for key in lists for each in lists[key] if each is not None}


def _task_support(old: object, new: object) -> Iterator[Change]:
    before, after = (str(dig(side, "taskSupport") or "forbidden") for side in (old, new))
    if _WAYS_TO_CALL.get(before, set()) - _WAYS_TO_CALL.get(after, set()):
        message = f"Task support went from {shown(before)} to {shown(after)}."
        yield Change(rules.TASK_SUPPORT_NARROWED, message)
