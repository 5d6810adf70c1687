"""Runs the user's command for a benchmark that needs containers, and imports what it writes."""

import asyncio
import time

from kvv_probe.benchmarks.external import read_results
from kvv_probe.benchmarks.process import run_program
from kvv_probe.benchmarks.score import Score
from kvv_probe.config.benchmarks import BenchmarkName, Command
from kvv_probe.config.secrets import redact
from kvv_probe.config.settings import KVV_VARIABLES
from kvv_probe.daemon.watcher import Watcher
from kvv_probe.errors import InputError
from kvv_probe.store import scores

# File times can trail the clock a little.
CLOCK_SLACK = 2


async def run_on_schedule(watcher: Watcher, name: BenchmarkName, command: Command) -> None:
    while True:
        due = command.next_run(time.time())
        await asyncio.sleep(min(due - time.time(), 60))  # In steps, as the clock may be set meanwhile.
        if time.time() >= due:
            await run_and_import(watcher, name, command)


async def run_and_import(watcher: Watcher, name: BenchmarkName, command: Command) -> None:
    log, problem = watcher.log.bind(benchmark=name), None
    log.info("benchmark command started")
    try:
        score, notes = await _run(watcher, name, command)
    except InputError as error:
        problem = redact(str(error))
        log.error("benchmark command gave no score", problem=problem)
    else:
        log.info("benchmark imported", score=score.value, items=score.items, notes=notes[-5:])
        watcher.services.store.later(
            object(), lambda db: scores.record_score(db, watcher.target.name, name, score)
        )
    watcher.journal.remember(f"status/benchmark {name}", problem and "its command gave no score; see the log")


async def _run(watcher: Watcher, name: BenchmarkName, command: Command) -> tuple[Score, list[str]]:
    endpoint, started = watcher.target.endpoint, time.time()
    variables = {KVV_VARIABLES["base_url"]: endpoint.base_url, KVV_VARIABLES["model"]: endpoint.model}
    try:
        status, output = await asyncio.wait_for(
            run_program(command.run, variables=variables), command.timeout
        )
    except TimeoutError:
        raise InputError(f"{command.run[0]} was stopped after {command.timeout:g} s") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{command.run[0]} could not be started: {error}") from None
    if status:
        raise InputError(f"{command.run[0]} exited with status {status}: {output}")
    score, notes = await asyncio.to_thread(read_results, name, command.results)
    if score.at < started - CLOCK_SLACK:
        raise InputError(f"{command.results}: the command wrote no new results there")
    return score, notes
