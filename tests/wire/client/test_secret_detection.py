"""The one detector: what it finds in a target and in messages, and what it spares."""

import base64
import json
import pickle
import random
import string

import pytest

from mcpjig import Client, Http, MockServer, Stdio
from mcpjig._core.secrets.redactor import Redactor
from mcpjig._core.secrets.target_secrets import is_plain_setting
from mcpjig._wire.transport.targets import secrets_of
from wire.client.puppet import command

KEY = "Dummy5d03e9a7f2b1"
COMMIT = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"


def redactor_for(target):
    redactor = Redactor()
    redactor.learn(secrets_of(target))
    return redactor


@pytest.mark.parametrize(
    "value",
    [
        KEY,
        f"Bearer {KEY}",
        f"Server=db;User Id=sa;Password={KEY};",
        f"https://hooks.example/services/T0/{KEY}",
        f"https://example.com/run?code={KEY}",
        f"postgres://app:{KEY}@db/shop",
        json.dumps({"Authorization": f"Bearer {KEY}"}),
        json.dumps({"nested": [{"anything": KEY}]}),
    ],
)
def test_what_is_given_is_secret_under_any_name(value):
    targets = [
        Stdio(["server"], env={"ANYTHING": value}),
        Stdio(["docker", "run", "-e", f"ANYTHING={value}"]),
        Stdio(["server", "--anything", value]),
        Http("http://127.0.0.1/mcp", headers={"X-Anything": value}),
    ]
    assert {redactor_for(target).text(f"got {KEY}.") for target in targets} == {"got [redacted]."}
    assert not is_plain_setting("ANYTHING", value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("ANYTHING", value) for value in ("us-east-1", "gpt-4o", "8000", "1.2.3-rc.1", "30s")),
        *(("ANYTHING", value) for value in ("en_US.UTF-8", "/srv/a1b2c3d4e5f6", "db:5432")),
        ("API_URL", "https://api.example.com/v2/items?limit=5"),
        ("DATABASE_URL", "postgres://app@db:5432/shop"),
        ("GIT_COMMIT", COMMIT),
        ("TENANT_ID", "0b7e5d1c-4a1f-4c39-9d2e-7f6a5b4c3d2e"),
        ("USE_AUTH", "disabled"),
        ("TOKEN", "ETH"),
        *(("ANYTHING", value) for value in ("30000ms", "1024Mi", "data/app2024v3.db")),
        *(("ANYTHING", value) for value in ("hybrid-keyword", "read-only-mode", "AAPL,MSFT,NVDA")),
        ("REGISTRY", "http://127.0.0.1:4873/@scope/name"),
        ("PGUSER", "jsmith42"),
        ("PGDATABASE", "northwind2019"),
        ("JIRA_PROJECT", "PROJ-1234"),
        ("AWS_ACCOUNT", "123456789012"),
        ("SLACK_CHANNEL_IDS", "C024BE91L,C024BE92L"),
        ("LED_PIN", "13"),
    ],
)
def test_a_plain_setting_is_spared(name, value):
    assert is_plain_setting(name, value)
    assert redactor_for(Stdio(["server"], env={name: value})).text(value) == value


@pytest.mark.parametrize(
    ("name", "form", "secret"),
    [
        ("ANYTHING", "mongodb://app:{}@db/shop", "p/a#ss9Xq"),
        ("ANYTHING", "root:{}@tcp(db:3306)/shop", "s3cr3tPw9"),
        ("ANYTHING", "scott/{}@db:1521/shop", "tiger99X"),
        ("ANYTHING", "Driver=x;PWD={{{}}};UID=sa", "a;b9Xq!"),
        ("ANYTHING", "Server=db;Password={};UID=sa", "my pass 9X"),
        ("ANYTHING", "Password={};Server=db", "Zq8&kk2Lm"),
        ("ANYTHING", "{}", "qzkx wvbn jjpq zzkt"),
        ("ANYTHING", "{}", "KQXZP-WVBNM-JJPQR-ZZKTV"),
        ("ANYTHING", "{}", "/ab/K7MDENGbPxRfiCYEXAMPLEKEYwJalrXUtnFEMI"),
        ("ANYTHING", "{}", "k9x2m@q7z.w4r"),
        ("MNEMONIC", "{}", " ".join(["abandon", "ability", "able"] * 4)),
        ("SEED_PHRASE", "{}", "abandon ability able"),
        ("CARD_PIN", "{}", "483920"),
        ("DATABASE", "{}", KEY),
        ("BOT_ID", "123456789:{}", "AA" + "Dummy5d0" * 4),
    ],
)
def test_a_secret_that_resembles_a_setting(name, form, secret):
    assert not is_plain_setting(name, form.format(secret))
    redactor = redactor_for(Stdio(["server"], env={name: form.format(secret)}))
    assert redactor.text(f"got {secret}.") == "got [redacted]."


@pytest.mark.parametrize("words", ["-p {}", "-p{}", "--acme={}", "--login admin:{}"])
def test_a_password_after_a_flag_that_says_nothing(words):
    for value, shown in [("Zq8!kk2", "[redacted]"), ("MyServer2", "MyServer2")]:
        assert redactor_for(Stdio(["server", *words.format(value).split()])).text(value) == shown


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("<user><password>{}</password></user>", "Zq8 kk2Lm"),
        ("A=b\nDB_PASSWORD={}\nC=d", "$Zq8&kk(2;Lm"),
        ("db:\n  password: {}\n", "sunshine"),
        ("{{'password': b'{}'}}", "Zq8kk2Lm"),
        ("password => '{}'", "Zq8kk2Lm"),
        ("with password={} set", "$Zq8kk2Lm"),
        ("password:\t{}", "Zq8kk2Lm"),
        ("password        = {}", "Zq8kk2Lm"),
        ("**Password:** {}", "Zq8kk2Lm"),
        ("(b'authorization', b'Basic {}')", "dXNlcjpwYXNzd29yZA=="),
    ],
)
def test_a_name_gives_a_secret_away_in_any_notation(form, secret):
    assert Redactor().text(form.format(secret)) == form.format("[redacted]")


@pytest.mark.parametrize("name", ["STRIPE_SK", "GITHUB_TOKEN_2", "PGPASS", "DB_PW", "OPENAI_KEY"])
def test_an_inherited_variable_is_secret_by_its_name(monkeypatch, name):
    monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("BUILD", COMMIT)
    assert redactor_for(Stdio(["server"])).text(f"{KEY} {COMMIT}") == f"[redacted] {COMMIT}"


def test_the_basic_header_that_a_url_makes():
    header = base64.b64encode(f"me:{KEY}".encode()).decode()
    assert redactor_for(Http(f"http://me:{KEY}@127.0.0.1/mcp")).text(header) == "[redacted]"


def test_a_word_is_masked_only_where_a_credential_stands():
    env = {"DB_PASSWORD": "postgres", "OTHER_PASSWORD": "xkqzvbnwpt"}
    redactor = redactor_for(Stdio(["server"], env=env))
    for text in ("postgres, shop", "failed for user postgres", "postgresql://db/postgres"):
        assert redactor.text(text) == text
    for text in ("with password {}.", "host=db password={}", "as app:{}", "pg://u:{}@db"):
        assert redactor.text(text.format("postgres")) == text.format("[redacted]")
    assert redactor.text("xkqzvbnwpt, shop") == "[redacted], shop"


@pytest.mark.parametrize(
    "text",
    [
        'client = Client(api_key=api_key, token=self.token, password=os.environ["PW"])',
        "def f(password: str, token: Optional[str] = None)",
        "token = next_token2",
        "PASSWORD=$(cat file)\nAPI_KEY=$KEY2\nSECRET=os.environ[NAME]\npassword: boolean",
        "Usage: login <password> or <b>token</b>, or keys.map(secret => secret.id)",
        '{"requires_api_key": "always", "mnemonic": "mov", "kms_key": "arn:aws:kms:1a2b3c4d5e"}',
        "def f(token: JWTAccessTokenClaims, credential: DeviceCredentialT)",
        "ParsedCookie::kMaxPairs, and the header `Authorization: Bearer`",
        "def sign(private_key: ed25519.Ed25519PrivateKey, auth: httpx2.Auth)",
        '"Authorization" = "Bearer ${env:MCP_TOKEN}"',
        "A key starts with -----BEGIN PRIVATE KEY----- and has many lines.",
        "SyntaxError: Unexpected token: punc",
        "password: String should have at least 8 characters",
        'WWW-Authenticate: Bearer resource_metadata="http://127.0.0.1/x"',
        "Send Authorization: Bearer <token>, or set API_KEY=your-key-here",
        "https://example.com/?code=US&key=name&page_token=CiAKGjBp1234abcd",
        '{"has_password": 1, "input_tokens": 12345678, "token": "ETH", "auth": "api_key"}',
    ],
)
def test_text_that_only_mentions_a_secret_stays(text):
    assert Redactor().text(text) == text


@pytest.mark.parametrize(
    ("before", "start"),
    [("use ", "ghp_5oy6LINUY"), ("use ", "eyJhbGciOiJIUz.eyJzdW"), ("pg://app:", "sunsh")],
)
def test_a_key_that_an_excerpt_cut_short(before, start):
    cut = "... (331 characters)"
    assert Redactor().text(before + start + cut) == f"{before}[redacted]{cut}"
    assert Redactor().text(f"http://db:54{cut}") == f"http://db:54{cut}"


def test_a_value_keeps_its_structure_and_types():
    redactor = Redactor()
    redactor.learn([KEY, KEY[::-1]])
    value = {"otp": 918273, "text": '{"otp": 918273}', "by_key": {KEY: 1, KEY[::-1]: 2}}
    by_key = {"[redacted]": 1, "[redacted:2]": 2}
    assert redactor.value(value) == {"otp": 0, "text": '{"otp": 0}', "by_key": by_key}


def test_planted_secrets_are_masked_and_masking_twice_changes_nothing():
    chance = random.Random(18)
    names = ["password", "apiKey", "X-Api-Key", "client_secret", "token", "DB_PW", "jwt", "auth"]
    alphabets = [string.hexdigits, string.ascii_letters + string.digits + "-_+/", string.digits]
    forms = [
        lambda name, value: json.dumps({name: value}),
        lambda name, value: json.dumps(json.dumps({"a": [{name: value}]})),
        lambda name, value: repr({name: value}),
        lambda name, value: f"call({name}={value!r}, n=1)",
        lambda name, value: f"https://example.com/a?n=1&{name}={value}&m=2",
        lambda name, value: f"a: 1\n{name}: {value}\n",
        lambda name, value: f"Server=db;{name}={value};",
    ]
    for _ in range(2_000):
        secret = "".join(chance.choices(chance.choice(alphabets), k=chance.randint(16, 60)))
        masked = Redactor().text(chance.choice(forms)(chance.choice(names), secret))
        assert secret[4:12] not in masked
        assert Redactor().text(masked) == masked


@pytest.mark.parametrize(
    "unit",
    [
        *("token=a(", '"password":"', "\\", "://a:b@", "eyJaaaaaaaaa", "sk-", "key", "[redacted:"),
        *(";pwd={", "<pwd>"),
    ],
)
def test_hostile_text_is_masked_in_linear_time(unit):
    """At this size, a quadratic search would not end before the test's own timeout."""
    text = unit * (300_000 // len(unit))
    assert (
        redactor_for(Stdio(["server"], env={"A": text})).text(f"{text} ghp_{KEY * 2}").endswith("]")
    )


async def test_an_argument_is_masked_where_the_server_repeats_it():
    async with Client(Stdio(command())) as client:
        await client.call_tool("stderr", {"output": f"got {KEY}\n"})
        await client.call_tool("echo", {"content": [], "password": KEY})
    assert "stderr: got [redacted]" in str(client.transcript)
    assert KEY not in str(client.transcript) and KEY in client.transcript.stderr


async def test_an_old_token_is_masked_after_very_many_others():
    with MockServer() as server:
        tokens = [f"{KEY}{number:04}" for number in range(1_000)]
        server.tool("mint").reply(data={"access_tokens": tokens})
        server.tool("tell").reply(text=f"The first was {tokens[0]}.")
        async with Client(server) as client:
            await client.call_tool("mint", {})
            result = await client.call_tool("tell", {})
    assert "The first was [redacted]." in client.transcript.format(last=3)
    assert pickle.loads(pickle.dumps(result)) == result


async def test_each_of_several_large_results_that_differ_only_in_a_secret_gives_it_away():
    secrets = [KEY, KEY, KEY[::-1], KEY]
    async with Client(Stdio(command())) as client:
        for secret in secrets:
            data = {"page": "x" * 5000, "password": secret}
            await client.call_tool("stderr", {"output": f"got {secret}\n"})
            await client.call_tool("echo", {"content": [], "structuredContent": data})
    shown = str(client.transcript)
    assert "stderr: got [redacted]" in shown
    assert not any(secret in shown for secret in secrets)
