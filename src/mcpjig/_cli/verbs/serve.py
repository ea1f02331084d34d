import asyncio
import sys
from pathlib import Path

import click

from mcpjig._cli import output, serving
from mcpjig._mock.server import MockServer, unattended
from mcpjig._serve.stdio import private_stdout


@click.command("serve", epilog=serving.FAULT_HELP)
@serving.http_option
@serving.fault_option
@click.argument("file", type=click.Path(path_type=Path))
def command(file: Path, port: int | None, faults: tuple[str, ...]) -> None:
    """Serve a mock file, a snapshot or a raw tools/list result.

    Unmatched calls and the client's protocol mistakes are reported on stderr.
    """
    mock = MockServer(file)
    mock.inject(*serving.read_faults(faults, port))
    with private_stdout() as stdout:
        code = asyncio.run(serving.listen(unattended(mock, output.complain), port, stdout))
    sys.exit(code)
