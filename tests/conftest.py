import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of reference material that is kept outside the project."""
    if "MCPJIG_SHARED" not in os.environ:
        pytest.skip("MCPJIG_SHARED is not set")
    return Path(os.environ["MCPJIG_SHARED"])


@pytest.fixture(scope="session", autouse=True)
def _no_real_token_store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MCPJIG_TOKEN_STORE", str(tmp_path_factory.mktemp("tokens")))
        patch.delenv("MCPJIG_PROFILE", raising=False)
        yield
