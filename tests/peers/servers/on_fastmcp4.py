"""The test surface on fastmcp 4, with the tasks extension where that is installed."""

from datetime import timedelta
from importlib.util import find_spec

from fastmcp import Context, FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.utilities.tasks import TaskConfig
from fastmcp.utilities.types import Image
from mcp import types
from peers.servers import surface
from peers.servers.serving import serve


def is_stateless(ctx):
    return ctx.is_background_task or ctx.request_context.protocol_version == "2026-07-28"


def asking(request):
    return types.InputRequiredResult(input_requests={"answer": request}, request_state="asked")


async def ask_name(ctx: Context) -> str | types.InputRequiredResult:
    if not is_stateless(ctx):
        answer = await ctx.elicit("Who are you?", surface.Person)
        return f"Hello, {answer.data.name}" if answer.action == "accept" else answer.action
    if ctx.request_state != "asked":
        form = types.ElicitRequestFormParams(
            message="Who are you?", requested_schema=surface.Person.model_json_schema()
        )
        return asking(types.ElicitRequest(params=form))
    answer = ctx.input_responses["answer"]
    return f"Hello, {answer.content['name']}" if answer.action == "accept" else answer.action


async def ask_model(ctx: Context) -> str | types.InputRequiredResult:
    messages = [
        types.SamplingMessage(role="user", content=types.TextContent(text="Name a colour."))
    ]
    if not is_stateless(ctx):
        answer = await ctx.session.create_message(
            messages, max_tokens=10, related_request_id=ctx.request_id
        )
    elif ctx.request_state == "asked":
        answer = ctx.input_responses["answer"]
    else:
        params = types.CreateMessageRequestParams(messages=messages, max_tokens=10)
        return asking(types.CreateMessageRequest(params=params))
    return answer.content.text


async def ask_roots(ctx: Context) -> str | types.InputRequiredResult:
    if not is_stateless(ctx):
        answer = await ctx.session.list_roots()
    elif ctx.request_state == "asked":
        answer = ctx.input_responses["answer"]
    else:
        return asking(types.ListRootsRequest())
    return " ".join(str(root.uri) for root in answer.roots)


def add_tasks(server):
    from fastmcp_tasks import TasksExtension

    # Servers in one process share the in-memory backend, so each needs a queue of its own.
    server.add_extension(TasksExtension(name=f"peer-{id(server)}"))
    task = TaskConfig(poll_interval=timedelta(milliseconds=20))
    server.tool(surface.square, task=task)
    server.tool(surface.reach, name="reach_as_task", task=task)
    server.tool(surface.hang, name="hang_as_task", task=task)
    server.tool(ask_name, name="ask_name_as_task", task=task)


def create_server():
    server = FastMCP("peer", "Use with care.", lifespan=surface.lifespan, list_page_size=5)
    surface.register(server)
    for function in (ask_name, ask_model, ask_roots):
        server.tool(function)
    if find_spec("fastmcp_tasks"):
        add_tasks(server)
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
    async def announce(ctx: Context) -> str:
        if is_stateless(ctx):
            await server.notify_tools_changed()
            await server.notify_resource_updated(surface.MOTTO)
        else:
            await ctx.session.send_tool_list_changed()
            for uri in subscribed:
                await ctx.session.send_resource_updated(uri)
        return "announced"

    @server.tool
    def database(ctx: Context) -> str:
        return ctx.lifespan_context["database"]

    @server.tool
    async def reconnect(ctx: Context) -> str:
        await ctx.close_sse_stream()
        return "resumed"

    @server.completion
    def complete(ref, argument, context):
        return surface.cities_starting(argument.value)

    async def subscribe(ctx, params):
        subscribed.add(params.uri)
        return types.EmptyResult()

    async def unsubscribe(ctx, params):
        subscribed.discard(params.uri)
        return types.EmptyResult()

    # fastmcp has no decorators for these two.
    handle = server._mcp_server.add_request_handler
    handle("resources/subscribe", types.SubscribeRequestParams, subscribe)
    handle("resources/unsubscribe", types.UnsubscribeRequestParams, unsubscribe)
    return server


if __name__ == "__main__":
    serve(
        create_server,
        lambda **options: create_server().http_app(**options),
        lambda: create_server().http_app(transport="sse"),
    )
