"""What only the low-level server of mcp 2 offers: pages. It is reached in memory."""

from mcp import types
from mcp.server.lowlevel import Server
from peers.servers import surface

TOOLS = [types.Tool(name=name, input_schema={"type": "object"}) for name in ("database", "spare")]


async def list_tools(ctx, params):
    # The empty string is a cursor like any other.
    if params and params.cursor == "":
        return types.ListToolsResult(tools=TOOLS[1:])
    return types.ListToolsResult(tools=TOOLS[:1], next_cursor="")


async def call_tool(ctx, params):
    return types.CallToolResult(content=[types.TextContent(text=ctx.lifespan_context["database"])])


def create_server():
    return Server(
        "peer", lifespan=surface.lifespan, on_list_tools=list_tools, on_call_tool=call_tool
    )
