"""The test surface on the high-level server of mcp 1."""

from mcp import types
from mcp.server.fastmcp import Context, FastMCP, Image
from mcp.server.fastmcp.exceptions import ToolError
from peers.servers import surface
from peers.servers.serving import serve


def create_server(**options):
    server = FastMCP(
        "peer", "Use with care.", lifespan=surface.lifespan, log_level="WARNING", **options
    )
    surface.register(server)
    subscribed = set()

    @server.tool()
    def fail() -> int:
        raise ToolError("out of paper")

    @server.tool()
    def picture() -> Image:
        return Image(data=surface.PIXEL, format="png")

    @server.tool()
    async def count(ctx: Context) -> str:
        for step in (1, 2, 3):
            await ctx.report_progress(step, 3, f"step {step}")
        return "counted"

    @server.tool()
    async def chatter(ctx: Context) -> str:
        await ctx.info("starting")
        await ctx.error("stumbled")
        return "said"

    @server.tool()
    async def ask_name(ctx: Context) -> str:
        answer = await ctx.elicit("Who are you?", surface.Person)
        return f"Hello, {answer.data.name}" if answer.action == "accept" else answer.action

    @server.tool()
    async def ask_model(ctx: Context) -> str:
        question = types.TextContent(type="text", text="Name a colour.")
        answer = await ctx.session.create_message(
            [types.SamplingMessage(role="user", content=question)],
            max_tokens=10,
            related_request_id=ctx.request_id,
        )
        return answer.content.text

    @server.tool()
    async def ask_roots(ctx: Context) -> str:
        answer = await ctx.session.list_roots()
        return " ".join(str(root.uri) for root in answer.roots)

    @server.tool()
    async def announce(ctx: Context) -> str:
        await ctx.session.send_tool_list_changed()
        for uri in subscribed:
            await ctx.session.send_resource_updated(uri)
        return "announced"

    @server.tool()
    def database(ctx: Context) -> str:
        return ctx.request_context.lifespan_context["database"]

    @server.tool()
    async def reconnect(ctx: Context) -> str:
        await ctx.close_sse_stream()
        return "resumed"

    @server.completion()
    async def complete(ref, argument, context):
        return types.Completion(values=surface.cities_starting(argument.value))

    # The high-level server has no decorators for these two.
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
        lambda **options: create_server(**options).streamable_http_app(),
        lambda: create_server().sse_app(),
    )
