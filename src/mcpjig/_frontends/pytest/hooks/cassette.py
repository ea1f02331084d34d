"""`jig_cassette` and `jig_trajectory`: a recorded server, and a snapshot of an agent's calls."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from mcpjig._features.cassette.cassette import Cassette
    from mcpjig._frontends.pytest.engine.cassettes import CassetteFixture
    from mcpjig._frontends.pytest.engine.trajectories import TrajectoryAssertion

MARKERS = [
    "jig_cassette(path=None, *, target=None, snapshot=None, revision=None, all_played=False, "
    "**options): what the jig_cassette fixture replays and records.",
]

_CASSETTE: "pytest.StashKey[CassetteFixture]" = pytest.StashKey()
_TRAJECTORY = pytest.StashKey["TrajectoryAssertion"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("mcpjig")
    group.addoption(
        "--jig-record",
        choices=("none", "once", "new", "all"),
        default="none",
        help="What jig_cassette and jig_upstream record: nothing, missing files or exchanges, all.",
    )
    group.addoption(
        "--jig-unplayed", action="store_true", help="List the exchanges that no test asked for."
    )


@pytest.fixture
def jig_cassette(request: pytest.FixtureRequest) -> Iterator["Cassette"]:
    """A Cassette, from cassettes/MODULE/TEST.json. A miss fails the test."""
    from mcpjig._frontends.pytest.engine.cassettes import CassetteFixture

    with CassetteFixture(request) as fixture:
        request.node.stash[_CASSETTE] = fixture
        yield fixture.cassette
        del request.node.stash[_CASSETTE]  # pytest keeps each item to the end of the run.


@pytest.fixture
def jig_trajectory(request: pytest.FixtureRequest) -> "TrajectoryAssertion":
    """`jig_trajectory(mock_or_cassette)` fails unless its calls are those in the test's file."""
    from mcpjig._frontends.pytest.engine.trajectories import TrajectoryAssertion

    request.node.stash[_TRAJECTORY] = assertion = TrajectoryAssertion(request)
    return assertion


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """A test that has failed gets the misses as a section, since they may be the cause."""
    fixture = item.stash.get(_CASSETTE, None)
    try:
        yield
    except (Exception, pytest.fail.Exception):
        if fixture and (problems := fixture.problems()):
            item.add_report_section("call", "jig_cassette", problems)
        raise
    if _TRAJECTORY in item.stash and not item.stash[_TRAJECTORY].compared:
        pytest.fail("This test compares nothing until it calls jig_trajectory(...).", pytrace=False)
    if fixture:
        fixture.judge()
