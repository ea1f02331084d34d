"""The secrets of a whole visit. One that a call gave away is still one in the next call."""

from mcpjig._cassette import telltales
from mcpjig._cassette.secrets import MAX_LEARNED
from mcpjig._inspector.runs import Run
from mcpjig._transport.targets import Hosted, Stdio, Target, environment_of


class Secrets:
    def __init__(self, target: Target) -> None:
        process = target.process if isinstance(target, Hosted) else target
        variables = environment_of(process) if isinstance(process, Stdio) else {}
        self._given = list(telltales.in_variables(variables))
        self._learned: list[str] = []

    def learn_from(self, run: Run) -> None:
        found = telltales.named_secrets([run.arguments, run.result, run.answers])
        self._learned = list(dict.fromkeys([*self._learned, *found]))[-MAX_LEARNED:]

    def known(self) -> list[str]:
        return [*self._given, *self._learned]
