"""Reading text files in any encoding that editors save, and replacing files atomically."""

import codecs
import json
import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from mcpjig._core.errors import UsageError
from mcpjig._core.protocol import strict_json
from mcpjig._core.protocol.limits import MAX_DEPTH
from mcpjig._core.protocol.quoting import printable
from mcpjig._core.values.indented import indented_json, with_escapes

MAX_FILE_BYTES = 256 * 1024 * 1024

_T = TypeVar("_T")
# Far longer than a reader or a virus scanner keeps a file open.
_IN_USE_SECONDS = 3.0
_IN_USE_POLL_SECONDS = 0.005
# It starts with fixed text, which `re` finds at the speed of a plain search.
_CONFLICT_MARKER = re.compile(r"<<<<<<<(?<![^\n]<{7})(?: |$)", re.MULTILINE)
_OPEN_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/self/fd/\d+")
_TOKEN = re.compile(
    r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?'
    r"|(?P<opening>[\[{])|(?P<closing>[\]}])|(?P<constant>NaN|Infinity)"
)
_JSON_HINTS = {
    **dict.fromkeys("/#", " Remove the comment."),
    **dict.fromkeys("'\u201c\u201d", ' Use plain double quotes: ".'),
    "`": " Remove the ``` lines around it.",
    "\xa0": " That is a no-break space. Use an ordinary one.",
}


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mcpjig").absolute()


def read_text(path: Path) -> str:
    return decode_text(read_bytes(path), str(path))


def read_bytes(path: Path) -> bytes:
    try:
        with _once_free(lambda: path.open("rb")) as file:
            size = os.fstat(file.fileno()).st_size  # A pipe reports 0.
            data = b"" if size > MAX_FILE_BYTES else file.read(-1 if size else MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise UsageError(f"There is no file {path}.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if max(size, len(data)) > MAX_FILE_BYTES:
        raise UsageError(f"{path} is over the limit of {MAX_FILE_BYTES // 2**20} MiB.")
    return data


def decode_text(data: bytes, name: str) -> str:
    """Decode as UTF-8, or as a byte order mark says. Every line ending becomes a line feed."""
    try:
        text = data.decode(_encoding_of(data))
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise UsageError(f"{name}:{line}: this is not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        line = _line_at(text, text.index("\0"))
        raise UsageError(f"{name}:{line}: this is not text in UTF-8. Save the file as UTF-8.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if marker := _CONFLICT_MARKER.search(text):
        line = _line_at(text, marker.start())
        raise UsageError(f"{name}:{line}: the file has an unresolved merge conflict.")
    return text


def _encoding_of(data: bytes) -> str:
    # UTF-32 first: its little-endian mark starts like UTF-16's.
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    return "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), str(path))


def parse_json(text: str, name: str) -> Any:
    if not text.strip():
        raise UsageError(f"{name} is empty.")
    value, flaws = strict_json.decode(text.encode(errors="surrogatepass"))
    if not flaws:
        return value
    if flaws[0].kind == "syntax":
        try:
            json.loads(text)
        except json.JSONDecodeError as error:
            raise syntax_error(error, name) from None
        except ValueError:
            pass
    raise UsageError(f"{name}{_line_suffix(flaws[0], text)}: {flaws[0].detail}.")


def syntax_error(error: json.JSONDecodeError, name: str) -> UsageError:
    before, current = error.doc[: error.pos].rstrip()[-1:], error.doc[error.pos : error.pos + 1]
    hint = _JSON_HINTS.get(current, "")
    if (before == "," and current in ("]", "}")) or "trailing comma" in error.msg:
        hint = " Remove the comma after the last item."
    elif error.msg.startswith("Invalid \\"):
        hint = " Double each backslash, as in C:\\\\Users."
    place = f"{name}:{error.lineno}:{error.colno}"
    return UsageError(f"{place}: this is not JSON ({error.msg}).{hint}")


def _line_suffix(flaw: strict_json.Flaw, text: str) -> str:
    """The ":LINE" of a flaw that `json` accepts, and so gives no position for."""
    keys: list[set[str]] = []
    for token in _TOKEN.finditer(text) if flaw.kind != "syntax" else ():
        if token["closing"]:
            keys.pop()
        elif token["opening"]:
            keys.append(set())
        is_repeated = token["colon"] and token["string"] in keys[-1]
        if token["colon"]:
            keys[-1].add(token["string"])
        found = {"duplicate": is_repeated, "constant": token["constant"]}
        if found.get(flaw.kind, len(keys) > MAX_DEPTH):
            return f":{_line_at(text, token.start())}"
    return ""


def readable_json(value: object) -> str:
    """Indented, and with invisible characters escaped, so that they show in a review."""
    return with_escapes(indented_json(value, ensure_ascii=False), _escape_invisible)


def _escape_invisible(text: str) -> str:
    if printable(text) == text:
        return text
    return json.dumps(text)[1:-1] if len(text) == 1 else "".join(map(_escape_invisible, text))


def check_writable(path: Path) -> None:
    """Refuse a bad output path before the work is done, not after."""
    existing = next(part for part in (path, *path.absolute().parents) if os.path.lexists(part))
    if path.is_dir():
        raise UsageError(f"Cannot write {path}: it is a folder.")
    if existing != path and not existing.is_dir():
        raise UsageError(f"Cannot write {path}: {existing} is not a folder.")
    if existing.exists() and not os.access(existing, os.W_OK):
        raise UsageError(f"Cannot write {path}: permission denied.")


@dataclass(frozen=True)
class FileKind:
    """A kind of output file. Writing one never overwrites a file of another kind."""

    name: str
    """With its article, such as "a snapshot"."""
    recognises: Callable[[str], object]

    def check(self, path: Path) -> None:
        """Refuse a path that cannot be written, or that holds something else."""
        check_writable(path)
        if _is_stream(path) or not path.exists():
            return
        try:
            with path.open("rb") as file:
                data = file.read(min(path.stat().st_size, MAX_FILE_BYTES))
        except OSError as error:
            raise UsageError(f"Cannot tell what {path} holds: {error.strerror}.") from None
        text = data.decode(_encoding_of(data), errors="replace").lstrip()
        if text and not self.recognises(text):
            raise UsageError(
                f"{path} is not {self.name}, so it is left as it is. "
                "Name another file, or delete this one."
            )

    def write(self, path: Path, text: str) -> None:
        self.check(path)
        write_text(path, text)


def json_kind(name: str, is_kind: Callable[[Any], object], opening: str) -> FileKind:
    """`opening` matches the first key of a file that does not parse, as after a merge conflict."""

    def recognises(text: str) -> object:
        try:
            return is_kind(json.loads(text))
        except (ValueError, RecursionError):
            return re.match(rf"(<{{7}}.*\s+)?\{{\s*{opening}", text)

    return FileKind(name, recognises)


def _is_stream(path: Path) -> bool:
    """What is added to, and never replaced.

    That is a device, a pipe, a name such as /dev/stdout, which a shell may redirect to a file, and
    the summary that the commands of a step share in GitHub Actions.
    """
    is_special = path.exists() and not path.is_file()
    return is_special or bool(_OPEN_DESCRIPTOR.fullmatch(str(path))) or _is_step_summary(path)


def _is_step_summary(path: Path) -> bool:
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    return bool(summary) and os.path.realpath(summary or "") == os.path.realpath(path)


def write_text(path: Path, text: str) -> None:
    """Replace a file atomically, creating its folder if needed."""
    data = text.encode(errors="backslashreplace")
    try:
        if _is_stream(path):
            with path.open("ab") as stream:
                # In Markdown, only an empty line ends the table or the HTML that came before.
                stream.write(b"\n\n" + data if _is_step_summary(path) and stream.tell() else data)
            return
        real = path.resolve()
        real.parent.mkdir(parents=True, exist_ok=True)
        temporary = real.with_name(f".mcpjig-{os.urandom(6).hex()}.tmp")
        try:
            temporary.write_bytes(data)
            if real.exists():
                temporary.chmod(real.stat().st_mode)
            move_over(temporary, real)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def move_over(source: Path, target: Path) -> None:
    """Replace `target` in one step. Raises PermissionError if Windows keeps it in use."""
    try:
        _once_free(lambda: source.replace(target))
    except PermissionError as error:
        if sys.platform == "win32":
            error.strerror = "another program has it open, or it is read-only"
        raise


def _once_free(action: Callable[[], _T]) -> _T:
    """Windows refuses to replace a file that is open, and to open one that is being replaced."""
    deadline = time.monotonic() + _IN_USE_SECONDS
    while sys.platform == "win32" and time.monotonic() < deadline:
        try:
            return action()
        except PermissionError:
            time.sleep(_IN_USE_POLL_SECONDS)
    return action()
