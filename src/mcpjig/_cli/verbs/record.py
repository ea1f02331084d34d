import asyncio
import contextlib
import sys
from pathlib import Path

import click

from mcpjig._cassette import staleness
from mcpjig._cassette.playing import Settings
from mcpjig._cassette.secrets import Scrubber
from mcpjig._cassette.taping import Mode, Taping
from mcpjig._cassette.values import Ignored
from mcpjig._cli import output, serving
from mcpjig._cli import target as targets
from mcpjig._serve.proxy import hosting
from mcpjig._serve.stdio import private_stdout


@click.command("record", cls=targets.TargetCommand, epilog=targets.TARGET_HELP)
@click.option(
    "--cassette",
    required=True,
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where the recording goes.",
)
@serving.http_option
@click.option("--new", is_flag=True, help="Replay what the cassette has, and add only the rest.")
@serving.ignore_option
@serving.redact_option
@click.option("--timing", is_flag=True, help="Keep how long each exchange took.")
@targets.with_target
def command(
    aim: targets.Aim,
    cassette: Path,
    port: int | None,
    new: bool,
    ignore: tuple[str, ...],
    redact: tuple[str, ...],
    timing: bool,
) -> None:
    """Stand between any client and a server, and record what they say.

    Give the client this command in place of the server's, or with --http the URL. The recording
    ends when the client closes stdin, or on Ctrl-C. Replay it with: mcpjig serve FILE
    """
    settings = Settings(
        path=cassette,
        ignored=Ignored(ignore),
        scrubber=Scrubber(redact),
        timing=timing,
        on_miss=output.complain,
        on_problem=output.complain,
    )
    with private_stdout() as stdout:
        target = aim.server().target()
        sdks = staleness.installed_sdks() if staleness.runs_here(target) else {}
        mode: Mode = "new" if new else "all"
        taping = Taping(target, mode, settings, sdks=sdks, on_stderr=serving.pass_on)
        taping.ends_with_each_client = port is None
        try:
            code = asyncio.run(_serve(taping, port, stdout))
        finally:
            taping.finish()
            with contextlib.suppress(OSError):  # A host that has left takes stderr with it.
                output.remark(taping.ending)
    sys.exit(output.COULD_NOT_TEST if taping.server.failure else code)


async def _serve(taping: Taping, port: int | None, stdout: int) -> int:
    async with hosting(taping.server):
        return await serving.listen(taping.service, port, stdout)
