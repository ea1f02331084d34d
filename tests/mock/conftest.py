import pytest

from mcpjig import MockServer
from mock.ways import EVERYTHING


@pytest.fixture
def mock():
    with MockServer() as empty:
        yield empty


@pytest.fixture
def directory():
    with MockServer(EVERYTHING) as loaded:
        yield loaded
