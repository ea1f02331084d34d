"""The test surface on the high-level server of mcp 2."""

from typing import Annotated

from mcp import types
from mcp.server.mcpserver import (
    Context,
    Elicit,
    ElicitationResult,
    Image,
    ListRoots,
    MCPServer,
    Resolve,
    Sample,
)
from mcp.server.mcpserver.exceptions import ToolError
from peers.servers import surface
from peers.servers.serving import serve


def person():
    return Elicit("Who are you?", surface.Person)


def colour():
    question = types.TextContent(text="Name a colour.")
    return Sample([types.SamplingMessage(role="user", content=question)], max_tokens=10)


def roots():
    return ListRoots()


def create_server():
    server = MCPServer(
        "peer", instructions="Use with care.", lifespan=surface.lifespan, log_level=None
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
    def ask_name(answer: Annotated[ElicitationResult[surface.Person], Resolve(person)]) -> str:
        return f"Hello, {answer.data.name}" if answer.action == "accept" else answer.action

    @server.tool()
    def ask_model(answer: Annotated[types.CreateMessageResult, Resolve(colour)]) -> str:
        return answer.content.text

    @server.tool()
    def ask_roots(answer: Annotated[types.ListRootsResult, Resolve(roots)]) -> str:
        return " ".join(str(root.uri) for root in answer.roots)

    @server.tool()
    async def announce(ctx: Context) -> str:
        if ctx.protocol_version == "2026-07-28":
            await ctx.notify_tools_changed()
            await ctx.notify_resource_updated(surface.MOTTO)
        else:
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

    async def subscribe(ctx, params):
        subscribed.add(params.uri)
        return types.EmptyResult()

    async def unsubscribe(ctx, params):
        subscribed.discard(params.uri)
        return types.EmptyResult()

    # The high-level server has no decorators for these two.
    handle = server._lowlevel_server.add_request_handler
    handle("resources/subscribe", types.SubscribeRequestParams, subscribe)
    handle("resources/unsubscribe", types.UnsubscribeRequestParams, unsubscribe)
    return server


if __name__ == "__main__":
    serve(
        create_server,
        lambda **options: create_server().streamable_http_app(
            json_cancel_on_disconnect=True, **options
        ),
        lambda: create_server().sse_app(),
    )
