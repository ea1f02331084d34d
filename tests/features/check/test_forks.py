"""Which starts of a Python server are forked, and that forking changes no verdict."""

import json
import os
import sys
import sysconfig
from pathlib import Path

import pytest
from peers import published

import mcpjig
from mcpjig._features.check.run import revision_loop
from mcpjig._wire.transport.python import forking
from mcpjig._wire.transport.python.fork_server import SDK_PACKAGES
from mcpjig._wire.transport.python.leading_imports import leading_imports

pytestmark = pytest.mark.skipif(not forking.CAN_FORK, reason="Every start is cold here.")

SERVER = """
import json, os, sys, time
from mcp.server.mcpserver import MCPServer

is_forked = os.getppid() != {pid}
with open({log!r}, "a", encoding="utf-8") as log:
    print(json.dumps([is_forked, time.tzname[0] == "PST"]), file=log)
{extra}
server = MCPServer("greeter")

@server.tool()
def greet(name: str) -> str:
    "Greets a person by name."
    return name

if __name__ == "__main__":
    server.run()
"""
MAIN = "from .app import server\nserver.run()"
COMMAND = f"#!{sys.executable}\nimport sys\nfrom greeter.app import server\nsys.exit(server.run())"
PUBLISHED_IN_PYTHON = [f"mcp-server-{name}" for name in ("time", "git", "sqlite", "motherduck")]


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Returns the report, and for each start whether it was forked and in the other zone."""
    monkeypatch.delenv("TZ", raising=False)

    monkeypatch.chdir(tmp_path)
    package, command, log = tmp_path / "greeter", tmp_path / "bin/greet", tmp_path / "starts"
    for folder in (package, command.parent):
        folder.mkdir()
    (package / "__main__.py").write_text(MAIN, encoding="utf-8")
    command.write_text(COMMAND, encoding="utf-8")
    command.chmod(0o755)
    targets = {
        "script": mcpjig.Stdio([sys.executable, package / "app.py"]),
        "module": mcpjig.Stdio([sys.executable, "-m", "greeter"]),
        "command": mcpjig.Stdio([command], env={"PYTHONPATH": tmp_path}),
        "reference": "greeter.app:server",
        "file in a package": "greeter/app.py",
    }

    def run(extra="", *, form="script", init='__version__ = "1"', **options):
        source = SERVER.format(extra=extra, pid=os.getpid(), log=str(log))
        (package / "app.py").write_text(source, encoding="utf-8")
        (package / "__init__.py").write_text(init, encoding="utf-8")
        log.write_bytes(b"")
        report = mcpjig.check(targets[form], **options)
        return report, list(map(json.loads, log.read_bytes().splitlines()))

    return run


def rules(report):
    return [finding.rule for finding in report.findings if finding.level != "note"]


def verdicts(report):
    cases = {(case.name, case.status) for case in report.cases}
    return cases | {(each.rule, each.level, each.subject, each.message) for each in report.findings}


def test_only_the_first_start_is_cold_and_the_verdicts_are_those_of_cold_starts(check, monkeypatch):
    # On a slow machine, a second cold start would rightly follow.
    monkeypatch.setattr("mcpjig._features.check.host_start_rules.ORDINARY_START_SECONDS", 60)
    forked, starts = check()
    assert starts == [[False, False], [True, True], [True, False], [True, True]]
    monkeypatch.setattr(forking, "CAN_FORK", False)
    cold, starts = check()
    assert not any(is_forked for is_forked, _ in starts)
    assert verdicts(forked) == verdicts(cold)


def test_no_tool_is_called_in_a_forked_process(check):
    _, starts = check(allow_all=True)
    assert starts == [[False, False], [True, True], [False, False], [True, True]]


def test_a_slow_start_is_timed_again_cold(check, monkeypatch):
    monkeypatch.setattr("mcpjig._features.check.host_start_rules.ORDINARY_START_SECONDS", 0)
    report, starts = check("time.sleep(1.1)", select="compat/slow-start")
    assert [finding.rule for finding in report.findings] == ["compat/slow-start"]
    assert starts == [[False, False], [False, False]]


def test_the_case_of_a_slow_start_has_one_name_whichever_start_is_quickest(check, monkeypatch):
    monkeypatch.setattr(forking, "CAN_FORK", False)
    times = iter([9.0, 0.1])
    monkeypatch.setattr(revision_loop, "start_seconds", lambda session: next(times))
    report, _ = check(select="compat/slow-start")
    assert verdicts(report) >= {("compat/slow-start [2026-07-28]", "passed")}
    assert not report.findings


def test_a_server_is_not_blamed_for_failing_only_when_forked(check):
    report, _ = check("assert not is_forked")
    assert (rules(report), report.passed) == ([], True)


def test_a_server_that_fails_in_the_other_zone_is_still_found(check):
    report, _ = check('assert time.tzname[0] != "PST"')
    assert rules(report) == ["lifecycle/time-zone"]


def test_a_module_named_like_a_loaded_one_is_still_the_servers_own(check, tmp_path):
    (tmp_path / "ctypes.py").write_text("KEY = 1", encoding="utf-8")
    extra = "import ctypes\nif not hasattr(ctypes, 'KEY'): print('No key.', flush=True)"
    report, _ = check(extra, form="module")
    assert rules(report) == []


def test_a_library_may_configure_the_sdk_before_its_import(check, tmp_path, monkeypatch):
    libraries = Path(sysconfig.get_path("purelib", "posix_user", {"userbase": tmp_path}))
    libraries.mkdir(parents=True)
    setting = "import os\nos.environ['FASTMCP_MASK_ERROR_DETAILS'] = '1'"
    (libraries / "acme_common.py").write_text(setting, encoding="utf-8")
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(libraries))
    extra = "import fastmcp\nif not fastmcp.settings.mask_error_details: print('No.', flush=True)"
    report, _ = check(extra, form="module", init="import acme_common, fastmcp")
    assert rules(report) == []


def test_an_sdk_that_is_imported_after_an_effect_is_loaded_in_each_start(check):
    report, starts = check("if 'fastmcp' in sys.modules: print('No.', flush=True)\nimport fastmcp")
    assert rules(report) == []
    assert any(is_forked for is_forked, _ in starts)


@pytest.mark.thorough(sample=4)
@pytest.mark.parametrize("form", ["module", "command", "reference", "file in a package"])
def test_a_package_is_forked_however_it_is_started(check, form, monkeypatch):
    monkeypatch.setattr("mcpjig._features.check.host_start_rules.ORDINARY_START_SECONDS", 60)
    forked, starts = check(form=form)
    assert starts == [[False, False], [True, True], [True, False], [True, True]]
    monkeypatch.setattr(forking, "CAN_FORK", False)
    assert verdicts(forked) == verdicts(check(form=form)[0])


@pytest.mark.thorough(sample=4)
@pytest.mark.parametrize("form", ["module", "command", "reference", "file in a package"])
def test_every_start_is_cold_if_the_package_acts_before_it_loads_the_sdk(check, form):
    _, starts = check(form=form, init="import os\nos.environ['FASTMCP_DEBUG'] = '0'")
    assert [is_forked for is_forked, _ in starts] == [False] * 4


@pytest.mark.thorough(sample=4)
@published.one_at_a_time
@pytest.mark.parametrize("name", PUBLISHED_IN_PYTHON)
def test_a_published_server_gets_the_verdicts_of_cold_starts(name, tmp_path, monkeypatch):
    monkeypatch.setattr("mcpjig._features.check.host_start_rules.ORDINARY_START_SECONDS", 60)
    monkeypatch.delenv("TZ", raising=False)
    target, forks, fork = published.command(name, tmp_path), [], forking._ParentProcess.fork

    async def counted_fork(*arguments):
        forks.append(await fork(*arguments))

    monkeypatch.setattr(forking._ParentProcess, "fork", counted_fork)
    forked = mcpjig.check(target)
    assert forks
    monkeypatch.setattr(forking, "CAN_FORK", False)
    assert verdicts(forked) == verdicts(mcpjig.check(target))


def imports_of(folder, entry, files):
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(source, encoding="utf-8")
    return leading_imports(str(entry), [str(folder)], SDK_PACKAGES)


@pytest.mark.parametrize(
    ("source", "imports"),
    [
        (
            '"Doc."\nimport os, anyio\nfrom mcp import a as b',
            "import anyio\nfrom mcp import a as b",
        ),
        ("import fastmcp\npatch()\nimport mcp", "import fastmcp"),
        ("import click\nimport mcp", "import mcp"),
        ("import constants\nimport mcp", "import mcp"),
        ("import acting\nimport mcp", ""),
        ("import missing\nimport mcp", ""),
        ("from . import other\nimport mcp", ""),
        ("import asyncio", ""),
        ("import mcp\n)", ""),
    ],
)
def test_only_imports_before_any_effect_of_the_user_run_in_advance(tmp_path, source, imports):
    files = {"server.py": source, "constants.py": "LIMIT = 1", "acting.py": "patch()"}
    assert imports_of(tmp_path, tmp_path / "server.py", files) == imports


@pytest.mark.parametrize(
    "code",
    [
        "__version__ = '1'",
        "log = logging.getLogger(__name__)",
        "try:\n  __version__ = version('x')\nexcept Error:\n  pass",
        "def main(limit=1):\n  patch()",
        "@dataclass(frozen=True)\nclass Settings:\n  limit: int = 1",
        "if TYPE_CHECKING:\n  import acting",
    ],
)
def test_defining_a_name_is_no_effect(tmp_path, code):
    assert imports_of(tmp_path, "server", {"server.py": f"{code}\nimport mcp"}) == "import mcp"


@pytest.mark.parametrize(
    "code",
    [
        "os.environ.clear()",
        "os.environ['FASTMCP_DEBUG'] = '1'",
        "del os.environ['FASTMCP_DEBUG']",
        "environ |= settings",
        "sys.stdout = sys.stderr",
        "loaded = load_dotenv()",
        "log = logging.getLogger(patch())",
        "def main(limit=patch()): pass",
        "@patch\ndef main(): pass",
        "@patch()\nclass Settings: pass",
        "class Settings:\n  patch()",
        "try:\n  import acting\nexcept ImportError:\n  pass",
        "if TYPE_CHECKING:\n  pass\nelse:\n  patch()",
        "with patched: pass",
    ],
)
def test_anything_else_may_change_how_the_sdk_loads(tmp_path, code):
    assert imports_of(tmp_path, "server", {"server.py": f"{code}\nimport mcp"}) == ""


@pytest.mark.parametrize(
    ("files", "imports"),
    [
        ({"__init__.py": "from .app import run", "app.py": "import mcp"}, "import mcp"),
        ({"__init__.py": "from . import app", "app.py": "import mcp"}, "import mcp"),
        (
            {"__main__.py": "from .deep.app import run", "deep/app.py": "from ..sdk import *"}
            | {"sdk.py": "import acme.notes.deep.app\nimport mcp"},
            "import mcp",
        ),
        ({"__init__.py": "patch()", "__main__.py": "import mcp"}, ""),
        ({"__main__.py": "from . import setup\nimport mcp", "setup.py": "patch()"}, ""),
        ({"__main__.py": "import mcp", "../../mcp.py": ""}, ""),
    ],
)
def test_imports_are_followed_through_the_servers_own_modules(tmp_path, files, imports):
    files = {f"acme/notes/{name}": source for name, source in files.items()}
    assert imports_of(tmp_path, "acme.notes.__main__", files) == imports
