"""How much later a pytest run that does not use mcpjig reaches its first test.

python benchmarks/plugin_cost.py

Runs with and without the plugin take turns, with no other plugin. Each reports the CPU time that
it has used when its test begins, and the figure is the median difference between neighbours.
Exits 1 if the target is missed.
"""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

ROUNDS = 61
TARGET_MS = 10
TEST = """
import time

def test_unrelated():
    print("cpu", time.process_time())
"""


def milliseconds(folder, *arguments):
    printed = subprocess.check_output(
        [sys.executable, "-m", "pytest", "-q", "-s", *arguments],
        cwd=folder,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": ""},
        text=True,
    )
    return 1000 * float(printed.split()[1])


def main():
    print(f"Python {platform.python_version()}, pytest {version('pytest')}, {os.cpu_count()} CPUs")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_unrelated.py").write_text(TEST, encoding="utf-8")
        milliseconds(folder, "-p", "mcpjig")  # Fills the bytecode caches.
        # Naming a plugin makes pytest search the entry points, so the other side names one too.
        pairs = [
            (milliseconds(folder, "-p", "stat"), milliseconds(folder, "-p", "mcpjig"))
            for _ in range(ROUNDS)
        ]
    lower, cost, upper = statistics.quantiles((ours - bare for bare, ours in pairs), n=4)
    print(f"without the plugin  {statistics.median(bare for bare, _ in pairs):6.1f} ms")
    print(f"the plugin adds     {cost:6.1f} ms   (quartiles {lower:.1f} and {upper:.1f})")
    print(f"target: at most {TARGET_MS} ms")
    return cost > TARGET_MS


if __name__ == "__main__":
    sys.exit(main())
