"""Tool calls that were saved, as the steps that a later run must take."""

from dataclasses import dataclass
from pathlib import Path

from mcpjig import _files
from mcpjig._cassette.secrets import Scrubber
from mcpjig._cassette.values import Difference, Ignored, canonical, differences
from mcpjig._documents.reading import read_document
from mcpjig._protocol.jsonrpc import Object
from mcpjig._serve.journal import history, signature
from mcpjig._serve.trajectories import Made, departure_from

FORMAT = 1


@dataclass(frozen=True)
class _Saved:
    """Unlike a pattern, it wants these arguments and no others."""

    name: str
    arguments: Object
    ignored: Ignored

    def fits(self, call: Made) -> bool:
        return call[0] == self.name and not self._differences(call)

    def objections(self, call: Made) -> list[str]:
        return list(map(str, self._differences(call))) if call[0] == self.name else []

    def _differences(self, call: Made) -> list[Difference]:
        saved, made = (self.ignored.without(self.name, it) for it in (self.arguments, call[1]))
        return list(differences(saved, made))

    def __str__(self) -> str:
        return signature(self.name, self.arguments)


def scrubbed(calls: list[Made], scrubber: Scrubber) -> list[Made]:
    scrubber.learn_from([arguments for _, arguments in calls])
    return [(name, scrubber.params({"arguments": it})["arguments"]) for name, it in calls]


def departure(saved: list[Made], calls: list[Made], compare: str, ignored: Ignored) -> str | None:
    """The first way in which the calls depart from the saved ones, and then all of the calls."""
    if problem := departure_from([_Saved(*call, ignored) for call in saved], calls, compare):
        return f"{problem} {history([signature(*call) for call in calls])}"
    return None


def save(path: Path, calls: list[Made]) -> None:
    steps = [{"tool": name, "arguments": canonical(arguments)} for name, arguments in calls]
    document = {"mcpjig": "trajectory", "format": FORMAT, "calls": steps}
    _files.write_text(path, _files.readable_json(document) + "\n")


def load(path: Path) -> list[Made]:
    root = read_document(path, "The trajectory")
    if root.require("mcpjig") != "trajectory":
        raise root["mcpjig"].error("says that this is not a trajectory.")
    root.check_format(FORMAT)
    root.only(("mcpjig", "format", "calls"))["calls"].as_a(list)
    steps = [step.only(("tool", "arguments")) for step in root.items("calls")]
    return [(step.require("tool"), step.get("arguments", dict) or {}) for step in steps]
