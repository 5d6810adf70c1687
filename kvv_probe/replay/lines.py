"""JSON Lines files of any size."""

import codecs
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from kvv_probe.config.files import LFS_POINTER
from kvv_probe.errors import InputError
from kvv_probe.vocabulary import Json
from kvv_probe.wire import strict_json

MAX_LINE_BYTES = 8 * 1024 * 1024
_NOT_UTF8 = "not UTF-8 text; save the file as UTF-8"
_WRONG_FILES = {
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): _NOT_UTF8,
    (b"\x1f\x8b", b"PK\x03\x04"): "an archive; unpack it first",
    (LFS_POINTER.encode(),): "a Git LFS pointer, not the file itself; run `git lfs pull`",
}


class LineError(ValueError):
    """One line is unusable. The message never quotes it, as it is private."""


class JsonLine(NamedTuple):
    number: int
    offset: int
    data: bytes
    limit_passed: int = 0  # In bytes. If set, `data` is empty.

    def parse(self) -> Json:
        if self.limit_passed:
            raise LineError(f"longer than the limit of {self.limit_passed >> 20} MB for one line")
        try:
            # As bytes, since one emoji would make a decoded line four times the size.
            value = strict_json.parse(self.data.removeprefix(codecs.BOM_UTF8).rstrip())
        except ValueError as error:
            raise LineError(_explain(self.data, error)) from None
        if not isinstance(value, dict):
            raise LineError("not a JSON object")
        return value


def _explain(data: bytes, error: ValueError) -> str:
    try:
        data.decode()
    except UnicodeDecodeError:
        return _NOT_UTF8
    if b"}\r{" in data:
        return "its lines end in a lone CR; save the file with LF or CRLF"
    return f"not valid JSON: {str(error).replace('line 1 column', 'column')}"


def open_lines(path: Path) -> BinaryIO:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: a folder or a pipe; give the path of a JSONL file")
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    start = file.read(len(LFS_POINTER))
    for signatures, problem in _WRONG_FILES.items():
        if start.startswith(signatures):
            file.close()
            raise InputError(f"{path}: {problem}")
    return file


def read_lines(file: BinaryIO, max_bytes: int = MAX_LINE_BYTES) -> Iterator[JsonLine]:
    """Every line that is not blank."""
    number, offset = 0, file.seek(0)
    while data := file.readline(max_bytes + 1):
        number += 1
        if len(data) > max_bytes:
            while data and not data.endswith(b"\n"):
                data = file.readline(max_bytes)
            yield JsonLine(number, offset, b"", max_bytes)
        elif data.removeprefix(codecs.BOM_UTF8).strip():
            yield JsonLine(number, offset, data)
        offset = file.tell()


def scratch_database(schema: str) -> sqlite3.Connection:
    """Private to this process, spilled to an unnamed file past 2 MB, and gone once closed."""
    # The daemon uses a database from several worker threads, one at a time.
    db = sqlite3.connect("", check_same_thread=False)
    db.executescript(f"PRAGMA journal_mode = OFF; {schema}")
    return db
