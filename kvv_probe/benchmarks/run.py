"""A whole run: many items at once, with retries, skipping what the journal holds."""

import asyncio
import hashlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kvv_probe.benchmarks.dataset import Dataset
from kvv_probe.benchmarks.examiner import Examiner, NoReplyError
from kvv_probe.benchmarks.journal import Journal
from kvv_probe.benchmarks.score import UNANSWERED, Marked, Score
from kvv_probe.benchmarks.table import BENCHMARKS
from kvv_probe.config.benchmarks import BenchmarkName
from kvv_probe.runner.estimate import Cost
from kvv_probe.vocabulary import Blame

# This many items in a row without a reply mean that the rest would get none either.
GIVE_UP_AFTER = 10

Attempt = tuple[int, int]  # A position and an epoch.


def journal_path(state_dir: Path, examiner: Examiner, dataset: Dataset) -> Path:
    """Answers given under other settings belong to another run."""
    endpoint = examiner.target.endpoint
    sent = endpoint.model_dump(include={"name", "base_url", "model", "provider", "extra_body"})
    judge = endpoint.benchmarks.judge if examiner.send_to_judge else None
    settings = json.dumps([sent, examiner.fields, dataset.identity, judge and judge.model], sort_keys=True)
    name = re.sub(r"[^\w.-]", "_", endpoint.name, flags=re.ASCII)
    digest = hashlib.sha256(settings.encode()).hexdigest()[:8]
    return state_dir / "benchmarks" / "runs" / f"{examiner.name}-{name}-{digest}.jsonl"


@dataclass
class Run:
    examiner: Examiner
    dataset: Dataset
    journal: Journal
    items: int
    epochs: int
    failures: list[NoReplyError] = field(default_factory=list)
    gave_up: bool = False
    _failures_in_a_row: int = 0

    def __post_init__(self) -> None:
        self._entries = [self.dataset.entry(position) for position in range(self.items)]

    @property
    def waiting(self) -> list[Attempt]:
        return [attempt for attempt, marked in self._marks().items() if marked.mark == UNANSWERED]

    @property
    def score(self) -> Score | None:
        return Score.of(list(self._marks().values()))

    def estimate(self) -> Cost:
        """Of what is still to do, without the judge."""
        examiner, waiting = self.examiner, self.waiting
        longest = examiner.target.context_tokens - examiner.max_tokens
        prompts = sum(min(self._entries[position].prompt_tokens, max(longest, 0)) for position, _ in waiting)
        reply = min(BENCHMARKS[examiner.name].typical_tokens, examiner.max_tokens)
        return Cost(len(waiting), prompts, len(waiting) * reply)

    async def finish(self, concurrency: int, on_item: Callable[[], None]) -> None:
        waiting = self.waiting
        if self.examiner.name is BenchmarkName.BEAM:  # Chat by chat, for the endpoint's prefix cache.
            waiting.sort(key=lambda attempt: self._entries[attempt[0]].id)
        shared = iter(waiting)
        workers = [asyncio.create_task(self._work(shared, on_item)) for _ in range(concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()

    async def _work(self, waiting: Iterator[Attempt], on_item: Callable[[], None]) -> None:
        while not self.gave_up and (attempt := next(waiting, None)):
            try:
                await self._answer(*attempt)
                self._failures_in_a_row = 0
            except NoReplyError as error:
                self._note_failure(error)
            on_item()

    def _note_failure(self, error: NoReplyError) -> None:
        self.failures.append(error)
        # Once anything has been answered, a refusal is about its item. A resumed run meets those first.
        self._failures_in_a_row += error.reason.blame is Blame.OUTAGE or not self.journal.lines
        self.gave_up |= error.reason.blame is Blame.ACCOUNT or self._failures_in_a_row >= GIVE_UP_AFTER

    async def _answer(self, position: int, epoch: int) -> None:
        item, chat = await asyncio.to_thread(self.dataset.draw, position)
        earlier = self.journal.lines.get((item.id, epoch))
        answer = earlier.answer if earlier else await self.examiner.ask(item, chat)
        if self.examiner.send_to_judge and not earlier:
            self.journal.add(item.id, epoch, answer)  # A million tokens must not be lost to a failing judge.
        self.journal.add(item.id, epoch, answer, await self.examiner.mark(item, answer))

    def _marks(self) -> dict[Attempt, Marked]:
        marks = {}
        for epoch in range(1, self.epochs + 1):
            for position, entry in enumerate(self._entries):
                line = self.journal.lines.get((entry.id, epoch))
                mark, at = (line.mark, line.at) if line and line.mark else (UNANSWERED, 0)
                marks[position, epoch] = Marked(entry.id, mark, at)
        return marks
