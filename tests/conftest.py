import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of reference material that is kept outside the project."""
    if "MCPJIG_SHARED" not in os.environ:
        pytest.skip("MCPJIG_SHARED is not set")
    return Path(os.environ["MCPJIG_SHARED"])
