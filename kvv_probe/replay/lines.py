"""JSON Lines files of any size."""

import codecs
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from kvv_probe.config.files import LFS_POINTER
from kvv_probe.errors import InputError
from kvv_probe.vocabulary import Json
from kvv_probe.wire import strict_json

MAX_LINE_BYTES = 8 * 1024 * 1024
_WRONG_FILES = {
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "not UTF-8 text; save the file as UTF-8",
    (b"\x1f\x8b", b"PK\x03\x04"): "an archive; unpack it first",
    (LFS_POINTER.encode(),): "a Git LFS pointer, not the file itself; run `git lfs pull`",
}


class LineError(ValueError):
    """One line is unusable. The message never quotes it, as it is private."""


class Line(NamedTuple):
    number: int
    offset: int
    data: bytes
    limit_passed: int = 0  # In bytes. If set, `data` is empty.

    def parse(self) -> Json:
        if self.limit_passed:
            raise LineError(f"longer than the limit of {self.limit_passed >> 20} MB for one line")
        try:
            value = strict_json.parse(self.data.decode("utf-8-sig").rstrip())
        except UnicodeDecodeError:
            raise LineError("not UTF-8 text; save the file as UTF-8") from None
        except ValueError as error:
            raise LineError(f"not valid JSON: {re.sub(r'line 1 (?=column)', '', str(error))}") from None
        if not isinstance(value, dict):
            raise LineError("not a JSON object; for an array, `jq -c '.[]'` puts each item on a line")
        return value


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


def read_lines(file: BinaryIO, max_bytes: int = MAX_LINE_BYTES) -> Iterator[Line]:
    """Every line that is not blank."""
    number, offset = 0, file.seek(0)
    while data := file.readline(max_bytes + 1):
        number += 1
        if len(data) > max_bytes:
            while data and not data.endswith(b"\n"):
                data = file.readline(max_bytes)
            yield Line(number, offset, b"", max_bytes)
        elif data.removeprefix(codecs.BOM_UTF8).strip():
            yield Line(number, offset, data)
        offset = file.tell()


def scratch_database(schema: str) -> sqlite3.Connection:
    """Private to this process, spilled to an unnamed file past 2 MB, and gone once closed."""
    # The daemon uses one from its worker threads, in turn.
    db = sqlite3.connect("", check_same_thread=False)
    db.executescript(f"PRAGMA journal_mode = OFF; {schema}")
    return db
