"""A cassette as a contract for today's server."""

import asyncio
import itertools
import json
from operator import attrgetter

import pytest
from mock.ways import LATEST_HANDSHAKE, run

from cassette.shop import asking, make_shop, record, texts, visit
from mcpjig import Cassette, Fault, MockServer, Stdio

ADD = ("add", {"a": 2, "b": 3})


def rules_of(report):
    return [(finding.rule.removeprefix("verify/"), finding.subject) for finding in report.findings]


def server_that(**reply):
    server = MockServer()
    server.tool("get").reply(**reply)
    return server


@pytest.fixture
def contract(path):
    """`contract(then, now, **options)` records one server and verifies the other."""

    def verify(then, now, *calls, **options):
        asyncio.run(record(path, then, *(calls or ["get"])))
        return Cassette(path).verify(now, **{"allow_all": True} | options)

    return verify


@pytest.mark.parametrize("revisions", [None, [LATEST_HANDSHAKE], ["2025-06-18"]])
def test_an_unchanged_server_passes(shop, path, revisions):
    asyncio.run(visit(Cassette(path, shop, record="all")))
    report = Cassette(path).verify(make_shop(revisions=revisions), allow_all=True)
    assert [case.status for case in report.cases] == ["passed"] * 11
    assert rules_of(report) == ([("stale", "server")] if revisions else [])


def test_no_tool_is_called_unasked(contract):
    now = make_shop()
    report = contract(make_shop(), now, ADD, "count", allow_all=False)
    assert (report.outcome, now.calls) == ("inconclusive", [])
    assert report.summary["Withheld"].startswith("add, count. Allow calls with --allow")
    report = contract(make_shop(), now, ADD, "count", allow_all=False, allow_read_only=True)
    assert (report.outcome, [call.name for call in now.calls]) == ("passed", ["add"])


@pytest.mark.parametrize(
    ("then", "now", "by_value", "by_shape"),
    [
        ({"n": 1}, {"n": 2}, "structuredContent.n is 2, recorded as 1.", None),
        ({"n": 1}, {"n": 1.5}, "n is 1.5", None),
        ({"n": 1}, {"n": True}, "n is true", "n is true, recorded as a number"),
        ({"n": 1}, {"n": "1"}, 'n is "1"', 'n is "1", recorded as a number'),
        ({"n": 1}, {"n": None}, "n is null", "n is null, recorded as a number"),
        ({"n": None}, {"n": 1}, "n is 1", None),
        ({"n": 1}, {"m": 1}, "n is missing", "n is missing"),
        ({"n": 1}, {"n": 1, "m": 1}, "m is 1, recorded as missing", None),
        ({"l": [{"a": 1}]}, {"l": [{"a": 2}, {"a": 3}]}, "l is [", None),
        ({"l": [{"a": 1}]}, {"l": []}, "l is []", None),
        ({"l": [{"a": 1}, {}]}, {"l": [{}]}, "l is [", None),
        ({"l": [{"a": 1}]}, {"l": [{"a": 1}, {"b": 1}]}, "l is [", "l[].a is missing"),
    ],
)
def test_by_value_and_by_shape(contract, then, now, by_value, by_shape):
    (finding,) = contract(server_that(data=then), server_that(data=now)).findings
    assert (finding.rule, finding.subject) == ("verify/value-changed", "tool:get")
    assert by_value in finding.message
    report = contract(server_that(data=then), server_that(data=now), compare="shape")
    assert [by_shape in it.message for it in report.failures] == [True] * bool(by_shape)


def test_another_kind_of_content_is_another_shape(contract):
    picture = [{"type": "image", "data": "YQ==", "mimeType": "image/png"}]
    assert not contract(server_that(text="a"), server_that(content=picture), compare="shape").passed


@pytest.mark.parametrize(
    ("then", "now", "options"),
    [
        ({"data": {"a": [{"made_at": 1}]}}, {"data": {"a": [{"made_at": 2}]}}, {"ignore": "*_at"}),
        ({"text": '{"at": 1, "n": 1}'}, {"text": '{"n":1,"at":2}'}, {"ignore": "get:at"}),
        ({"text": "It is 12:01."}, {"text": "It is 12:02."}, {"ignore_text": r"\d\d:\d\d"}),
        (
            {"text": "Sent on 2026-01-01.", "data": {"day": "2026-01-01"}},
            {"text": "Sent on 2026-01-02.", "data": {"day": "2026-01-02"}},
            {"ignore": "day"},
        ),
    ],
)
def test_what_is_volatile_can_be_ignored(contract, then, now, options):
    assert not contract(server_that(**then), server_that(**now)).passed
    assert contract(server_that(**then), server_that(**now), **options).passed


@pytest.mark.parametrize("options", [{"ignore": "id"}, {"compare": "shape"}])
@pytest.mark.parametrize("spell", [int, "note-{:08}".format])
def test_todays_ids_go_into_later_requests(contract, options, spell):
    def notes(first):
        server, ids, held = MockServer(), map(spell, itertools.count(first)), {}
        server.tool("create").reply(lambda size: {"id": held.setdefault("id", next(ids))})
        server.tool("get").reply(
            lambda id, size: {"note_id": held[id == held["id"] and "id"], "size": size}
        )
        return server

    calls = [("create", {"size": 1}), ("get", {"id": spell(1), "size": 1})]
    now = notes(7)
    assert contract(notes(1), now, *calls, **options).passed
    assert now.calls[1].arguments == {"id": spell(7), "size": 1}


@pytest.mark.parametrize("compare", ["value", "shape"])
@pytest.mark.parametrize(
    ("now", "told"),
    [
        ({"tool_error": "No."}, 'it was a success, and is now a tool error ("No.")'),
        ({"rpc_error": {"code": -5, "message": "No."}}, "is now the error -5"),
        ({"text": "a", "ask": asking("Sure?")}, "is now the error -32021"),
    ],
)
def test_another_outcome(contract, now, told, compare):
    (finding,) = contract(server_that(text="a"), server_that(**now), compare=compare).findings
    assert finding.rule == "verify/outcome-changed"
    assert told in finding.message


def test_a_tool_that_is_gone_fails_without_being_allowed(contract):
    report = contract(server_that(text="a"), make_shop(), "get", "get", allow_all=False)
    assert rules_of(report) == [("tool-gone", "tool:get"), ("stale", "server")]
    assert report.findings[0].count == 2


@pytest.mark.parametrize("kind", ["crash", "hang"])
def test_the_run_goes_on_after_no_reply(contract, kind):
    now = make_shop(faults=[Fault(kind, tool="count")])
    report = contract(make_shop(), now, "count", ADD, timeout=0.5)
    assert rules_of(report) == [("no-reply", "tool:count")]
    assert list(map(attrgetter("status"), report.cases)) == ["passed", "failed", "passed"]


def test_a_redacted_argument_is_sent_only_with_its_value(contract):
    call, now = ("echo", {"api_key": "the-old-secret"}), make_shop()
    report = contract(make_shop(), now, call)
    assert now.calls == []
    assert "--secret api_key=VARIABLE" in report.cases[1].reason
    assert report.summary["Not sent"] == f"1 request: {report.cases[1].reason}"
    assert contract(make_shop(), now, call, secrets={"api_key": "the-new-secret"}).passed
    assert now.calls[0].arguments == {"api_key": "the-new-secret"}


def test_a_server_that_cannot_be_reached(contract):
    assert contract(server_that(text="a"), Stdio(["no-such-server"])).outcome == "inconclusive"


def test_the_verb(path):
    asyncio.run(record(path, server_that(data={"n": 1}), ("get", {"q": "x"})))
    with server_that(data={"n": 2}) as now:
        changed = run("verify", path, "--allow", "get", "--report", "json=-", now.url)
        assert (
            run("verify", path, "--allow", "get", "--ignore", "n", "--", *now.command).returncode
            == 0
        )
    (finding,) = json.loads(changed.stdout)["findings"]
    assert (changed.returncode, finding["witness"]) == (1, {"q": "x"})


def test_the_recorded_roots_are_given(path):
    server = server_that(ask={"where": "roots"}, text="{{answers.where.roots[0].uri}}")
    asyncio.run(
        texts(
            Cassette(path, server, record="all"),
            "get",
            roots=["file:///srv"],
            revision=LATEST_HANDSHAKE,
        )
    )
    assert json.loads(path.read_text())["client"]["roots"] == [{"uri": "file:///srv"}]
    assert Cassette(path).verify(server, allow="get").passed
    assert asyncio.run(texts(Cassette(path), "get")) == ["file:///srv"]


def orders(first, result=lambda number: {"order_id": number}):
    server = MockServer()
    server.tool("create_order").reply(data=result(first))
    for name in ("get_order", "get_user", "list_users", "ship", "get_status"):
        server.tool(name).reply(text="ok")
    return server


@pytest.mark.parametrize(
    "result", [lambda n: {"order_id": n}, lambda n: {"id": n}, lambda n: {"hits": [{"id": n}]}]
)
@pytest.mark.parametrize(
    ("tool", "key", "sent"),
    [
        ("get_order", "id", 2),
        ("ship", "id", 2),
        ("get_status", "id", 2),
        ("ship", "order_id", 2),
        ("get_user", "orderId", 2),
        ("get_user", "id", 1),
        ("get_order", "user_id", 1),
        ("get_order", "count", 1),
    ],
)
def test_a_short_id_goes_only_to_its_own_kind(contract, result, tool, key, sent):
    now = orders(2, result)
    report = contract(orders(1, result), now, "create_order", (tool, {key: 1}), compare="shape")
    assert now.calls[1].arguments == {key: sent}
    assert report.summary.get("Today's ids") == (f"Sent 2 for 1 to {tool}." if sent == 2 else None)
    assert ("Recorded ids" in report.summary) == (sent == 1 and key != "count")


def test_todays_id_may_be_another_recorded_one(contract):
    def notes(first):
        rows = [{"id": f"note-{n:08}", "url": f"/note-{n:08}"} for n in (first, first + 1)]
        return server_that(data={"rows": rows})

    assert contract(notes(1), notes(2), ignore="id").passed


@pytest.mark.parametrize(
    ("ignored", "other", "old", "new"),
    [("order_id", "owner_id", 1, 2), ("made", "due", "2026-01-01", "2026-01-02")],
)
def test_a_field_that_only_equals_an_ignored_one_still_counts(contract, ignored, other, old, new):
    def passes(today):
        then, now = {ignored: old, other: old}, {ignored: new, other: today}
        return contract(server_that(data=then), server_that(data=now), ignore=ignored).passed

    assert (passes(old), passes(new)) == (True, False)


@pytest.mark.parametrize("compare", ["value", "shape"])
@pytest.mark.parametrize(
    ("then", "now"),
    [
        ({"user": {"a": 1}}, {"user": '{"a": 1}'}),
        ({"user": "[1]"}, {"user": [1]}),
        ({"password": "hunter22"}, {"password": None}),
    ],
)
def test_a_change_of_type_that_reads_the_same(contract, then, now, compare):
    then, now = (server_that(data=it, text="Done.") for it in (then, now))
    assert contract(then, then, compare=compare).passed
    assert not contract(then, now, compare=compare).passed
