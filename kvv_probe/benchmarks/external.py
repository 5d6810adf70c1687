"""Reads the results of the benchmarks that run elsewhere: DeepSWE under Pier, and SWE-Bench."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from kvv_probe.benchmarks.score import Score
from kvv_probe.config.benchmarks import BenchmarkName
from kvv_probe.config.files import problems, read_text
from kvv_probe.detect.tally import wilson_interval
from kvv_probe.errors import InputError

PIER_RESULT = "result.json"

Model = TypeVar("Model", bound=BaseModel)
Imported = tuple[Score, list[str]]  # The score, and warnings for the user.


class _JobStats(BaseModel):
    evals: dict[str, Any] = {}


class _Job(BaseModel):
    n_total_trials: int = Field(gt=0, le=10**6)
    finished_at: datetime | None = None
    stats: _JobStats = _JobStats()


class _Verifier(BaseModel):
    rewards: dict[str, float] | None = None


class _Trial(BaseModel):
    task_name: str
    verifier_result: _Verifier | None = None


class _Report(BaseModel):
    total_instances: int = Field(gt=0, le=10**6)
    submitted_instances: int = Field(ge=0)
    resolved_instances: int = Field(ge=0)
    unresolved_instances: int = Field(ge=0)


def read_results(name: BenchmarkName, path: Path) -> Imported:
    """`path` is one result, or a folder of them, from which the latest is taken."""
    if name is BenchmarkName.DEEPSWE:
        is_job = path.is_file() or (path / PIER_RESULT).exists()
        file = path if path.is_file() else path / PIER_RESULT
        return _pier_job(file if is_job else _latest(path, f"*/{PIER_RESULT}", _Job))
    return _swebench_report(_latest(path, "*.json", _Report) if path.is_dir() else path)


def _pier_job(file: Path) -> Imported:
    job = _read(file, _Job)
    if not job.finished_at:
        raise InputError(f"{file}: the job has not finished; import it when it has")
    if len(job.stats.evals) > 1:
        raise InputError(f"{file}: the job mixes {len(job.stats.evals)} models or data sets; run one a job")
    notes, rewards, tasks = [], [], set()
    for trial_file in sorted(file.parent.glob(f"*/{PIER_RESULT}")):
        try:
            trial = _read(trial_file, _Trial)
        except InputError as error:
            notes.append(str(error))
            continue
        tasks.add(trial.task_name)
        given = trial.verifier_result and trial.verifier_result.rewards
        # Pier verifies and scores a trial even after its agent timed out or exited with an error.
        if given and 0 <= given.get("reward", -1) <= 1:
            rewards.append(given["reward"])
    if not tasks:
        raise InputError(f"{file.parent}: holds no trial's {PIER_RESULT}; import the whole job folder")
    total = max(job.n_total_trials, len(rewards))
    if failed := total - len(rewards):
        notes.append(f"{failed} of {total} trials are missing or ended with no `reward`, and count as 0")
    # Several attempts at one task do not narrow the interval.
    distinct = min(total, len(tasks) + failed)
    return _score(sum(rewards) / total, total, distinct, job.finished_at.timestamp(), failed), notes


def _swebench_report(file: Path) -> Imported:
    report = _read(file, _Report)
    total = report.total_instances
    if (ungraded := total - report.resolved_instances - report.unresolved_instances) < 0:
        raise InputError(f"{file}: it counts more results than instances")
    missing = total - report.submitted_instances
    notes = [f"{missing} of {total} instances were not submitted, and count as 0"] if missing > 0 else []
    return _score(report.resolved_instances / total, total, total, file.stat().st_mtime, ungraded), notes


def _score(value: float, items: int, distinct: int, at: float, ungraded: int) -> Score:
    return Score(value, *wilson_interval(value * distinct, distinct), items, at, unparsed=ungraded)


def _latest(folder: Path, pattern: str, model: type[BaseModel]) -> Path:
    files = [file for file in folder.glob(pattern) if file.is_file()]
    for file in sorted(files, key=lambda file: file.stat().st_mtime, reverse=True):
        with suppress(InputError):
            _read(file, model)
            return file
    raise InputError(f"{folder}: holds no results as {pattern}; check the path")


def _read(file: Path, model: type[Model]) -> Model:
    try:
        return model.model_validate(json.loads(read_text(file)))
    except ValidationError as error:
        raise InputError(f"{file}: not the result expected: {problems(error)[0][1]}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: not valid JSON: {error}") from None
