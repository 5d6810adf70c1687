"""Gives each endpoint one tick an interval, spread evenly over it."""

import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime

import structlog
from apscheduler.executors.debug import DebugExecutor
from apscheduler.job import Job
from apscheduler.schedulers.asyncio import AsyncIOScheduler

CLOCK_JUMP_SECONDS = 2

Tick = Callable[[float], None]

log = structlog.get_logger()


def make_scheduler() -> AsyncIOScheduler:
    # A tick only sets a flag, so it runs inline. By default a run more than a second late would be dropped.
    return AsyncIOScheduler(
        timezone=UTC,
        executors={"inline": DebugExecutor()},
        job_defaults={"misfire_grace_time": None, "coalesce": True},
    )


class Schedule:
    def __init__(self, scheduler: AsyncIOScheduler) -> None:
        self._scheduler = scheduler
        self._jobs: list[Job] = []
        self._ticks: Mapping[str, Tick] = {}
        self._interval = 0.0
        self._clock_offset = _clock_offset()

    def spread(self, ticks: Mapping[str, Tick], interval: float) -> None:
        unchanged = list(ticks) == list(self._ticks) and interval == self._interval
        self._ticks, self._interval = ticks, interval
        if not unchanged:
            self._start_over()

    def mind_the_clock(self) -> None:
        """The scheduler follows the wall clock: set forward it would burst, and set back, stall."""
        jump, self._clock_offset = _clock_offset() - self._clock_offset, _clock_offset()
        if abs(jump) < CLOCK_JUMP_SECONDS:
            return
        log.warning("the clock jumped; spreading the probes anew", seconds=round(jump))
        self._start_over()

    def _start_over(self) -> None:
        for job in self._jobs:
            job.remove()
        # Adding a thousand jobs takes a moment, and the first should not be late for it.
        start = time.time() + len(self._ticks) / 1000
        firsts = {name: start + self._interval * i / len(self._ticks) for i, name in enumerate(self._ticks)}
        self._jobs = [
            self._scheduler.add_job(
                self._fire,
                "interval",
                seconds=self._interval,
                args=(name, first),
                next_run_time=datetime.fromtimestamp(first, UTC),
                executor="inline",
            )
            for name, first in firsts.items()
        ]

    def _fire(self, name: str, first: float) -> None:
        if abs(_clock_offset() - self._clock_offset) < CLOCK_JUMP_SECONDS:
            now = time.time()
            self._ticks[name](now - (now - first + 0.001) % self._interval)


def _clock_offset() -> float:
    return time.time() - time.monotonic()
