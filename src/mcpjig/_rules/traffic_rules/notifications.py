"""Progress, logs, cancellation and news of changes."""

import json
from collections.abc import Iterator
from itertools import pairwise

from mcpjig._protocol import meta
from mcpjig._protocol.jsonrpc import dig, is_id, object_at
from mcpjig._protocol.listings import KINDS, LIST_FILTERS, TEMPLATES
from mcpjig._protocol.quoting import brief, excerpt, listed
from mcpjig._protocol.revisions import HANDSHAKE, STATELESS
from mcpjig._rules.rule import STDIO, Problem, Scope, rule
from mcpjig._rules.scopes import notifications
from mcpjig._rules.sites import Exchange, Said
from mcpjig._rules.traffic import Traffic

_ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
_UPDATED = "notifications/resources/updated"
_FILTER_FOR = {
    **{f"notifications/{name}/list_changed": key for name, key in LIST_FILTERS.items()},
    _UPDATED: "resourceSubscriptions",
    "notifications/tasks": "taskIds",
}
_PROGRESS = notifications("progress", "notifications/progress")
_LOGGING_PAGE = "server/utilities/logging"


def _unprovoked_logs(traffic: Traffic) -> Iterator[Said]:
    """Some SDKs answer each malformed message with a log message, which is their form of error."""
    excuses = [
        exchange.request.number
        for exchange in traffic.all_exchanges
        if exchange.provoking and exchange.response is None
    ]
    for log in traffic.notified("notifications/message"):
        if excuses and excuses[0] < log.number:
            excuses.pop(0)
        else:
            yield log


_LOGS = Scope("log message", _unprovoked_logs)


@rule(
    "progress/unknown-token",
    "error",
    _PROGRESS,
    spec="basic/patterns/progress",
    fix="Report progress only if the request has _meta.progressToken, and copy that token exactly.",
)
def unknown_token(said: Said, traffic: Traffic) -> Iterator[Problem]:
    """Progress carries a token that no request gave.

    Clients cannot tell which request it is for, and some report a protocol error.
    """
    token = said.params.get("progressToken")
    if said.during is None and is_id(token) and traffic.is_whole:
        yield Problem(
            "A progress notification has a token that the client never sent.",
            expected="the progressToken of a running request",
            got=brief(token),
            path=("params", "progressToken"),
        )


@rule(
    "progress/not-increasing",
    "error",
    Scope("progress", lambda t: [t] if t.notified("notifications/progress") else []),
    spec="basic/patterns/progress",
    fix="Raise the progress value with each notification, and send none when it has not moved.",
)
def not_increasing(_: Traffic, traffic: Traffic) -> Iterator[Problem]:
    """Progress repeats a value, or goes back."""
    reached: dict[tuple[Exchange, int], float] = {}
    for said in traffic.notified("notifications/progress"):
        value = said.params.get("progress")
        if said.during and isinstance(value, int | float):
            # Nothing orders one HTTP stream against another.
            key = (said.during, said.event.stream)
            if key in reached and value <= reached[key]:
                yield Problem(
                    "Progress did not increase from one notification to the next.",
                    expected=f"more than {reached[key]}",
                    got=str(value),
                    at=said.site,
                )
            reached[key] = value


@rule(
    "progress/after-response",
    "error",
    _PROGRESS,
    spec="basic/patterns/progress",
    fix="Send the last progress before the result: wait for each notification to be written.",
)
def after_response(said: Said, traffic: Traffic) -> Iterator[Problem]:
    """Progress arrives after its request was answered."""
    asked = said.during
    if asked and asked.response and not (asked.gave_up or asked.started_core_task):
        same_stream = asked.response.event.stream == said.event.stream
        if same_stream and asked.response.number < said.number:
            yield Problem("A progress notification came after the response to its request.")


@rule(
    "logging/undeclared",
    "error",
    _LOGS,
    spec=f"{_LOGGING_PAGE}#capabilities",
    fix='Declare "logging": {} in the capabilities, or log to stderr.',
)
def undeclared(said: Said, traffic: Traffic) -> Iterator[Problem]:
    """The server sends log messages without declaring the logging capability."""
    if traffic.lacks("logging"):
        yield Problem(
            "The server sent a log message, but does not declare the logging capability.",
            got=brief(said.params.get("data")),
            subject="server",
            sdk="The high-level servers of the mcp package declare it only once a handler for "
            "logging/setLevel is registered.",
        )


def _levels_asked(said: Said, traffic: Traffic) -> list[object]:
    """The log levels of the stateless requests that this message may belong to."""
    running = [said.during] if said.during else traffic.all_exchanges
    return [
        exchange.meta.get(meta.LOG_LEVEL)
        for exchange in running
        if exchange.method != "subscriptions/listen"
        and (said.during or exchange.is_open_at(said.number))
    ]


@rule(
    "logging/unrequested",
    "error",
    _LOGS,
    revisions=STATELESS,
    spec=f"{_LOGGING_PAGE}#per-request-log-level",
    fix=f"Log only during a request whose _meta has {meta.LOG_LEVEL}, on that request's stream.",
)
def unrequested(said: Said, traffic: Traffic) -> Iterator[Problem]:
    """A stateless server logs although no running request asked for logs."""
    if traffic.is_whole and not traffic.lacks("logging") and not any(_levels_asked(said, traffic)):
        yield Problem("The server sent a log message that no request asked for.")


@rule(
    "logging/below-level",
    "warning",
    _LOGS,
    spec=_LOGGING_PAGE,
    fix="Drop the messages below the level that the client chose.",
)
def below_level(said: Said, traffic: Traffic) -> Iterator[Problem]:
    """A log message is below the level that the client asked for."""
    if traffic.revision.stateless:
        asked = _levels_asked(said, traffic)
    else:
        # A level that is being changed just now is not yet in force, nor out of it.
        changes = [e for e in traffic.of("logging/setLevel") if e.request.number < said.number]
        settled = changes and changes[-1].response and not changes[-1].is_open_at(said.number)
        asked = [changes[-1].params.get("level")] if settled and not changes[-1].error else []
    ranks = [meta.LOG_LEVELS.index(level) for level in asked if level in meta.LOG_LEVELS]
    if ranks and said.params.get("level") in meta.LOG_LEVELS[: min(ranks)]:
        yield Problem(
            "A log message is below the level that the client chose.",
            expected=f"{meta.LOG_LEVELS[min(ranks)]} or above",
            got=said.params["level"],
            subject="server",
        )


@rule(
    "logging/secret",
    "warning",
    _LOGS,
    spec=f"{_LOGGING_PAGE}#security",
    fix="Keep tokens, keys and passwords out of log messages.",
)
def secret(said: Said, traffic: Traffic) -> Iterator[Problem]:
    """A log message holds a secret that the server was given.

    Only the values of secret-like headers, flags and environment variables are sought. Such a value
    may also be an ordinary word, so this is a warning.
    """
    if traffic.recorder.redactor.reveals(json.dumps(said.params.get("data"), ensure_ascii=False)):
        yield Problem("A log message holds one of the server's secrets.", path=("params", "data"))


@rule(
    "cancel/not-its-own",
    "error",
    notifications("cancellation from the server", "notifications/cancelled"),
    spec="basic/patterns/cancellation",
    fix="To give up on a client's request, answer it with an error.",
)
def not_its_own(said: Said, traffic: Traffic) -> Iterator[Problem]:
    """The server cancels a request that it did not send.

    A stateless server may cancel only a `subscriptions/listen`.
    """
    own = [request.value["id"] for request in traffic.server_requests]
    listens = [exchange.id for exchange in traffic.of("subscriptions/listen")]
    given = said.params.get("requestId")
    if given is not None and traffic.is_whole and given not in own + listens:
        yield Problem("The server cancelled a request that is not its own.", got=brief(given))


def _listen_of(said: Said, traffic: Traffic) -> Exchange | None:
    given = dig(said.params, "_meta", meta.SUBSCRIPTION_ID)
    listens = (e for e in traffic.of("subscriptions/listen") if e.request.number < said.number)
    return next((exchange for exchange in listens if exchange.id == given), None)


_CHANGES = notifications("notification of a subscription", _ACKNOWLEDGED, *_FILTER_FOR)
_LISTEN_PAGE = "basic/patterns/subscriptions"


@rule(
    "listen/subscription-id",
    "error",
    _CHANGES,
    revisions=STATELESS,
    spec=_LISTEN_PAGE,
    fix="Announce changes only to a subscriptions/listen request, and put its id, of the same "
    f"type, in _meta under {meta.SUBSCRIPTION_ID}.",
)
def subscription_id(said: Said, traffic: Traffic) -> Iterator[Problem]:
    """A change notification or an acknowledgement belongs to no listen request."""
    if traffic.is_whole and _listen_of(said, traffic) is None:
        yield Problem(
            f"{excerpt(said.method)} does not carry the id of a listen request.",
            got=brief(dig(said.params, "_meta", meta.SUBSCRIPTION_ID)),
            path=("params", "_meta"),
        )


@rule(
    "listen/not-asked-for",
    "error",
    _CHANGES,
    revisions=STATELESS,
    spec=_LISTEN_PAGE,
    fix="Acknowledge first, grant only what the filter asks for, and send only what you granted.",
)
def not_asked_for(said: Said, traffic: Traffic) -> Iterator[Problem]:
    """A subscription brings what was not asked for, or brings it before the acknowledgement.

    Granting more than was asked for is a warning.
    """
    if (listen := _listen_of(said, traffic)) is None:
        return
    wanted = object_at(listen.params, "notifications")
    if said.method == _ACKNOWLEDGED:
        granted = object_at(said.params, "notifications")
        if extra := [key for key, value in granted.items() if value and not wanted.get(key)]:
            message = "The acknowledgement grants what was not asked for."
            yield Problem(message, got=excerpt(listed(extra)), level="warning")
    elif not wanted.get(_FILTER_FOR[said.method]):
        yield Problem(f"A subscription brought {said.method}, which it did not ask for.")
    elif traffic.is_whole and not any(
        ack.number < said.number and _listen_of(ack, traffic) is listen
        for ack in traffic.notified(_ACKNOWLEDGED)
    ):
        yield Problem("A subscription brought a notification before its acknowledgement.")


@rule(
    "resources/update-not-subscribed",
    "warning",
    notifications("resource update", _UPDATED),
    revisions=HANDSHAKE,
    spec="server/resources#subscriptions",
    fix="Send resource updates only to clients that subscribed.",
)
def update_not_subscribed(said: Said, traffic: Traffic) -> Iterator[Problem]:
    """A resource update reaches a client that never subscribed to anything."""
    if traffic.is_whole and not traffic.of("resources/subscribe"):
        message = "The server announced a resource update without a subscription."
        yield Problem(message, got=brief(said.params.get("uri")))


@rule(
    "listing/silent-change",
    "warning",
    Scope("repeated listing", lambda t: [t] if len(t.listings) > len(KINDS) else []),
    revisions=HANDSHAKE,
    transports=(*STDIO, "memory"),
    spec="server/tools#list-changed-notification",
    fix="Send the list_changed notification whenever the list changes, or do not declare "
    "listChanged.",
)
def silent_change(_: Traffic, traffic: Traffic) -> Iterator[Problem]:
    """A list changes without the notification that the server promised.

    Hosts keep showing the old list. Over HTTP the notification may still be on its way on another
    stream, so this is judged only where messages have one order.
    """
    for kind in KINDS:
        promised = dig(traffic.capabilities, kind.capability, "listChanged") is True
        announced = traffic.notified(f"notifications/{kind.capability}/list_changed")
        if kind is TEMPLATES or not promised or announced or not traffic.is_whole:
            continue
        walks = [walk for walk in traffic.listings if walk.kind is kind and walk.is_complete]
        for before, after in pairwise(walks):
            names = [{found.name for found in walk.definitions} for walk in (before, after)]
            if changed := sorted(names[0] ^ names[1]):
                message = f"The list of {kind.noun}s changed without a notification."
                yield Problem(message, got=excerpt(listed(changed)), at=after.site)
