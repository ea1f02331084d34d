"""How long `mcpjig check` takes, beside one start of a FastMCP server and beside mcpscore.

    python benchmarks/check.py [--rounds 9] [PATH_TO_MCPSCORE]

A start is from the command to its exit, after one `initialize`. The server is run as a file, as a
module and as a console script. For the last comparison, install mcpscore in an environment of its
own: both commands call the read-only tools of the zoo's correct server. The commands take turns,
and each figure is the median of the rounds.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from mock import FASTMCP, HANDSHAKE, encode  # noqa: UP026

CHECK = [sys.executable, "-m", "mcpjig", "check"]
ZOO = [sys.executable, str(Path(__file__).parent.parent / "tests/zoo/server.py"), "clean"]
CONSOLE_SCRIPT = f"""#!{sys.executable}
import sys
from greeter import main
sys.exit(main())
"""


def run(command):
    subprocess.run(command, capture_output=True, check=True)


def start(command):
    client = {"name": "benchmark", "version": "1"}
    opening = {"protocolVersion": HANDSHAKE, "capabilities": {}, "clientInfo": client}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, bufsize=0, **pipes) as server:
        server.stdin.write(encode(id=0, method="initialize", params=opening) + b"\n")
        assert b"serverInfo" in server.stdout.readline()
        server.communicate()


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def compare(works, rounds):
    """Prints the first one's time as a multiple of the second's."""
    times = [list(map(seconds, works.values())) for _ in range(1 + rounds)][1:]
    medians = map(statistics.median, zip(*times, strict=True))
    shown = ", ".join(f"{name} {median:.2f} s" for name, median in zip(works, medians, strict=True))
    ratios = [first / second for first, second in times]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"{shown}: {statistics.median(ratios):.2f}x ({spread})", flush=True)


def write_servers(folder):
    """The same server, in each way that it may be started."""
    definitions, _, running = FASTMCP.rpartition("server.run")
    files = {
        "server.py": FASTMCP,
        "packages/greeter/__init__.py": '__version__ = "1"\nfrom .server import main',
        "packages/greeter/__main__.py": "from . import main\nmain()",
        "packages/greeter/server.py": f"{definitions}def main():\n    server.run{running}",
        "greeter": CONSOLE_SCRIPT,
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "greeter").chmod(0o755)
    os.environ["PYTHONPATH"] = str(folder / "packages")
    servers = {
        "file": [sys.executable, str(folder / "server.py")],
        "module": [sys.executable, "-m", "greeter"],
    }
    return servers if os.name == "nt" else servers | {"console script": [str(folder / "greeter")]}


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mcpscore", nargs="?")
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    # Every process gets bytecode, as an installed package has. The first round writes it.
    os.environ.setdefault("PYTHONPYCACHEPREFIX", str(folder / "bytecode"))
    os.environ |= {"PYTHONDONTWRITEBYTECODE": "", "FASTMCP_CHECK_FOR_UPDATES": "off"}
    for form, server in write_servers(folder).items():
        check, one = partial(run, [*CHECK, "--", *server]), partial(start, server)
        compare({f"check of a FastMCP {form}": check, "one start": one}, args.rounds)
    if args.mcpscore:
        theirs = partial(run, [args.mcpscore, "--smoke", "--stdio", *ZOO])
        ours = partial(run, [*CHECK, "--allow-read-only", "--", *ZOO])
        compare({"mcpscore --smoke": theirs, "check --allow-read-only": ours}, args.rounds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
