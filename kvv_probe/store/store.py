"""The daemon's handle on the database: one thread, and writes gathered into transactions."""

import asyncio
import sqlite3
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Self, TypeVar

import structlog

from kvv_probe.errors import InputError
from kvv_probe.store.database import connect, migrate
from kvv_probe.store.lock import LOCK_NAME, take

# While writes fail, this many expendable ones are queued; later ones are dropped.
MOST_WAITING = 2000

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
            if not take(lock):
                raise InputError(
                    f"{state_dir}: another kvv-probe is already running on it; give each its own state_dir"
                )
            store = cls(connect(state_dir, as_daemon=True), lock)
            undo.pop_all()
        return store

    @classmethod
    def in_memory(cls) -> Self:
        db = sqlite3.connect(":memory:", check_same_thread=False)
        migrate(db)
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

    def snapshot_later(self, key: Hashable, snapshot: Callable[[], Write]) -> None:
        """For state that keeps changing: `snapshot` is called on the event loop as the flush begins."""
        self._waiting[key] = snapshot

    async def read(
        self, work: Callable[[sqlite3.Connection], Value]
    ) -> tuple[Value, list[Callable[[], Write]]]:
        """What is on disk, and the snapshots that could not be written there."""
        await self.flush()
        async with self._flushing:  # During a flush, its batch is in neither place.
            return await self.run(work), list(self._waiting.values())

    async def flush(self) -> None:
        """Commits all that waits, together or not at all. What fails to be written goes on waiting."""
        # Once taken, a batch is written or put back even if its caller is cancelled.
        await asyncio.shield(self._flush())

    async def _flush(self) -> None:
        async with self._flushing:
            batch, self._waiting = self._waiting, {}
            if not batch:
                return
            writes = [snapshot() for snapshot in batch.values()]
            try:
                await self.run(partial(_write_all, writes))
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


def _write_all(writes: list[Write], db: sqlite3.Connection) -> None:
    for write in writes:
        try:
            write(db)
        except sqlite3.Error:
            raise
        except Exception:  # A bug in one write must not lose those of every endpoint.
            log.exception("a write crashed, and is dropped")
