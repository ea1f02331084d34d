from dataclasses import replace
from pathlib import Path

import click

from mcpjig import _files
from mcpjig._cli.reporting import Reporting, with_reporting
from mcpjig._documents.reading import parse_stored
from mcpjig._report.stored import from_json


@click.command("report")
@click.argument("file", type=click.Path(path_type=Path))
@with_reporting
def command(file: Path, reporting: Reporting) -> None:
    """Show a saved JSON report again, or turn it into other formats."""
    report = parse_stored(_files.read_text(file), str(file), from_json)
    reporting.conclude(replace(report, fail_on=reporting.fail_on or report.fail_on))
