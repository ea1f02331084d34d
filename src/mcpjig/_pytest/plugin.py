"""The entry point. A feature is a module with its own options, markers, fixtures and hooks."""

pytest_plugins = (
    "mcpjig._pytest.servers",
    "mcpjig._pytest.traffic",
    "mcpjig._pytest.handlers",
    "mcpjig._pytest.snapshot",
    "mcpjig._pytest.checking",
    "mcpjig._pytest.coverage",
    "mcpjig._pytest.tiers",
)
