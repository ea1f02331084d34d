import asyncio

import click

from mcpjig._cli import output
from mcpjig._cli import target as targets
from mcpjig._client.inventory import inventory
from mcpjig._client.session import Session, checked_timeout
from mcpjig._protocol import revisions
from mcpjig._protocol.lifecycles import server_label
from mcpjig._render import listing


@click.command("list", cls=targets.TargetCommand, epilog=targets.TARGET_HELP)
@click.option("--json", "as_json", is_flag=True, help="Print the definitions as they were sent.")
@targets.revision_option
@targets.timeout_option
@targets.with_target
def command(aim: targets.Aim, as_json: bool, revision: str | None, timeout: float) -> None:
    """Show a server's tools, resources, templates and prompts."""
    wanted = (revisions.named(revision),) if revision else revisions.ALL
    session = Session(aim.server().target(), timeout=checked_timeout(timeout))
    asyncio.run(_show(session, wanted, as_json))


async def _show(session: Session, wanted: revisions.Span, as_json: bool) -> None:
    await session.open(wanted)
    try:
        offered = await inventory(session)
    finally:
        await session.close()
    if as_json:
        output.print_json({kind.key: items for kind, items in offered.items()})
    else:
        name = server_label(session.greeting.result or {})
        heading = f"{name}, speaking {session.revision} over {session.recorder.transport}"
        click.echo(listing.render(heading, offered, width=output.width()))
