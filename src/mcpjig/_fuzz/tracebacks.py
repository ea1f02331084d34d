"""Reading the traceback that a Python SDK logs when a tool raises, plain or as `rich` draws it."""

import re
from dataclasses import dataclass
from pathlib import PureWindowsPath

_WRAPPERS = ("ToolError", "UnexpectedToolError")
_TYPE = r"(?:[\w.]+\.)?((?:[A-Z]\w*)?(?:Error|Exception)|StopIteration|InvalidOperation)"


@dataclass(frozen=True)
class Raised:
    type: str
    message: str
    file: str
    line: int
    code: str

    @property
    def place(self) -> str:
        return f"{PureWindowsPath(self.file).name}:{self.line}"

    @property
    def is_deliberate(self) -> bool:
        """Whether someone's own `raise` made it, and not an operation or the standard library."""
        is_stated = re.search(r"\braise\b", self.code) is not None
        is_standard = re.search(r"(?i)[/\\](python3[\d.t]*|python\d*[/\\]lib)[/\\]", self.file)
        return is_stated and not (is_standard and "-packages" not in self.file)

    def __str__(self) -> str:
        return f"{self.type}{': ' * bool(self.message)}{self.message}, at {self.place}"


def raised_in(stderr: str) -> Raised | None:
    """The last exception that is not an SDK's wrapper, if it can be made out."""
    for section in reversed(re.split(r"Traceback\s+\(most\s+recent\s+call\s+last\)", stderr)[1:]):
        found = _boxed(section) if "╰─" in section else _plain(section)
        if found is None or not found.type.endswith(_WRAPPERS):
            return found
    return None


def _boxed(section: str) -> Raised | None:
    box, _, after = section.partition("╰─")
    before, mark, rest = box.rpartition("❱")
    # The frame's heading is between blank rows, and is cut wherever a row ends.
    rows = "".join(row.strip("│ \r") or "\n" for row in before.splitlines())
    frames = re.findall(r"^(\S.*?):(\d+) ?in ?\S+$", rows, re.MULTILINE)
    ending = re.match(r"[─╯\s]*([\w.]+):?(.*)", after)
    has_later_frame = re.search(r"│ (?:[/<]|[A-Z]:\\)", rest)
    if not (mark and frames and ending) or has_later_frame:
        return None
    file, line = frames[-1]
    return Raised(ending[1], ending[2].strip(), file, int(line), rest.partition("\n")[0])


def _plain(section: str) -> Raised | None:
    """`rich` may have folded it into a narrow column, in the middle of any word."""
    rows = [
        row.strip() for row in re.split(r"The\s+above\s|During\s+handling", section)[0].split("\n")
    ]
    start = max((i for i, row in enumerate(rows) if re.match(r'File( "|$)', row)), default=None)
    if start is None:
        return None
    frame = re.match(r'File ?"([^"]+)", ?line ?(\d+)', "".join(rows[start:]))
    for index in range(start + 1, len(rows)):
        if frame and (ending := re.match(rf"{_TYPE}(?::|$)(.*)", " ".join(rows[index:]).strip())):
            code = " ".join(rows[start:index])
            return Raised(ending[1], ending[2].strip()[:300], frame[1], int(frame[2]), code)
    return None
