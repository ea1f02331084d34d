"""How long `mcpjig check` takes beside `mcpscore --smoke`, on the zoo's correct server.

    python benchmarks/check.py PATH_TO_MCPSCORE

Install mcpscore in an environment of its own. Both commands call the read-only tools.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SERVER = [sys.executable, str(Path(__file__).parent.parent / "tests/zoo/server.py"), "clean"]


def seconds(command, environment):
    began = time.perf_counter()
    subprocess.run(command, env=environment, capture_output=True, check=True)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mcpscore")
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    commands = {
        "mcpjig": [sys.executable, "-m", "mcpjig", "check", "--allow-read-only", "--", *SERVER],
        "mcpscore": [args.mcpscore, "--smoke", "--stdio", *SERVER],
    }
    with tempfile.TemporaryDirectory() as cache:
        # Every process gets bytecode, as an installed package has. The first round writes it.
        environment = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        rounds = [
            {name: seconds(command, environment) for name, command in commands.items()}
            for _ in range(args.rounds + 1)
        ][1:]
    for name in commands:
        print(f"{name:9} {statistics.median(one[name] for one in rounds):.2f} s")
    ratios = [one["mcpscore"] / one["mcpjig"] for one in rounds]
    print(f"ratio     {statistics.median(ratios):.1f}x ({min(ratios):.1f} to {max(ratios):.1f})")


if __name__ == "__main__":
    main()
