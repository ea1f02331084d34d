"""`--jig-check`: `mcpjig check` as tests, one a rule."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("mcpjig").addoption(
        "--jig-check",
        action="store_true",
        help="Also run `mcpjig check` on the configured servers, as one test a rule.",
    )


# First, so that -k, --deselect and --last-failed apply to these tests too.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    if session.config.getoption("jig_check"):
        from mcpjig._pytest.engine.rule_items import rule_items

        items += rule_items(session)
