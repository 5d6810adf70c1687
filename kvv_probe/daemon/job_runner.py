"""Runs every job's steps at the times that they ask for, each in a task of its own."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime

import structlog
from apscheduler.job import Job as Timer
from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.asyncio import AsyncIOScheduler

CLOCK_JUMP_SECONDS = 2
OVERDUE_SECONDS = 1
ON_TIME_SECONDS = 0.0005  # The wall clock and the monotonic one never agree exactly.

Step = Callable[[], Awaitable[float]]  # Gives the seconds until the next.

log = structlog.get_logger()


class JobRunner:
    """APScheduler follows the wall clock: set forward it would burst, and set back it would stall.

    So each job's due time is kept on the monotonic clock, and its timer is set again if the two part.
    """

    def __init__(self) -> None:
        # By default, a timer that is more than a second late would be dropped.
        self.scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
        self.jobs: set[ScheduledJob] = set()
        self._clock_offset = _clock_offset()

    def mind_the_clock(self) -> None:
        jump, self._clock_offset = _clock_offset() - self._clock_offset, _clock_offset()
        if abs(jump) >= CLOCK_JUMP_SECONDS:
            log.warning("the clock jumped; setting the timers again", seconds=round(jump))
            for job in self.jobs:
                job.set_timer()
        # A clock that jumps and returns between two looks leaves a timer days away, and no jump to see.
        overdue = time.monotonic() - OVERDUE_SECONDS
        for job in self.jobs:
            job.start_if_due_by(overdue)


class ScheduledJob:
    def __init__(self, runner: JobRunner, step: Step) -> None:
        self._runner, self._step = runner, step
        self._due_at: float | None = None  # None while a step runs.
        self._timer: Timer | None = None
        self._task: asyncio.Task[None] | None = None
        runner.jobs.add(self)

    def run_in(self, seconds: float) -> None:
        """Does nothing while a step runs, since that will name its own time."""
        if not self._task and self in self._runner.jobs:
            self._due_at = time.monotonic() + max(0, seconds)
            self.set_timer()

    def set_timer(self) -> None:
        if self._timer:
            with suppress(JobLookupError):  # It has just gone off.
                self._timer.remove()
            self._timer = None
        if self._due_at is not None:
            at = datetime.fromtimestamp(self._due_at + _clock_offset(), UTC)
            self._timer = self._runner.scheduler.add_job(self._go_off, "date", run_date=at)

    def start_if_due_by(self, moment: float) -> None:
        if self._due_at is not None and self._due_at <= moment:
            self._due_at = None
            self.set_timer()
            self._task = asyncio.create_task(self._run())

    async def stop(self, patience: float = 0) -> None:
        self._runner.jobs.discard(self)
        self._due_at = None
        self.set_timer()
        if task := self._task:
            await asyncio.wait([task], timeout=patience)
            task.cancel()
            await asyncio.wait([task])

    async def _go_off(self) -> None:
        if self._due_at is None:
            return
        if self._due_at - time.monotonic() > ON_TIME_SECONDS:
            self.set_timer()
        else:
            self._due_at = self._timer = None
            self._task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        next_in = await self._step()
        self._task = None
        self.run_in(next_in)


def _clock_offset() -> float:
    return time.time() - time.monotonic()
