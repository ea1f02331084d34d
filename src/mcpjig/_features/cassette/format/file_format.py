"""Reads and writes a cassette's file. Keys may be added only with a new format number."""

import hashlib
import json
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

from mcpjig._core import files
from mcpjig._core.documents.node import Node
from mcpjig._core.documents.reading import parse_document
from mcpjig._core.errors import UsageError
from mcpjig._core.protocol import meta, revisions
from mcpjig._core.protocol.jsonrpc import Object
from mcpjig._core.protocol.listings import KINDS
from mcpjig._core.protocol.shapes.vocabulary import is_number
from mcpjig._core.secrets.masks import may_have_mask
from mcpjig._core.values.equality import key_of
from mcpjig._core.values.garbage_collection import collection_paused
from mcpjig._features.cassette.format import fingerprints
from mcpjig._features.cassette.format.marker import MARKER
from mcpjig._features.cassette.format.recording import FIRST_SESSION, Listings, Recorded, Recording
from mcpjig._features.cassette.format.values import Ignored
from mcpjig._wire.client.input_handlers import ARGUMENT_FOR

FORMAT = 2
"""A file that needs no feature of format 2 is written as format 1, which older releases open."""
TAIL = "\n  ]\n}\n"
"""What follows the last exchange."""

_KEYS = (
    *("mcpjig", "format", "revision", "fingerprint", "sdks", "server", "client", "ignore"),
    *("listings", "sessions", "questions", "exchanges"),
)
_SESSION_KEYS = ("revision", "sdks", "server", "client", "listings")
# In the order of the file, each with the value for which it is left out.
_EXCHANGE_KEYS: Object = {
    "session": FIRST_SESSION,
    "process": 1,
    "method": None,
    "params": None,
    "secrets": {},
    "during": [],
    "result": None,
    "error": None,
    "exact": False,
    "cancelled": False,
    "seconds": None,
    "listings": {},
}
_STEPS = ("progress", "log", "ask", "shared", "updated")
_QUESTIONS = tuple(ARGUMENT_FOR)


# Writing


def to_text(recording: Recording) -> str:
    return head_of(recording) + ",".join(map(block_of, recording.exchanges)) + TAIL


def head_of(recording: Recording) -> str:
    """All that comes before the first exchange."""
    members = _head_members(recording)

    @cache
    def differences(session: Recording) -> Object:
        own = _head_members(session).items()
        return {key: value for key, value in own if key in _SESSION_KEYS and value != members[key]}

    sessions = {name: differences(session) for name, session in recording.sessions.items()}
    questions = {
        _question_id(shared): shared
        for recorded in recording.exchanges
        for shared in recorded.shared_questions
    }
    tables = {"sessions": sessions, "questions": questions}
    tables = {key: table for key, table in tables.items() if table}
    is_format_2 = tables or _has_labels(members) or any(map(needs_format_2, recording.exchanges))
    head = {"mcpjig": "cassette", "format": FORMAT if is_format_2 else 1, **members, **tables}
    return files.readable_json(head | {"exchanges": []}).removesuffix("]\n}")


def needs_format_2(recorded: Recorded) -> bool:
    is_marked = recorded.process != 1 or recorded.exact
    return is_marked or _has_labels([recorded.parts, recorded.listings])


def _has_labels(value: object) -> bool:
    """Format 1 knows only the mask that stands for any value."""
    return may_have_mask(value) and "[redacted:" in json.dumps(value)


def _head_members(recording: Recording) -> Object:
    server: dict[str, Any] = {"info": recording.server_info, "capabilities": recording.capabilities}
    if recording.instructions is not None:
        server["instructions"] = recording.instructions
    return {
        "revision": recording.revision.name,
        "fingerprint": recording.fingerprint,
        "sdks": recording.sdks,
        "server": server,
        "client": {"capabilities": recording.client_capabilities, "roots": recording.roots},
        "ignore": recording.ignore,
        "listings": _in_order(recording.listings),
    }


def _question_id(shared: Object) -> str:
    return hashlib.sha256(key_of(shared).encode()).hexdigest()[:12]


def block_of(recorded: Recorded) -> str:
    during = [
        {"shared": _question_id(step["shared"])} if "shared" in step else step
        for step in recorded.during
    ]
    members = {key: getattr(recorded, key) for key in _EXCHANGE_KEYS}
    members["secrets"] = fingerprints.to_json(recorded.secrets)
    members["during"] = during
    members["listings"] = _in_order(recorded.listings)
    written = {key: value for key, value in members.items() if value != _EXCHANGE_KEYS[key]}
    text = files.readable_json(written)
    return f"\n{text}".replace("\n", "\n    ")


def _in_order(listings: Listings) -> Listings:
    return {kind.key: listings[kind.key] for kind in KINDS if kind.key in listings}


# Reading


def load(path: Path) -> Recording:
    """Raises UsageError, with the place and the cause, for anything but a sound cassette."""
    return from_text(files.read_text(path), path)


@collection_paused()
def from_text(text: str, path: Path) -> Recording:
    if not MARKER.search(text):
        raise UsageError(
            f'{path}:1: this is not a cassette, which starts with {{"mcpjig": "cassette". '
            "Make one with: mcpjig record --cassette FILE TARGET"
        )
    try:
        root, _ = parse_document(text, path, "The cassette")
    except UsageError as error:
        if text.rstrip().endswith("\n}"):
            raise
        raise UsageError(f"{error} The cassette is cut short. Record it again.") from None
    return _recording(root)


def _recording(root: Node) -> Recording:
    root.check_format(FORMAT)
    root.only(_KEYS)
    recording = _head(root)
    root.need("exchanges").as_a(list)
    heads: dict[str, Recording] = {}
    for name, differences in root.section("sessions").value.items():
        # A session holds only what differs from the file's own head, and most hold the same.
        if (key := repr(differences)) not in heads:
            node = root["sessions"][name].only(_SESSION_KEYS)
            heads[key] = _head(node.with_value(root.value | differences))
        recording.sessions[name] = heads[key]
    questions = {name: _shared_question(node) for name, node in root.members("questions")}
    sessions = recording.sessions or (FIRST_SESSION,)
    recording.exchanges = [_exchange(node, sessions, questions) for node in root.items("exchanges")]
    recording.sessions = _ordered_sessions(recording)
    if root.need("fingerprint").as_a(str) != recording.fingerprint:
        raise root["fingerprint"].error(
            "is not that of the tools in listings, so one of them was edited. Record the cassette "
            f'again, or, if the edit is meant, make it "{recording.fingerprint}".'
        )
    return recording


def _ordered_sessions(recording: Recording) -> dict[str, Recording]:
    """The sessions in the order of their exchanges. A formatter may have put 10 before 2."""
    used = dict.fromkeys(recorded.session for recorded in recording.exchanges)
    in_order = iter(used)
    names = [next(in_order) if name in used else name for name in recording.sessions]
    return {name: recording.sessions[name] for name in names}


def _head(root: Node) -> Recording:
    if (revision := revisions.find(root.need("revision").as_a(str))) is None:
        known = ", ".join(other.name for other in revisions.ALL)
        raise root["revision"].error(f"is not one that this mcpjig knows: {known}.")
    server = root.need("server").only(("info", "capabilities", "instructions"))
    client = root.section("client").only(("capabilities", "roots"))
    return Recording(
        revision=revision,
        sdks=root.string_map("sdks"),
        server_info=server.need("info").as_a(dict),
        capabilities=server.need("capabilities").as_a(dict),
        instructions=server.get("instructions", str),
        client_capabilities=client.get("capabilities", dict) or {},
        roots=[node.as_a(dict) for node in client.items("roots")],
        ignore=tuple(map(_ignore_rule, root.items("ignore"))),
        listings=_listings(root),
    )


def _ignore_rule(node: Node) -> str:
    try:
        return Ignored(node.as_a(str)).rules[0]
    except UsageError as error:
        raise node.error(f"is wrong. {error}") if type(node.value) is str else error from None


def _listings(holder: Node) -> Listings:
    if "listings" not in holder:
        return {}
    node = holder.section("listings").only([kind.key for kind in KINDS])
    for key, listing in holder.members("listings"):
        if isinstance(listing.value, dict):
            _check_error(listing)
        else:
            for item in node.items(key):
                item.as_a(dict)
    return dict(node.value)


def _exchange(node: Node, sessions: Collection[str], questions: Object) -> Recorded:
    if _is_plain_exchange(node.value, sessions):
        return Recorded(**node.value)
    node.only(_EXCHANGE_KEYS)
    if ("result" in node) + ("error" in node) + (node.value.get("cancelled") is True) != 1:
        raise node.error('needs exactly one of result, error and "cancelled": true.')
    if "error" in node:
        _check_error(node["error"])
    if (session := node.get("session", str) or FIRST_SESSION) not in sessions:
        raise node["session"].error("must be one of the file's sessions.")
    seconds = node.value.get("seconds")
    if seconds is not None and not (is_number(seconds) and 0 <= seconds < 1e6):
        raise node["seconds"].error("must be a number of seconds.")
    return Recorded(
        method=node.need("method").as_a(str),
        params=node.need("params").as_a(dict),
        during=[_step(step, questions) for step in node.items("during")],
        result=node.get("result", dict),
        error=node.get("error", dict),
        seconds=seconds,
        listings=_listings(node),
        session=session,
        process=node.count("process") or 1,
        secrets=fingerprints.read(node),
        exact=bool(node.get("exact", bool)),
    )


def _is_plain_exchange(value: Any, sessions: Collection[str]) -> bool:
    """Whether it is a request and a result with nothing more to check, as nearly all are."""
    return (
        type(value) is dict
        and type(value.get("method")) is str
        and type(value.get("params")) is type(value.get("result")) is dict
        and len(value) == (4 if type(value.get("session")) is str else 3)
        and value.get("session", FIRST_SESSION) in sessions
        and value.get("session") != ""
    )


def _check_error(node: Node) -> None:
    node.only(("code", "message", "data"))
    node.need("code").as_a(int)
    node.need("message").as_a(str)


def _step(step: Node, questions: Object) -> Object:
    if len(step.only(_STEPS).value) != 1:
        raise step.error(f"needs exactly one of {', '.join(_STEPS)}.")
    step.get("updated", str)
    if "progress" in step:
        progress = step["progress"].only(("progress", "total", "message"))
        if not is_number(progress.value.get("progress")):
            raise progress["progress"].error("must be a number.")
    if "log" in step:
        log = step["log"].only(("level", "logger", "data"))
        log.need("level").one_of(meta.LOG_LEVELS)
    for question in step.items("ask"):
        _check_question(question)
    if (name := step.get("shared", str)) is None:
        return dict(step.value)
    if name not in questions:
        raise step["shared"].error("must be one of the file's questions.")
    return {"shared": questions[name]}


def _shared_question(node: Node) -> Object:
    node.only(("calls", "question")).need("calls")
    node.strings("calls")
    _check_question(node.need("question"))
    return dict(node.value)


def _check_question(question: Node) -> None:
    question.only(("method", "params", "answer")).need("method").one_of(_QUESTIONS)
    question.need("params").as_a(dict)
    question.get("answer", dict)
