"""An append-only JSON Lines file, from which an interrupted run resumes."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from kvv_probe.errors import InputError


class ResumeLog:
    """Locked until it is closed. With `sync`, each line is on the disk before `append` returns."""

    def __init__(self, path: Path, *, sync: bool) -> None:
        self.path, self._sync = path, sync
        self._locks = ExitStack()
        self._open()

    def append(self, line: bytes) -> int:
        """Returns the line's offset."""
        offset = self._file.seek(0, os.SEEK_END)
        for rest in (memoryview(line), memoryview(b"\n")):
            while rest:  # A disk that fills up takes part of a write, and raises on the next.
                rest = rest[self._file.write(rest) :]
        if self._sync:
            os.fsync(self._file.fileno())
        return offset

    def set_aside(self) -> None:
        """For `--restart`: keeps the lines so far as NAME.TIMESTAMP.jsonl, and starts an empty log."""
        if self.path.stat().st_size:
            kept = self.path.rename(self.path.with_suffix(f".{time.time_ns()}.jsonl"))
            self._open()
            shutil.copymode(kept, self.path)

    def close(self) -> None:
        self._locks.close()

    def _open(self) -> None:
        busy = f"{self.path}: this run is in progress elsewhere; let it end, or stop it"
        self._file = self._locks.enter_context(locked(self.path, busy))
        size = self._file.seek(0, os.SEEK_END)
        if size and os.pread(self._file.fileno(), 1, size - 1) != b"\n":
            self._file.write(b"\n")  # Ends a line torn by a crash, so that it does not spoil the next.


@contextmanager
def locked(path: Path, busy: str) -> Iterator[BinaryIO]:
    """Opens `path` for appending. Raises InputError with the message `busy` if another run holds it."""
    with path.open("a+b", buffering=0) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(busy) from None
        yield file
