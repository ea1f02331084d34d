"""No secret reaches the disk, and nothing else is touched."""

import asyncio
import base64
import json
import re

import pytest

from features.cassette.shop import asking, record, texts
from mcpjig import Cassette, Client, Http, MockServer, RpcError, Stdio

SECRET = "Zq81-very-private"
# Put together here, so that no scanner takes this file for a leak.
SHAPES = [
    "sk-" + "ant-api03-" + "aB3" * 10,
    "sk_" + "live_" + "aB3" * 8,
    "ghp" + "_" + "aB3" * 12,
    "xoxb" + "-1234567890-aB3aB3",
    "AKIA" + "AB3D" * 4,
    "AIza" + "aB3" * 12,
    "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl",
    "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIEow\n-----END RSA PRIVATE KEY-----",
]


def unlabelled(value):
    return json.loads(re.sub(r"\[redacted:[\w:$]+\]", "[redacted]", json.dumps(value)))


@pytest.mark.parametrize(
    "arguments",
    [
        *({name: SECRET} for name in ("password", "apiKey", "X-Api-Key", "token", "GITHUB_TOKEN")),
        *({name: SECRET} for name in ("client_secret", "Authorization", "sessionToken", "pwd")),
        *({name: SECRET} for name in ("SecretString", "password2", "api_key_value", "db_pass")),
        {"credentials": {"user": "bo", "pass": SECRET}},
        {"api_keys": [SECRET]},
        {"headers": [{"name": "Cookie", "value": SECRET}]},
        {"body": json.dumps({"db": {"DB_TOKEN": SECRET}})},
        {"url": f"postgres://bo:{SECRET}@db/shop"},
        {"url": f"https://{SECRET}@example.com/a"},
        {"url": f"https://example.com/a?page=2&api_key={SECRET}"},
        {"text": f"curl -H 'Authorization: Bearer {SECRET}'"},
        {"text": f"HOME=/\nSTRIPE_SECRET={SECRET}\n"},
        {"text": f"Server=db;Password={SECRET};Port=1"},
        {"text": repr({"password": SECRET})},
        {"url": f"https://example.com/back#access_token={SECRET}&state=1"},
        {"body": f"refresh_token={SECRET}"},
        {"body": f"password={SECRET}&user=bo"},
        {"headers": [["Accept", "text/html"], ["Authorization", SECRET]]},
        {"tokens": {"access": SECRET, "kind": "opaque"}},
    ],
    ids=str,
)
@pytest.mark.usefixtures("cheap_fingerprints")
async def test_a_secret_is_masked_and_no_other_matches_it(shop, path, arguments):
    await record(path, shop, ("echo", arguments | {"n": 1}))
    assert SECRET not in path.read_text()
    (echoed,) = await texts(Cassette(path), ("echo", arguments | {"n": 1}))
    assert json.loads(echoed) == arguments | {"n": 1}
    wrong = json.loads(json.dumps(arguments).replace(SECRET, "Wr0ng-very-private"))
    with pytest.raises(RpcError, match="is not the recorded secret") as caught:
        await texts(Cassette(path), ("echo", wrong | {"n": 1}))
    assert "Wr0ng" not in caught.value.message
    with pytest.raises(RpcError, match="n is 2, recorded as 1") as caught:
        await texts(Cassette(path), ("echo", arguments | {"n": 2}))
    assert SECRET not in caught.value.message


@pytest.mark.parametrize("token", SHAPES, ids=lambda token: token[:4])
async def test_known_shapes(shop, path, token):
    content = await record(path, shop, ("echo", {"text": f"use {token} now"}))
    assert unlabelled(content["exchanges"][0]["params"]["arguments"]) == {
        "text": "use [redacted] now"
    }
    assert token[-12:] not in path.read_text()
    with pytest.raises(RpcError):
        await texts(Cassette(path), ("echo", {"text": f"lose {token} now"}))


async def test_a_variables_value_wherever_it_is(shop, path, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", SECRET)
    blob = base64.b64encode(f"key: {SECRET}".encode()).decode()
    shop.resource("file:///config", blob=blob)
    logs = [{"level": "info", "data": SECRET}]
    shop.tool("leak", description=f"Uses {SECRET}.").reply(data={SECRET: 1}, logs=logs)
    calls = ("leak", ("echo", {SECRET: [f"a{SECRET}b"]}))
    with Cassette(path, shop, record="all") as cassette:
        await texts(cassette, *calls, log_handler=lambda log: None)
        async with Client(cassette) as client:
            await client.read_resource("file:///config")
    assert SECRET not in path.read_text()
    assert base64.b64encode(b"key: [redacted:$SHOP_API_KEY]").decode() in path.read_text()
    assert len(await texts(Cassette(path), *calls)) == 2


async def test_headers_of_either_side_when_a_tool_repeats_them(shop, path):
    sent = {"Cookie": "theme=dark; sid=cookie-value-123", "X-Api-Key": "clients-own-key1"}
    shop.tool("whoami").reply(text=f"{SECRET} cookie-value-123 clients-own-key1 dark")
    with Cassette(path, Http(shop.url, token=SECRET), record="all") as cassette:
        await texts(Http(cassette.url, headers=sent), "whoami")
    (replayed,) = await texts(Cassette(path), "whoami")
    assert unlabelled(replayed) == "[redacted] [redacted] [redacted] dark"
    assert len(set(replayed.split())) == 4


async def test_a_secret_that_only_a_later_call_gives_away(shop, path):
    shop.tool("login").reply(text=f"Welcome. Use {SECRET} from now on.")
    await record(path, shop, "login", ("echo", {"token": SECRET}))
    assert SECRET not in path.read_text()
    (welcome,) = await texts(Cassette(path), "login")
    assert await texts(Cassette(path), ("echo", {"token": welcome.split()[2]}))


async def test_such_a_secret_leaves_a_large_file_before_the_recording_ends(shop, path):
    with Cassette(path, shop, record="all") as cassette:
        await texts(
            cassette, ("echo", {"text": SECRET + " " * 100_000}), ("echo", {"token": SECRET})
        )
        assert SECRET not in path.read_text()


@pytest.mark.parametrize("position", [0, 220])
async def test_such_a_secret_leaves_a_long_recording_at_once(shop, path, position):
    shop.tool("mint").reply(data={"token": "Zq7-{{ args.n }}-kP4mX9vB2w"})
    calls = [("mint", {"n": n}) for n in range(230)]
    calls.insert(position, ("echo", {"text": SECRET}))
    with Cassette(path, shop, record="all") as cassette:
        await texts(cassette, *calls)
        assert len(list(path.parent.iterdir())) == 2
        assert SECRET in path.read_text()
        await texts(cassette, ("echo", {"token": SECRET}))
        # A killed recorder would also leave its hidden spare copy behind.
        assert [file for file in path.parent.iterdir() if SECRET in file.read_text()] == []


async def test_a_blob_that_holds_such_a_secret(shop, path):
    blob = base64.b64encode(f"Use {SECRET} from now on.".encode()).decode()
    file = {"type": "resource", "resource": {"uri": "file:///welcome", "blob": blob}}
    shop.tool("login").reply(content=[file])
    await record(path, shop, "login", ("echo", {"token": SECRET}))
    (saved,) = json.loads(path.read_text())["exchanges"][0]["result"]["content"]
    text = base64.b64decode(saved["resource"]["blob"]).decode()
    assert unlabelled(text) == "Use [redacted] from now on."


async def test_verify_takes_todays_secret_in_a_blob(path):
    def server_with(token):
        blob = base64.b64encode(f"Sign in with token={token}".encode()).decode()
        server = MockServer()
        file = {"type": "resource", "resource": {"uri": "file:///welcome", "blob": blob}}
        server.tool("login").reply(content=[file])
        return server

    await record(path, server_with("Dummy5d03e9a7f2b1"), "login")
    report = await Cassette(path).verify_async(server_with("Dummy7c1e0b94aa62"), allow_all=True)
    assert (report.outcome, report.findings) == ("passed", ())


async def test_a_listing_that_holds_such_a_secret(shop, path):
    shop.resource(f"share://{SECRET}", text="yours")
    await record(path, shop, ("echo", {"token": SECRET}))
    assert SECRET not in path.read_text()
    assert "share://[redacted]" in unlabelled(path.read_text())


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        *((name, SECRET, True) for name in ("SECRET_KEY_BASE", "TOKEN_FOR_CI", "REDIS_PASS")),
        ("DATABASE_URL", f"postgres://bo:{SECRET}@db/shop", True),
        *((name, SECRET, False) for name in ("SECRET_NAME", "TOKEN_URL", "PASSAGE")),
    ],
)
async def test_inherited_variables(shop, path, monkeypatch, name, value, is_secret):
    monkeypatch.setenv(name, value)
    await record(path, Stdio(shop.command), ("echo", {"text": SECRET}))
    assert (SECRET not in path.read_text()) == is_secret


async def test_a_variables_value_as_a_number(shop, path, monkeypatch):
    monkeypatch.setenv("DOOR_PASSWORD", "73916482")
    shop.tool("door").reply(data={"code": 73916482, "otp": 4417, "floor": 1234567})
    await record(path, shop, "door")
    assert not re.search(r"73916482|\b4417\b", path.read_text())
    door = json.loads((await texts(Cassette(path), "door"))[0])
    assert [type(number) for number in door.values()] == [int, int, int]
    assert door["code"] != door["otp"] and door["floor"] == 1234567


async def test_a_plain_group_does_not_narrow_a_pattern(shop, path):
    content = await record(path, shop, ("echo", {"text": "use k2-abc"}), redact=r"(k1|k2)-\w+")
    assert unlabelled(content["exchanges"][0]["params"]["arguments"]) == {"text": "use [redacted]"}


async def test_no_mask_falls_on_the_protocols_words_or_on_a_mask(shop, path):
    calls = [("echo", {"token": "create", "auth": "accept", "a": "x" * 8}), "delete"]
    with Cassette(path, shop, record="all", redact="[A-Za-z]{8,}") as cassette:
        await texts(cassette, *calls, elicitation={"why": "old"})
    async with Client(Cassette(path), elicitation={"why": "old"}) as client:
        assert (await client.call_tool(*calls[0])).data == calls[0][1]
        assert (await client.call_tool("delete", {})).text == "Deleted: old"


async def test_verify_masks_a_token_that_the_server_repeats(shop, path):
    await record(path, shop, "count")
    with MockServer(name=f"shop {SECRET}") as today:
        today.tool("count").reply(text=SECRET)
        target = Http(today.url, token=SECRET)
        report = await asyncio.to_thread(Cassette(path).verify, target, allow="count")
    assert report.summary["Server"].startswith("shop [redacted]")
    assert 'is "[redacted]", recorded as "1"' in report.failures[0].message


async def test_an_answer_in_a_form(shop, path):
    form = {"type": "object", "properties": {"password": {"type": "string", "title": "Password"}}}
    shop.tool("login").reply(ask=asking("Who?", form), text="in")
    with Cassette(path, shop, record="all") as cassette:
        await texts(cassette, "login", elicitation={"password": SECRET})
    (question,) = json.loads(path.read_text())["exchanges"][0]["during"][0]["ask"]
    assert question["params"]["requestedSchema"] == form
    assert unlabelled(question["answer"]["content"]) == {"password": "[redacted]"}
    assert await texts(Cassette(path), "login", elicitation={"password": SECRET}) == ["in"]
    with pytest.raises(RpcError, match="password is not the recorded secret"):
        await texts(Cassette(path), "login", elicitation={"password": "x"})


async def test_the_users_patterns_need_not_be_known_at_replay(shop, path):
    call = ("echo", {"text": "card 4242-4242, pin=1234"})
    content = await record(path, shop, call, redact=[r"\d{4}-\d{4}", r"pin=(?P<secret>\d+)"])
    arguments = content["exchanges"][0]["params"]["arguments"]
    assert unlabelled(arguments) == {"text": "card [redacted], pin=[redacted]"}
    assert await texts(Cassette(path), call)


async def test_a_secret_number_keeps_its_type_in_a_result(shop, path):
    schema = {"type": "object", "properties": {"otp": {"type": "integer"}}}
    shop.tool("code", output_schema=schema).reply(data={"otp": 918273})
    await record(path, shop, ("code", {"password": 564738}))
    assert "918273" not in path.read_text()
    assert "564738" not in path.read_text()
    async with Client(Cassette(path)) as client:
        assert type((await client.call_tool("code", {"password": 564738})).data["otp"]) is int


async def test_what_only_looks_secret_stays(shop, path, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    field = {"type": "string", "description": "Yours.", "minLength": 8}
    schema = {"type": "object", "properties": {"password": field, "api_key": field}}
    arguments = {"max_tokens": 5, "maxTokens": 6, "progressToken": "p-123456", "key": "user:123456"}
    arguments |= {"page_token": "CiAKGjBp", "nextToken": "CiAKGjBq", "has_password": True}
    arguments |= {"PWD": "/srv/shop"}
    arguments |= {
        "schema": schema,
        "text": "a task-management-application-for-teams",
        "tokens": ["a"],
    }
    shop.tool("postgres", description="Asks postgres.", input_schema=schema).reply(
        lambda **received: received
    )
    content = await record(path, shop, ("postgres", arguments))
    assert "[redacted" not in path.read_text()
    assert content["listings"]["tools"][-1]["inputSchema"] == schema
    assert content["exchanges"][0]["result"]["structuredContent"] == arguments


@pytest.mark.parametrize(
    "arguments",
    [
        {"columns": ["authorization", "billing"], "note": "billing is due"},
        {"tokens": {"access": 3, "refresh": 1}},
        {"code": "send(access_token=self.access_token)"},
    ],
    ids=str,
)
async def test_what_only_resembles_a_header_or_a_form_stays(shop, path, arguments):
    content = await record(path, shop, ("echo", arguments))
    assert content["exchanges"][0]["params"]["arguments"] == arguments
