import pytest

from cassette.shop import make_shop


@pytest.fixture
def shop():
    """The real server."""
    with make_shop() as server:
        yield server


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop.json"
