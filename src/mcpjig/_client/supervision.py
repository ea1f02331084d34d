"""How a test runner gets a say in the connections that a test makes to the server under test."""

from abc import abstractmethod
from collections.abc import Callable
from contextvars import ContextVar

from mcpjig._client.requester import Requester
from mcpjig._transport.targets import Provider


class Supervisor(Provider):
    revision: str | None
    """What a client speaks unless it pins a revision itself."""

    @abstractmethod
    def watch(self, requester: Requester) -> None:
        """Learn of a connection, before it opens."""


# A test may hold its server as a plain object or URL, which cannot carry a supervisor itself.
LOOKUP: ContextVar[Callable[[object], Supervisor | None]] = ContextVar("mcpjig_supervisors")


def supervisor_of(server: object) -> Supervisor | None:
    if isinstance(server, Supervisor):
        return server
    look_up = LOOKUP.get(None)
    return look_up(server) if look_up else None
