"""Our client against real servers on the official SDKs.

Every server in `servers/` has the same surface, so one test body serves all. The SDKs that cannot
share the development environment are installed by scripts/peers. Their tests skip without them,
or fail if MCPJIG_PEERS=required.
"""
