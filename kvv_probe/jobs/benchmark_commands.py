"""Runs the user's command for a benchmark that needs containers, and imports what it writes."""

import asyncio
import time

from kvv_probe.benchmarks.external import read_results
from kvv_probe.benchmarks.process import run_program
from kvv_probe.benchmarks.score import Score
from kvv_probe.config.benchmarks import BenchmarkName, Command
from kvv_probe.config.endpoint import Endpoint
from kvv_probe.config.secrets import redact
from kvv_probe.config.settings import KVV_VARIABLES
from kvv_probe.errors import InputError
from kvv_probe.jobs.context import JobContext
from kvv_probe.jobs.job import Job, Outcome
from kvv_probe.store import scores

# File times can trail the clock a little.
CLOCK_SLACK = 2
LONGEST_WAIT = 60  # Cron follows the wall clock, which may be set while we wait.


def benchmark_command_jobs(context: JobContext) -> list[Job]:
    commands = context.target.endpoint.benchmarks.commands
    return [BenchmarkCommandJob(context, benchmark, command) for benchmark, command in commands.items()]


class BenchmarkCommandJob(Job):
    waits_for_warm_up = False

    def __init__(self, context: JobContext, benchmark: BenchmarkName, command: Command) -> None:
        super().__init__(context)
        self.name = f"benchmark {benchmark}"
        self._benchmark, self._command = benchmark, command
        self._due_at = 0.0

    def start(self) -> Outcome:
        self._due_at = self._command.next_run(time.time())
        return Outcome(min(self._due_at - time.time(), LONGEST_WAIT))

    async def step(self) -> Outcome:
        if time.time() >= self._due_at:
            self._due_at = float("inf")  # Should this crash, it is not run again before its next time.
            await self.run_and_import()
        return self.start()

    async def run_and_import(self) -> None:
        target, benchmark = self.context.target, self._benchmark
        log = self.context.log.bind(benchmark=benchmark)
        log.info("benchmark command started")
        try:
            score, notes = await _run(target.endpoint, benchmark, self._command)
        except InputError as error:
            log.error("benchmark command gave no score", problem=redact(str(error)))
            self.set_status("its command gave no score; see the log")
            return
        log.info("benchmark imported", score=score.value, items=score.items, notes=notes[-5:])
        self.context.services.store.later(
            object(), lambda db: scores.record_score(db, target.name, benchmark, score)
        )
        self.set_status(None)


async def _run(endpoint: Endpoint, name: BenchmarkName, command: Command) -> tuple[Score, list[str]]:
    started = time.time()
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
