"""One endpoint's benchmarks: sampled items, scheduled commands, and the scores that come of both."""

import asyncio
import sqlite3
import time
from contextlib import suppress
from functools import partial

from kvv_probe.benchmarks.score import Score
from kvv_probe.config.benchmarks import BenchmarkName
from kvv_probe.daemon.benchmark_commands import run_on_schedule
from kvv_probe.daemon.benchmark_sampler import Sampler, sampling_plan
from kvv_probe.daemon.watcher import Watcher
from kvv_probe.store import scores
from kvv_probe.telemetry.benchmark_metrics import show_standing
from kvv_probe.vocabulary import Signal

# Commands record runs behind the daemon's back, so it looks: this often, for all endpoints together.
LOOKS_PER_SECOND = 1


async def sample_benchmarks(watcher: Watcher) -> None:
    slot = asyncio.Lock()  # One item in flight, beside the probes' own slot.
    async with asyncio.TaskGroup() as jobs:
        for name, every in sampling_plan(watcher.target, watcher.settings.interval).items():
            jobs.create_task(Sampler(watcher, name, slot, partial(_show_scores, watcher)).run(every))
        for name, command in watcher.target.endpoint.benchmarks.commands.items():
            jobs.create_task(run_on_schedule(watcher, name, command))
        while True:
            await _show_scores(watcher)
            await asyncio.sleep(max(len(watcher.services.watchers), 1) / LOOKS_PER_SECOND)


async def _show_scores(watcher: Watcher) -> None:
    with suppress(sqlite3.Error):  # The store reports its own trouble.
        for standing in await watcher.services.store.run(
            partial(scores.standings, target=watcher.target.name)
        ):
            show_standing(watcher.meter, standing, watcher.target.profile)
            if standing.source == "run" and standing.benchmark in list(BenchmarkName):
                await _compare_with_earlier_runs(watcher, standing.benchmark, standing.score)


async def _compare_with_earlier_runs(watcher: Watcher, benchmark: str, score: Score) -> None:
    """Runs are too rare for a sequential test, so one warns if its interval is under an earlier one's."""
    subject = f"{benchmark} run"
    floor, seen_at = watcher.journal.notes.get(subject, (0, None))
    if score.at == seen_at:
        return
    if score.high < floor:
        note = f"scored {score.value:.1%} on {score.items} items; an earlier run showed over {floor:.1%}"
        watcher.monitor.warn(Signal.BENCHMARK, subject, note, time.time())
    elif score.value >= floor:
        watcher.monitor.clear(Signal.BENCHMARK, subject, time.time())
    watcher.journal.remember(subject, [max(floor, score.low), score.at])
    await watcher.journal.commit()
