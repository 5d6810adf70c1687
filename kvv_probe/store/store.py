"""The daemon's handle on the database: one thread, and writes gathered into transactions."""

import asyncio
import fcntl
import sqlite3
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Self, TypeVar

import structlog

from kvv_probe.errors import InputError
from kvv_probe.store.database import connect, create_tables

# While the disk refuses, this many expendable writes wait; later ones are dropped.
MOST_WAITING = 2000
LOCK_NAME = "daemon.lock"

Value = TypeVar("Value")
Write = Callable[[sqlite3.Connection], object]

log = structlog.get_logger()


class Store:
    def __init__(self, db: sqlite3.Connection, lock: IO[str] | None = None) -> None:
        self.failing = False
        self._db, self._lock = db, lock
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="store")
        self._waiting: dict[Hashable, Callable[[], Write]] = {}
        self._flushing = asyncio.Lock()

    @classmethod
    def open(cls, state_dir: Path) -> Self:
        with ExitStack() as undo:
            try:
                state_dir.mkdir(parents=True, exist_ok=True, mode=0o750)
                lock = undo.enter_context((state_dir / LOCK_NAME).open("a"))
            except OSError as error:
                raise InputError(
                    f"{state_dir}: {error.strerror}; state_dir must be a writable folder"
                ) from None
            if not _take(lock, fcntl.LOCK_EX):
                raise InputError(
                    f"{state_dir}: another kvv-probe is already running on it; give each its own state_dir"
                )
            store = cls(connect(state_dir, verify=True), lock)
            undo.pop_all()
        return store

    @classmethod
    def in_memory(cls) -> Self:
        db = sqlite3.connect(":memory:", check_same_thread=False)
        create_tables(db)
        return cls(db)

    @property
    def healthy(self) -> bool:
        return self._lock is not None and not self.failing

    async def run(self, work: Callable[[sqlite3.Connection], Value]) -> Value:
        """Runs one transaction now, off the event loop. Raises sqlite3.Error."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._transact, work)

    def later(self, key: Hashable, write: Write, *, expendable: bool = False) -> None:
        """Joins the next flush, in order, replacing any write that waits under the same key."""
        if not (expendable and self.failing and len(self._waiting) >= MOST_WAITING):
            self.snapshot_later(key, lambda: write)

    def snapshot_later(self, key: Hashable, take: Callable[[], Write]) -> None:
        """For state that keeps changing: `take` is called on the event loop as the flush begins."""
        self._waiting[key] = take

    async def flush(self) -> None:
        """Commits all that waits, together or not at all. What fails to be written goes on waiting."""
        async with self._flushing:
            batch, self._waiting = self._waiting, {}
            if not batch:
                return
            writes = [take() for take in batch.values()]
            try:
                # Once taken, a batch is written even if its caller is cancelled.
                await asyncio.shield(self.run(lambda db: [write(db) for write in writes]))
            except sqlite3.Error as error:
                self._waiting = batch | self._waiting
                if not self.failing:
                    log.error("cannot write to the database; probing and paging go on", error=str(error))
                self.failing = True
            else:
                if self.failing:
                    log.info("the database is writable again")
                self.failing = False

    async def close(self) -> None:
        await self.flush()
        await asyncio.get_running_loop().run_in_executor(self._thread, self._db.close)
        self._thread.shutdown()
        if self._lock:
            self._lock.close()

    def _transact(self, work: Callable[[sqlite3.Connection], Value]) -> Value:
        with self._db:
            return work(self._db)


def is_in_use(state_dir: Path) -> bool:
    """Whether a daemon is running on the folder."""
    try:
        with (state_dir / LOCK_NAME).open() as lock:
            return not _take(lock, fcntl.LOCK_SH)
    except OSError:
        return False


def _take(lock: IO[str], mode: int) -> bool:
    """The kernel drops the lock when we die, however we die."""
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
