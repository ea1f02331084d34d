from importlib import import_module

import pytest

from plugin.projects import Project

# pytester forgets what a run in this process imports, and these are slow to import again.
KEPT_MODULES = (
    "mcpjig._check.api",
    "mcpjig._drift.capture",
    "mcpjig._pytest.engine.baseline",
    "mcpjig._pytest.engine.coverage",
    "mcpjig._transport.legacy_sse",
    "mcpjig._transport.streamable",
)


@pytest.fixture
def project(pytester, monkeypatch):
    for name in KEPT_MODULES:
        import_module(name)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("FASTMCP_CHECK_FOR_UPDATES", "off")
    monkeypatch.setenv("COLUMNS", "200")
    for name in ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)
    (pytester.path / ".git").mkdir()
    return Project(pytester)
