"""Shows an endpoint's stored benchmark scores as metrics, and warns when a whole run falls."""

import sqlite3
from functools import partial

from kvv_probe.config.benchmarks import BenchmarkName
from kvv_probe.incidents.incident import Ending
from kvv_probe.jobs.context import JobContext
from kvv_probe.jobs.job import Job, Outcome, Subject
from kvv_probe.store import scores
from kvv_probe.store.format import ScoresState
from kvv_probe.telemetry.benchmark_metrics import show_standing
from kvv_probe.vocabulary import Signal

# `kvv-probe bench` writes to the database too, so the daemon polls it. This is for all endpoints together.
POLLS_PER_SECOND = 1
_RUNS = {str(name): Subject(Signal.BENCHMARK, f"{name} run") for name in BenchmarkName}


def benchmark_score_jobs(context: JobContext) -> list[Job]:
    return [BenchmarkScoresJob(context)]


async def show_scores(context: JobContext) -> list[scores.LatestScore]:
    try:
        latest = await context.services.store.run(partial(scores.standings, target=context.target.name))
    except sqlite3.Error:  # The store reports its own trouble.
        return []
    for each in latest:
        show_standing(context.meter, each, context.target.profile)
    return latest


class BenchmarkScoresJob(Job):
    """Runs are too rare for a sequential test, so one warns if its interval is under an earlier one's."""

    name = "benchmark scores"
    subjects = _RUNS.values()
    waits_for_warm_up = False

    def start(self) -> Outcome:
        return Outcome(0)

    async def step(self) -> Outcome:
        outcome = Outcome(len(self.context.fleet) / POLLS_PER_SECOND)
        for benchmark, source, score in await show_scores(self.context):
            runs = self.context.saved(self.name, ScoresState).runs
            floor, compared_at = runs.get(benchmark, (0, None))
            if source != "run" or benchmark not in _RUNS or score.at == compared_at:
                continue
            if score.high < floor:
                outcome.warnings[_RUNS[benchmark]] = (
                    f"scored {score.value:.1%} on {score.items} items; an earlier run showed over {floor:.1%}"
                )
            elif score.value >= floor:
                outcome.cleared[_RUNS[benchmark]] = Ending.RECOVERED
            self.save(ScoresState(runs=runs | {benchmark: (max(floor, score.low), score.at)}))
        return outcome
