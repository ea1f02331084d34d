"""What only the low-level server of mcp 1 offers: pages and tasks. It is reached in memory."""

from mcp import types
from mcp.server.lowlevel import Server
from peers.servers import surface

TOOLS = [
    types.Tool(name="database", inputSchema={"type": "object"}),
    types.Tool(
        name="ask_name_as_task",
        inputSchema={"type": "object"},
        execution=types.ToolExecution(taskSupport="required"),
    ),
]


async def ask_name(task):
    answer = await task.elicit("Who are you?", surface.Person.model_json_schema())
    greeting = types.TextContent(type="text", text=f"Hello, {answer.content['name']}")
    return types.CallToolResult(content=[greeting])


def create_server():
    server = Server("peer", lifespan=surface.lifespan)
    server.experimental.enable_tasks()

    @server.list_tools()
    async def list_tools(request: types.ListToolsRequest) -> types.ListToolsResult:
        # The empty string is a cursor like any other.
        if request and request.params and request.params.cursor == "":
            return types.ListToolsResult(tools=TOOLS[1:])
        return types.ListToolsResult(tools=TOOLS[:1], nextCursor="")

    @server.call_tool()
    async def call_tool(name, arguments):
        context = server.request_context
        if name == "ask_name_as_task":
            return await context.experimental.run_task(ask_name)
        return [types.TextContent(type="text", text=context.lifespan_context["database"])]

    return server
