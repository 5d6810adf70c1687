"""A run's answers, a line each as they come, so that it can be resumed at no cost."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from pydantic import TypeAdapter, ValidationError

from kvv_probe.benchmarks.examiner import Answer
from kvv_probe.benchmarks.score import Mark
from kvv_probe.config.secrets import redact
from kvv_probe.errors import InputError


@dataclass(frozen=True, slots=True)
class Line:
    item: str
    epoch: int
    at: float
    answer: Answer
    mark: Mark | None = None  # None while a judge has yet to give one.


_LINE = TypeAdapter(Line)


class Journal:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self.lines: dict[tuple[str, int], Line] = {}
        self.problems: list[str] = []
        self._file = file
        file.seek(0)
        written = b"\n"
        for number, written in enumerate(file.read().splitlines(keepends=True), 1):
            try:
                if written.strip():
                    self._remember(_LINE.validate_json(written.decode("utf-8-sig", errors="replace")))
            except ValidationError:
                self.problems.append(f"{path}:{number}: skipped, as it is cut short or malformed")
        if not written.endswith(b"\n"):
            file.write(b"\n")

    def add(self, item: str, epoch: int, answer: Answer, mark: Mark | None = None) -> None:
        line = Line(item, epoch, time.time(), replace(answer, text=redact(answer.text)), mark)
        with _disk_errors(self.path):
            self._file.write(_LINE.dump_json(line) + b"\n")
            os.fsync(self._file.fileno())
        self._remember(line)

    def set_aside(self) -> None:
        """Empties the file, and keeps what it held under another name."""
        with _disk_errors(self.path):
            if self.path.stat().st_size:
                shutil.copy(self.path, self.path.with_suffix(f".{time.time_ns()}.jsonl"))
                self._file.truncate(0)

    def _remember(self, line: Line) -> None:
        self.lines[line.item, line.epoch] = line


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    with ExitStack() as stack:
        with _disk_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(path.open("a+b", buffering=0))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            journal = Journal(path, file)
        yield journal


@contextmanager
def _disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except BlockingIOError:
        raise InputError(f"{path}: this run is in progress elsewhere; let it end, or stop it") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; fix that, and run again to resume") from None
