"""Everything that a server lists, whether or not its definitions are sound."""

from mcpjig._client.requester import Requester
from mcpjig._client.session import Session
from mcpjig._errors import RpcError
from mcpjig._protocol.jsonrpc import METHOD_NOT_FOUND, Object
from mcpjig._protocol.listings import KINDS, TOOLS, Listed


async def inventory(session: Session) -> dict[Listed, list[Object]]:
    """Raises if a listing cannot be read to its end."""
    requester = Requester(session, validate=False)
    found: dict[Listed, list[Object]] = {}
    for kind in KINDS:
        found[kind] = []
        # Forgetting to declare tools is common enough that they are always asked for.
        if kind is TOOLS or kind.capability in session.capabilities:
            try:
                found[kind] = await requester.list_all(kind)
            except RpcError as error:
                # A server that lacks the method has none to show. `check` says if that is a fault.
                if kind is TOOLS or error.code != METHOD_NOT_FOUND:
                    message = f"{kind.method}: {error.message}"
                    raise RpcError(error.code, message, error.data) from None
    return found
