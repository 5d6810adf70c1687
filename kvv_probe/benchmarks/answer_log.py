"""A run's answers, written a line each as they arrive, so that a resumed run pays for none twice."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from kvv_probe.batch.log import ResumeLog
from kvv_probe.benchmarks.evaluator import ItemAnswer
from kvv_probe.benchmarks.score import Mark, MarkOutcome
from kvv_probe.config.secrets import redact
from kvv_probe.errors import InputError


# These two records are a released file format: their field names, order and types must not change.
@dataclass
class _StoredAnswer:
    text: str
    truncated: bool
    prompt_tokens: int
    completion_tokens: int


@dataclass
class _StoredLine:
    item: str
    epoch: int
    at: float
    answer: _StoredAnswer
    mark: tuple[float, MarkOutcome] | None = None


_LINE = TypeAdapter(_StoredLine)


class LoggedAnswer(NamedTuple):
    at: float
    answer: ItemAnswer
    mark: Mark | None  # None until the judge has given one.


class AnswerLog:
    def __init__(self, log: ResumeLog) -> None:
        self.path, self._log = log.path, log
        self.answers: dict[tuple[str, int], LoggedAnswer] = {}  # By item and epoch.
        self.problems: list[str] = []
        for number, written in enumerate(self.path.read_bytes().splitlines(), 1):
            try:
                if written.strip():
                    self._remember(_LINE.validate_json(written.decode("utf-8-sig", errors="replace")))
            except ValidationError:
                self.problems.append(f"{self.path}:{number}: skipped, as it is cut short or malformed")

    def add(self, item: str, epoch: int, answer: ItemAnswer, mark: Mark | None = None) -> None:
        tokens = answer.prompt_tokens, answer.completion_tokens
        stored = _StoredAnswer(redact(answer.text), answer.truncated, *tokens)
        line = _StoredLine(item, epoch, time.time(), stored, (mark.points, mark.outcome) if mark else None)
        with _disk_errors(self.path):
            self._log.append(_LINE.dump_json(line))
        self._remember(line)

    def set_aside(self) -> None:
        with _disk_errors(self.path):
            self._log.set_aside()

    def _remember(self, line: _StoredLine) -> None:
        stored = line.answer
        answer = ItemAnswer(stored.text, stored.truncated, stored.prompt_tokens, stored.completion_tokens)
        mark = Mark(*line.mark) if line.mark else None
        self.answers[line.item, line.epoch] = LoggedAnswer(line.at, answer, mark)


@contextmanager
def open_answer_log(path: Path) -> Iterator[AnswerLog]:
    with ExitStack() as stack:
        with _disk_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            log = AnswerLog(stack.enter_context(closing(ResumeLog(path, sync=True))))
        yield log


@contextmanager
def _disk_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; fix that, and run again to resume") from None
