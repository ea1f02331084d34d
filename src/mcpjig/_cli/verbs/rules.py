import textwrap

import click

from mcpjig._check.catalogue import all_rules
from mcpjig._cli import output
from mcpjig._render.text import clipped
from mcpjig._rules import explain
from mcpjig._rules.rule import Rule
from mcpjig._rules.selection import Selection, names


@click.command("rules")
@click.argument("pattern", metavar="[ID]", default="*")
@click.option("--markdown", is_flag=True, help="Print the rules as a reference page.")
def command(pattern: str, markdown: bool) -> None:
    """List the rules of check, or a group of them, or explain one. Those of diff are `drift`."""
    if pattern.startswith("drift") and _list_drift_rules(pattern):
        return
    Selection(select=(pattern,)).verify(all_rules())
    rules = [rule for rule in all_rules() if names(pattern, rule.id)]
    if markdown:
        click.echo(explain.reference_page(rules), nl=False)
    elif [rule.id for rule in rules] == [pattern]:
        _explain(rules[0])
    else:
        _list(rules)


def _list(rules: list[Rule]) -> None:
    column = max(len(rule.id) for rule in rules)
    for rule in rules:
        summary = clipped(rule.summary, max(output.width() - column - 11, 40))
        click.echo(f"{click.style(rule.id.ljust(column), bold=True)}  {rule.level:7}  {summary}")


def _list_drift_rules(pattern: str) -> bool:
    from mcpjig._drift.rules import RULES

    rules = [rule for rule in RULES if names(pattern, rule.id)]
    for rule in rules:
        click.echo(f"{click.style(rule.id, bold=True)} ({rule.level})\n  {rule.fix}")
    return bool(rules)


def _explain(rule: Rule) -> None:
    click.secho(rule.id, bold=True)
    for paragraph in explain.paragraphs(rule):
        click.echo(f"\n{textwrap.fill(paragraph, output.width(), break_on_hyphens=False)}")
    click.echo()
    for label, text in [*explain.facts(rule), ("See", rule.link)]:
        click.echo(f"{click.style(label.ljust(10), bold=True)}  {text}")
