"""The `jig_server` marker by which an exported test finds the server that was inspected."""

import os
import sys
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

from mcpjig._config.config import Config
from mcpjig._config.servers import Server
from mcpjig._inspector.exports.python_source import Brackets, Source, call, joined, literal, string
from mcpjig._inspector.exports.variables import Variables
from mcpjig._protocol.revisions import Revision
from mcpjig._transport import python_server


def server_marker(
    server: Server, config: Config, revision: Revision, variables: Variables
) -> tuple[Source, set[str]]:
    """The marker, and the names that it needs imported."""
    imports: set[str] = set()
    options: dict[str, Source] = {}
    configured = [name for name, it in config.servers.items() if it == server]
    if configured:
        source: Source = string(configured[0])
    elif server.url:
        source = _http(server, variables)
        imports.add("Http")
    elif server.python and not (server.env or server.cwd or server.clean_env):
        source = string(_from_root(server.python, config))
        if server.transport:
            options["transports"] = literal([server.transport], variables)
    else:
        source = _stdio(server, variables)
        imports |= {"Stdio", "sys"} if _command(server)[0] == sys.executable else {"Stdio"}
    options["revisions"] = literal([revision.name], variables)
    return call("@pytest.mark.jig_server", source, **options), imports


def _from_root(reference: str, config: Config) -> str:
    """A marker's file is relative to the config's folder."""
    source, _ = python_server.split(reference)
    if config.path is None or not source.endswith(".py") or Path(source).is_absolute():
        return reference
    return Path(os.path.relpath(source, config.path.parent)).as_posix() + reference[len(source) :]


def _http(server: Server, variables: Variables) -> Source:
    options: dict[str, Source] = {}
    if server.headers:
        options["headers"] = _settings(server.headers, variables)
    if server.token_env:
        token = variables.standing_for(os.environ[server.token_env].strip(), server.token_env)
        options["token"] = joined([token])
    if server.ca_file:
        options["ca_file"] = string(os.fspath(server.ca_file))
    if server.proxy:
        options["proxy"] = joined(variables.in_text(server.proxy, "proxy password"))
    if server.transport:
        options["legacy_sse"] = str(server.transport == "sse")
    return call("Http", joined(variables.in_text(server.url or "", "password")), **options)


def _stdio(server: Server, variables: Variables) -> Source:
    words: list[Source] = [
        "sys.executable"
        if word == sys.executable
        else joined(variables.in_text(word, flag or "secret"))
        for flag, word in pairwise(["", *_command(server)])
    ]
    options: dict[str, Source] = {}
    if server.env:
        options["env"] = _settings(server.env, variables)
    if server.cwd:
        options["cwd"] = string(os.fspath(server.cwd))
    if server.clean_env:
        options["clean_env"] = "True"
    return call("Stdio", Brackets("[", words, "]"), **options)


def _command(server: Server) -> tuple[str, ...]:
    """A marker cannot give a Python file its own folder or variables, but it can a command."""
    if server.python:
        return (sys.executable, "-m", "mcpjig", "proxy", server.python)
    return server.command


def _settings(settings: Mapping[str, str], variables: Variables) -> Source:
    members: list[Source] = [
        f"{string(name)}: {joined(variables.in_setting(name, value))}"
        for name, value in settings.items()
    ]
    return Brackets("{", members, "}")
