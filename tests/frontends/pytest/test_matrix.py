"""Where a test's server comes from, and what the test runs over."""

import pytest

from frontends.pytest.projects import HANDSHAKE, STATELESS, zoo_table

TEST = """
    def test_it(jig_client):
        assert get_book(jig_client).data
"""


def test_a_lone_server_needs_no_matrix_and_adds_no_id(project):
    project.write("pyproject.toml", zoo_table().replace("[servers.", "[tool.mcpjig.servers."))
    project.tests(TEST)

    assert project.run().outcomes == {"test_it": "PASSED"}


def test_one_body_runs_over_servers_transports_and_revisions(project):
    matrix = (
        '[pytest]\nservers = ["pipe", "web"]\ntransports = ["stdio", "http"]\n'
        f'revisions = ["{HANDSHAKE}", "{STATELESS}"]\n'
    )
    servers = zoo_table(name="pipe") + zoo_table("clean_http", "web", http=True)
    project.write("mcpjig.toml", servers + matrix)
    project.tests("""
        import socket, urllib.parse
        ports = []

        def test_it(jig_client, jig_target, jig_variant, request):
            assert request.node.name.endswith(f"-{jig_target.transport}-{jig_client.revision}]")
            assert jig_variant.revision == jig_client.revision
            with SyncClient(jig_target) as own:
                assert own.revision == jig_client.revision
            if jig_variant.transport == "http":
                ports.append(urllib.parse.urlsplit(jig_target.url).port)
                with SyncClient(jig_target.url) as by_url:
                    assert get_book(by_url).data

        def test_the_http_servers_were_stopped():
            assert len(ports) == 2
            for port in ports:
                with pytest.raises(ConnectionRefusedError):
                    socket.create_connection(("127.0.0.1", port))
    """)

    assert project.run().outcomes == {
        f"test_it[pipe-stdio-{HANDSHAKE}]": "PASSED",
        f"test_it[pipe-stdio-{STATELESS}]": "PASSED",
        f"test_it[web-http-{HANDSHAKE}]": "PASSED",
        f"test_it[web-http-{STATELESS}]": "PASSED",
        "test_the_http_servers_were_stopped": "PASSED",
    }


def test_markers_choose_the_server_and_the_nearest_setting_wins(project):
    project.write("mcpjig.toml", zoo_table("output_mismatch"))
    project.tests("""
        pytestmark = pytest.mark.jig_server(zoo("clean"), revisions=["2025-06-18"])

        def test_module(jig_client):
            assert get_book(jig_client).data

        @pytest.mark.jig_server(revisions=["2024-11-05"])
        def test_revision(jig_client):
            assert jig_client.revision == "2024-11-05"

        @pytest.mark.jig_server("zoo")
        def test_by_name(jig_client):
            get_book(jig_client)

        @pytest.mark.jig_server(zoo("clean_http", "--http", "{port}"))
        def test_port(jig_target):
            assert jig_target.url.startswith("http://127.0.0.1:")
    """)

    assert project.run().outcomes == {
        "test_module[2025-06-18]": "PASSED",
        "test_revision[2024-11-05]": "PASSED",
        "test_by_name[2025-06-18]": "FAILED",
        "test_port[2025-06-18]": "PASSED",
    }


def test_an_overriding_fixture_keeps_its_value_and_gets_the_matrix(project):
    project.write("mcpjig.toml", f'[pytest]\nrevisions = ["2025-06-18", "{HANDSHAKE}"]\n')
    project.tests("""
        import subprocess, socket
        from mcpjig._wire.client.loop_thread import LoopThread
        from mcpjig._wire.client.session.session import Session
        from mcpjig._wire.transport.targets import Hosted

        @pytest.fixture(scope="module")
        def url():
            session = Session(Hosted(zoo("clean_http", "--http", "{port}")), timeout=20)
            with LoopThread() as thread:
                thread.run(session.start(20))
                yield session.target.url
                thread.run(session.close())

        @pytest.fixture(params=["stdio", "url"])
        def jig_target(request, url):
            return url if request.param == "url" else zoo("clean")

        def test_client(jig_client, request):
            assert jig_client.revision in request.node.name

        def test_own(jig_target, request):
            assert isinstance(jig_target, str | Stdio)
            with SyncClient(jig_target) as client:
                assert client.revision in request.node.name
    """)

    run = project.run()

    assert list(run.outcomes.values()) == ["PASSED"] * 8, run


def test_an_overriding_fixture_skips_the_transports_that_it_lacks(project):
    project.tests("""
        @pytest.fixture
        def jig_target():
            return zoo("clean")

        @pytest.mark.jig_server(transports=["memory", "stdio"])
        def test_some(jig_client):
            assert jig_client.ping()

        @pytest.mark.jig_server(transports=["memory", "http"])
        def test_none(jig_client):
            assert jig_client.ping()
    """)

    assert project.run().outcomes == {
        "test_some[memory]": "SKIPPED",
        "test_some[stdio]": "PASSED",
        "test_none[memory]": "PASSED",
        "test_none[http]": "SKIPPED",
    }


def test_a_mock_runs_over_every_transport(project):
    project.tests("""
        from mcpjig import MockServer

        mock = MockServer(token="open-sesame")
        mock.tool("greet").reply(text="Hello")
        pytestmark = pytest.mark.jig_server(mock, transports=["memory", "stdio", "http", "sse"])

        def test_marker(jig_client, jig_variant):
            before = len(mock.calls)
            assert jig_client.call_tool("greet").text == "Hello"
            assert len(mock.calls) == before + 1
            assert jig_client.transcript._recorder.transport == jig_variant.transport

        @pytest.mark.jig_server(transports=["memory"])
        def test_handlers(jig_handlers):
            pass

        class TestOverridden:
            @pytest.fixture
            def jig_target(self, jig_mock):
                jig_mock.tool("greet").reply(text="Hi")
                return jig_mock

            def test_fixture(self, jig_client):
                assert jig_client.call_tool("greet").text == "Hi"
    """)

    run = project.run()

    assert run.outcomes.pop("test_handlers") == "ERROR"
    assert "jig_handlers needs a Python server" in run.text
    assert list(run.outcomes.values()) == ["PASSED"] * 8, run


@pytest.mark.parametrize(("scope", "connections"), [("function", 4), ("session", 2)])
def test_connections_are_fresh_unless_shared(project, scope, connections):
    project.write(
        "mcpjig.toml", zoo_table() + f'[pytest]\nrevisions = ["{HANDSHAKE}", "{STATELESS}"]'
    )
    project.tests(f"""
        clients = set()

        @pytest.mark.parametrize("again", [1, 2])
        def test_it(jig_client, again, request):
            assert jig_client.revision in request.node.name
            clients.add(jig_client)

        def teardown_module():
            assert len(clients) == {connections}
    """)

    assert list(project.run("-o", f"jig_scope={scope}").outcomes.values()) == ["PASSED"] * 4


def test_a_connection_for_another_revision_is_refused(project):
    project.write("mcpjig.toml", f'[pytest]\nrevisions = ["{HANDSHAKE}", "{STATELESS}"]')
    project.tests("""
        @pytest.fixture(scope="session")
        def jig_target():
            return zoo("clean")

        @pytest.fixture(scope="session")
        def mcp_client(jig_target):
            with SyncClient(jig_target) as client:
                yield client

        def test_it(mcp_client):
            assert mcp_client.ping()
    """)

    run = project.run()

    assert list(run.outcomes.values()) == ["PASSED", "FAILED"]
    assert "have the fixture that connects request jig_variant" in run.text


def test_a_fixture_that_is_requested_late_works_too(project):
    project.write("mcpjig.toml", zoo_table())
    project.tests("""
        def test_it(request):
            assert request.getfixturevalue("jig_client").ping()
    """)

    assert project.run().outcomes == {"test_it": "PASSED"}


def test_a_revision_that_is_not_negotiated_fails_loudly(project):
    project.write(
        "old.py",
        "import json, sys\n"
        "for request in map(json.loads, sys.stdin):\n"
        "    result = {'protocolVersion': '2024-11-05', 'capabilities': {},\n"
        "              'serverInfo': {'name': 'old', 'version': '1'}}\n"
        "    reply = {'jsonrpc': '2.0', 'id': request['id'], 'result': result}\n"
        "    print(json.dumps(reply), flush=True)",
    )
    project.tests(f"""
        @pytest.mark.jig_server("old.py", revisions=["{HANDSHAKE}"])
        def test_it(jig_client):
            pass
    """)

    run = project.run()

    assert run.outcomes == {f"test_it[{HANDSHAKE}]": "ERROR"}
    assert f"The server does not speak {HANDSHAKE}. It offers 2024-11-05 instead." in run.text


@pytest.mark.parametrize(
    ("config", "marker", "message"),
    [
        ("", "jig_server()", "No server is set for this test. Run `mcpjig init TARGET`"),
        (zoo_table() + zoo_table(name="b"), "jig_server()", "has several servers: zoo, b"),
        (zoo_table(), "jig_server('zo')", "has no server zo. Did you mean zoo?"),
        (zoo_table(), "jig_server('gone.py')", "There is no file gone.py"),
        (zoo_table(), "jig_server(5)", "Cannot connect to 5"),
        (zoo_table(), "jig_server(transports='stdio')", "transports are a list of"),
        (zoo_table(), "jig_server(revision=[])", "takes transports= and revisions=, not revision="),
        (zoo_table(), "jig_server(transports=['memory'])", "runs over stdio, and not over memory"),
        (zoo_table(), "jig_client(elicitaton='accept')", "Did you mean elicitation?"),
        (zoo_table(), "jig_ignore('stdio/stdout-nose')", "Did you mean stdio/stdout-noise?"),
        (zoo_table(), "jig_ignore('apps/uncaught-eror')", "Did you mean apps/uncaught-error?"),
        (zoo_table() + "[pytest]\ntransport = []", "jig_server()", "Did you mean transports?"),
        (zoo_table() + "[pytest]\nrevisions = ['1']", "jig_server()", "mcpjig.toml:4: pytest.rev"),
        ("", f"jig_server('s.py', transports=['sse'], revisions=['{STATELESS}'])", "nothing would"),
        ("", "jig_server(Stdio(['no-such-program']))", "there is no such command"),
    ],
    ids=lambda value: value[:30] if value.startswith("jig_") else "",
)
@pytest.mark.thorough(sample=4)
def test_a_mistake_is_explained_without_a_traceback(project, config, marker, message):
    project.write("mcpjig.toml", config)
    project.tests(f"""
        @pytest.mark.{marker}
        def test_it(jig_client):
            pass
    """)

    run = project.run()

    assert run.code in (1, 2)
    assert message in run.text
    assert "engine" not in run.text
