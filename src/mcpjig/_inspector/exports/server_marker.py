"""The `jig_server` marker by which an exported test finds the server that was inspected."""

import os
import sys
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from mcpjig._client.session import Session
from mcpjig._config.config import Config
from mcpjig._config.servers import Server
from mcpjig._inspector.exports.python_source import Source, call, code
from mcpjig._inspector.exports.variables import Variables
from mcpjig._protocol.jsonrpc import Object
from mcpjig._transport import python_server
from mcpjig._transport.targets import Http

# The files that most often make a folder pytest's rootdir.
_ROOT_FILES = ("pytest.toml", "pytest.ini", "pyproject.toml", "setup.py")


def server_marker(server: Server, config: Config, session: Session, variables: Variables) -> Source:
    options: Object = {}
    resolved = server.resolved()
    needs_own_process = resolved.env or resolved.cwd or resolved.clean_env or resolved.arguments
    if names := [name for name, configured in config.servers.items() if configured == server]:
        source: object = names[0]
    elif resolved.url and isinstance(session.target, Http):
        source = _http(session.target, variables)
    elif resolved.command:
        source = _stdio(list(resolved.command), resolved, variables)
    elif needs_own_process:
        # A marker cannot give a Python file its own folder or variables, but it can a command.
        source = _stdio(
            [sys.executable, "-m", "mcpjig", "proxy", *server_words(server)], server, variables
        )
    else:
        source = _from_root(resolved.python or str(resolved.file), config)
        options = {"transports": [resolved.transport]} if resolved.transport else {}
    return call("@pytest.mark.jig_server", source, **options, revisions=[session.revision.name])


def server_words(server: Server) -> list[str]:
    """A server as the TARGET of a command line, without its options."""
    if server.command:
        return ["--", *server.command]
    entry = ["--server", server.server] if server.server else []
    return [server.url or server.python or str(server.file), *entry]


def _from_root(reference: str, config: Config) -> str:
    """A marker's file is relative to the config's folder, or else to pytest's rootdir."""
    file = python_server.split(reference)[0] if python_server.is_reference(reference) else reference
    if Path(file).is_absolute() or not Path(file).is_file():
        return reference
    here = Path.cwd()
    roots = (
        it for it in (here, *here.parents) if any((it / name).is_file() for name in _ROOT_FILES)
    )
    root = config.path.parent if config.path else next(roots, here)
    return Path(os.path.relpath(file, root)).as_posix() + reference[len(file) :]


def _http(target: Http, variables: Variables) -> Source:
    options = {
        "headers": _settings(target.headers, variables),
        "token": target.token and variables.standing_for(target.token, "token"),
        "auth": _sign_in(target, variables),
        "ca_file": target.ca_file and os.fspath(target.ca_file),
        "proxy": target.proxy and variables.in_text(target.proxy, "proxy password"),
        "legacy_sse": target.legacy_sse,
    }
    return call("Http", variables.in_text(target.url, "password"), **_given(options))


def _sign_in(target: Http, variables: Variables) -> Source | None:
    if (auth := target.auth) is None:
        return None
    options = {
        # A test cannot wait for a browser, so it goes on with the tokens that one got.
        "flow": "stored" if auth.flow == "browser" and auth.profile else auth.flow,
        "profile": auth.profile,
        "scopes": list(auth.scopes),
        "client_id": auth.client_id,
        "client_secret": auth.client_secret
        and variables.standing_for(auth.client_secret, "client secret"),
        "issuer": auth.issuer,
    }
    return call("OAuth", **_given(options))


def _stdio(command: list[str], server: Server, variables: Variables) -> Source:
    words = [
        code("sys.executable")
        if word == sys.executable
        else variables.in_text(word, flag if flag.startswith("-") else "secret")
        for flag, word in pairwise(["", *command])
    ]
    options = {
        "env": _settings(server.env, variables),
        "cwd": server.cwd and os.fspath(server.cwd),
        "clean_env": server.clean_env,
    }
    return call("Stdio", words, **_given(options))


def _settings(settings: Mapping[str, str], variables: Variables) -> Object:
    return {name: variables.in_setting(name, value) for name, value in settings.items()}


def _given(options: Mapping[str, object]) -> Object:
    return {name: value for name, value in options.items() if value}
