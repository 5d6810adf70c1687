"""The tasks that serve one endpoint: its watcher, and the side jobs."""

import asyncio
from collections.abc import Awaitable, Callable

from kvv_probe.daemon.benchmarks import sample_benchmarks
from kvv_probe.daemon.engine import track_engine_version
from kvv_probe.daemon.fingerprint import track_fingerprint
from kvv_probe.daemon.long_context import try_long_contexts
from kvv_probe.daemon.replay import sample_traffic
from kvv_probe.daemon.watcher import Watcher
from kvv_probe.telemetry import metrics

Job = Callable[[Watcher], Awaitable[None]]

SIDE_JOBS: tuple[Job, ...] = (
    try_long_contexts,
    track_fingerprint,
    track_engine_version,
    sample_benchmarks,
    sample_traffic,
)


class Crew:
    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher
        self._main = self._launch(Watcher.run)
        self._side_jobs = [self._launch(job) for job in SIDE_JOBS]

    async def accept(self) -> None:
        # Side jobs hold what they have learned, so they start over too.
        await _cancel(self._side_jobs)
        await self.watcher.accept()
        self._side_jobs = [self._launch(job) for job in SIDE_JOBS]

    async def stop(self, drain_seconds: float = 0) -> None:
        self.watcher.drain()
        await _cancel(self._side_jobs)
        await asyncio.wait([self._main], timeout=drain_seconds)
        await _cancel([self._main])
        self.watcher.journal.save_trend()
        await self.watcher.journal.commit()

    def _launch(self, job: Job) -> asyncio.Task[None]:
        return asyncio.create_task(self._keep_going(job))

    async def _keep_going(self, job: Job) -> None:
        """A job that meets a bug is started again, less and less often."""
        watcher = self.watcher
        pause = watcher.settings.interval
        while True:
            try:
                return await job(watcher)
            except Exception:
                watcher.log.exception("job crashed", job=job.__name__)
                watcher.services.meter.add(metrics.INTERNAL_ERRORS)
            await asyncio.sleep(pause)
            pause = min(2 * pause, 60 * watcher.settings.interval)


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
