"""The test surface on fastmcp 2 and 3, which both build on mcp 1."""

import fastmcp
from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.utilities.types import Image
from mcp import types
from peers.servers import surface
from peers.servers.serving import serve


def create_server():
    paging = {} if fastmcp.__version__.startswith("2.") else {"list_page_size": 5}
    server = FastMCP("peer", "Use with care.", lifespan=surface.lifespan, **paging)
    surface.register(server)
    server.tool(surface.square, task=True)
    server.tool(surface.reach, name="reach_as_task", task=True)
    server.tool(surface.hang, name="hang_as_task", task=True)
    subscribed = set()

    @server.tool
    def fail() -> int:
        raise ToolError("out of paper")

    @server.tool
    def picture() -> Image:
        return Image(data=surface.PIXEL, format="png")

    @server.tool
    async def count(ctx: Context) -> str:
        for step in (1, 2, 3):
            await ctx.report_progress(step, 3, f"step {step}")
        return "counted"

    @server.tool
    async def chatter(ctx: Context) -> str:
        await ctx.info("starting")
        await ctx.error("stumbled")
        return "said"

    @server.tool
    async def ask_name(ctx: Context) -> str:
        answer = await ctx.elicit("Who are you?", surface.Person)
        return f"Hello, {answer.data.name}" if answer.action == "accept" else answer.action

    @server.tool
    async def ask_model(ctx: Context) -> str:
        return (await ctx.sample("Name a colour.", max_tokens=10)).text

    @server.tool
    async def ask_roots(ctx: Context) -> str:
        return " ".join(str(root.uri) for root in await ctx.list_roots())

    @server.tool
    async def announce(ctx: Context) -> str:
        await ctx.session.send_tool_list_changed()
        for uri in subscribed:
            await ctx.session.send_resource_updated(uri)
        return "announced"

    @server.tool
    def database(ctx: Context) -> str:
        return ctx.request_context.lifespan_context["database"]

    @server.tool
    async def reconnect(ctx: Context) -> str:
        await ctx.close_sse_stream()
        return "resumed"

    # fastmcp has no decorators for these three.
    @server._mcp_server.completion()
    async def complete(ref, argument, context):
        return types.Completion(values=surface.cities_starting(argument.value))

    @server._mcp_server.subscribe_resource()
    async def subscribe(uri):
        subscribed.add(uri)

    @server._mcp_server.unsubscribe_resource()
    async def unsubscribe(uri):
        subscribed.discard(uri)

    return server


if __name__ == "__main__":
    serve(
        create_server,
        lambda **options: create_server().http_app(**options),
        lambda: create_server().http_app(transport="sse"),
    )
