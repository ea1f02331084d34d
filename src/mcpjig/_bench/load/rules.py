"""What a load run can find. The ids are permanent, and docs/benchmarks.md lists them."""

from dataclasses import dataclass

from mcpjig._report.model import Finding, Level


@dataclass(frozen=True)
class Rule:
    id: str
    level: Level
    fix: str

    def finding(self, message: str, subject: str = "server") -> Finding:
        return Finding(
            rule=self.id, level=self.level, subject=subject, message=message, fix=self.fix
        )


FAILED_CALLS = Rule(
    "bench/failed-calls",
    "error",
    "Try the call alone with `mcpjig call`, to see whether it fails only under load. "
    "To accept some failures, give a threshold such as 'errors<1%'.",
)
MISSED_THRESHOLD = Rule(
    "bench/missed-threshold",
    "error",
    "See in the HTML report whether it was so throughout the run, or only for a moment.",
)
SERVER_LOST = Rule(
    "bench/server-lost",
    "error",
    "Look in the server's log for why it ended. The figures cover the run until then.",
)
SATURATED = Rule(
    "bench/generator-saturated",
    "warning",
    "The server may be faster than these figures say. Spread the load with --workers, or make it "
    "on a machine with a core to spare.",
)
RULES = (FAILED_CALLS, MISSED_THRESHOLD, SERVER_LOST, SATURATED)
