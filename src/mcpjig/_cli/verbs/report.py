from dataclasses import replace
from pathlib import Path

import click

from mcpjig import _files
from mcpjig._cli.reporting import Reporting, with_reporting
from mcpjig._errors import UsageError
from mcpjig._report.stored import from_json


@click.command("report")
@click.argument("file", type=click.Path(path_type=Path))
@with_reporting
def command(file: Path, reporting: Reporting) -> None:
    """Show a saved JSON report again, or turn it into other formats."""
    document = _files.read_json(file)
    try:
        report = from_json(document)
    except UsageError as error:
        raise UsageError(f"{file}: {error}") from None
    reporting.conclude(replace(report, fail_on=reporting.fail_on or report.fail_on))
