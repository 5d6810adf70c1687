"""The steps of `bench`: the data, the estimate, pre-flight, the run, and its score."""

import signal
import sys
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import click

from kvv_probe.benchmarks.dataset import open_dataset
from kvv_probe.benchmarks.examiner import Examiner, judge_endpoint
from kvv_probe.benchmarks.journal import open_journal
from kvv_probe.benchmarks.run import Run, journal_path
from kvv_probe.catalog.clients import Clients
from kvv_probe.catalog.format import Lane
from kvv_probe.catalog.target import Target
from kvv_probe.cli.bench_summary import (
    show_estimate,
    show_preflight,
    show_problems,
    show_score,
    show_unfinished,
)
from kvv_probe.cli.common import errors, say
from kvv_probe.cli.signals import until_interrupted
from kvv_probe.cli.spending import progress_bar
from kvv_probe.config.benchmarks import BenchmarkName
from kvv_probe.errors import InputError
from kvv_probe.runner.retry import retrying
from kvv_probe.runner.sweep import Sweep
from kvv_probe.store import database, scores
from kvv_probe.wire.client import Client, open_session
from kvv_probe.wire.exchange import Send

ITEMS_LEFT = 3
PREFLIGHT_PROBES = 20


@dataclass(frozen=True)
class Options:
    limit: int | None
    epochs: int
    concurrency: int
    retries: int
    data: Path | None
    preflight: bool
    restart: bool
    dry_run: bool
    yes: bool


async def run_benchmark(name: BenchmarkName, target: Target, state_dir: Path, options: Options) -> int:
    """Returns the exit code."""
    async with open_session() as session:
        clients = Clients(session)
        examiner = _examiner(name, target, clients, options.retries)
        database.connect(state_dir).close()  # Better to learn of a bad state_dir before spending.
        with errors.status(f"Preparing {name}"):
            dataset = await open_dataset(
                name, options.data or target.endpoint.benchmarks.data.get(name), state_dir
            )
        with open_journal(journal_path(state_dir, examiner, dataset)) as journal:
            show_problems([*target.warnings, *dataset.problems, *journal.problems])
            if options.restart:
                journal.lines.clear()
            run = Run(examiner, dataset, journal, dataset.size(options.limit), options.epochs)
            show_estimate(run)
            if options.dry_run:
                return 0
            finished = not run.waiting or await _spend(run, clients, options)
    if finished and (score := run.score):
        with database.opened(state_dir) as db:
            scores.record_score(db, target.name, name, score)
        show_score(name, target, score)
    show_unfinished(run)
    say(f"Answers are in {journal.path}")
    return ITEMS_LEFT if run.waiting else 0


def _examiner(name: BenchmarkName, target: Target, clients: Clients, retries: int) -> Examiner:
    schedule = target.endpoint.benchmarks

    def sender(client: Client) -> Send:
        return retrying(partial(client.chat, timeout=schedule.timeout), retries)

    if name is not BenchmarkName.BEAM:
        return Examiner(name, target, sender(clients.of(target)))
    if not schedule.judge:
        raise InputError(f"beam needs a judge: give {target.name} benchmarks.judge, with base_url and model")
    judge = Client(clients.session, judge_endpoint(schedule.judge), target.catalog.error_texts)
    return Examiner(name, target, sender(clients.of(target)), sender(judge))


async def _spend(run: Run, clients: Clients, options: Options) -> bool:
    """Whether every item had its turn."""
    if options.preflight:
        show_preflight(await _preflight(run.examiner.target, clients, options.concurrency))
    if sys.stdin.isatty() and not options.yes:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # asyncio's would not end the prompt.
        click.confirm("Go on?", default=True, abort=True, err=True)
    if options.restart:
        run.journal.set_aside()
    total = run.items * run.epochs
    with progress_bar(run.examiner.name, total, done=total - len(run.waiting)) as advance:
        return await until_interrupted(run.finish(options.concurrency, advance)) and not run.gave_up


async def _preflight(target: Target, clients: Clients, concurrency: int) -> Sweep:
    quick = [probe for probe in target.probes if probe.lane is not Lane.SLOW]
    chosen = ([probe for probe in quick if probe.lane is Lane.SENTINEL] or quick)[:PREFLIGHT_PROBES]
    narrowed = replace(target, selection=target.selection.only(chosen.__contains__))
    sweep = Sweep(narrowed, clients.of(target).chat, lambda *_: None)
    with errors.status("Pre-flight"):
        await sweep.run(concurrency)
    return sweep
