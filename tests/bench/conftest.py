import pytest
from plugin.conftest import _imported_once, project  # noqa: F401

from mcpjig import MockServer


@pytest.fixture
def mock():
    with MockServer() as server:
        server.tool("add", text="5")
        server.tool("ping", text="pong", annotations={"readOnlyHint": True})
        yield server
