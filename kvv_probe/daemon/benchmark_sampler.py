"""Draws one benchmark's items slowly, and feeds their marks to drift detection."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from kvv_probe.benchmarks.dataset import open_dataset
from kvv_probe.benchmarks.examiner import Examiner, NoReplyError, judge_endpoint
from kvv_probe.benchmarks.score import UNANSWERED, Marked
from kvv_probe.catalog.target import Target
from kvv_probe.config.benchmarks import BenchmarkName
from kvv_probe.config.endpoint import Budget, Endpoint
from kvv_probe.daemon.watcher import Watcher, open_account
from kvv_probe.errors import InputError
from kvv_probe.runner.retry import retrying
from kvv_probe.store import scores
from kvv_probe.vocabulary import Json, Reason, Signal
from kvv_probe.wire.client import Client
from kvv_probe.wire.exchange import Exchange, Send

GENERATED_EVERY_INTERVALS = 480
BLOCKED_FOR_INTERVALS = 60
DEFAULT_TOKENS_PER_DAY = 50_000
DEFAULT_SHARE_OF_BUDGET = 0.1
JUDGE_RETRIES = 3


def sampling_plan(target: Target, interval: float) -> dict[BenchmarkName, float]:
    """The seconds between the items of each benchmark that is sampled."""
    schedule, generated = target.endpoint.benchmarks, []
    if schedule.generated or (schedule.generated is None and not target.endpoint.suites):
        generated.append(BenchmarkName.GENERATED_ARITHMETIC)
        if "vision" in target.promises:
            generated.append(BenchmarkName.GENERATED_OCR)
    return dict.fromkeys(generated, GENERATED_EVERY_INTERVALS * interval) | schedule.sample


def sampling_budget(endpoint: Endpoint) -> Budget:
    if tokens := endpoint.benchmarks.tokens_per_day:
        return Budget(tokens_per_day=tokens)
    cap, cost = endpoint.budget.token_cap, endpoint.budget.cost_per_day
    tokens = (
        min(DEFAULT_TOKENS_PER_DAY, int(cap * DEFAULT_SHARE_OF_BUDGET)) if cap else DEFAULT_TOKENS_PER_DAY
    )
    return Budget(tokens_per_day=max(tokens, 1), cost_per_day=cost and cost * DEFAULT_SHARE_OF_BUDGET)


@dataclass
class Sampler:
    watcher: Watcher
    name: BenchmarkName
    slot: asyncio.Lock
    on_recorded: Callable[[], Awaitable[None]]
    _problems_logged: bool = False

    async def run(self, every: float) -> None:
        watcher = self.watcher
        await watcher.until_armed()
        last = await watcher.services.store.run(
            partial(scores.last_sample, target=watcher.target.name, benchmark=self.name)
        )
        position, wait = (last[0] + 1, every - abs(time.time() - last[1])) if last else (0, 0)
        # After a long stop, or from pinned baselines, every endpoint's items are due at once.
        wait = max(wait, random.random() * min(every, watcher.settings.interval))
        while True:
            await asyncio.sleep(wait)
            try:
                await self._record(position, await self._try(position))
            except InputError as error:
                self._show_blocked(str(error))
                wait = max(every, BLOCKED_FOR_INTERVALS * watcher.settings.interval)
            else:
                self._show_blocked(None)
                position, wait = position + 1, every

    async def _try(self, position: int) -> Marked:
        """Raises InputError if the item could not be put, for want of data or of budget."""
        watcher = self.watcher
        folder = watcher.target.endpoint.benchmarks.data.get(self.name)
        dataset = await open_dataset(self.name, folder, watcher.settings.state_dir)
        if dataset.problems and not self._problems_logged:
            self._problems_logged = True
            watcher.log.warning("rows skipped", count=len(dataset.problems), first=dataset.problems[:5])
        async with self.slot:
            examiner = await self._examiner()
            item, chat = await asyncio.to_thread(dataset.draw, position)
            try:
                mark = await examiner.mark(item, await examiner.ask(item, chat))
            except NoReplyError as error:
                if error.reason is Reason.OUT_OF_BUDGET:
                    raise InputError("benchmarks.tokens_per_day leaves no room for an item today") from None
                watcher.log.info("benchmark item unanswered", benchmark=self.name, detail=str(error))
                mark = UNANSWERED  # And passed over, lest one that is always refused hold up the rest.
        return Marked(item.id, mark, time.time())

    async def _record(self, position: int, marked: Marked) -> None:
        watcher, store, target = self.watcher, self.watcher.services.store, self.watcher.target.name
        store.later(
            (target, self.name, position),
            lambda db: scores.record_sample(db, target, self.name, position, marked),
            expendable=True,
        )
        if marked.mark != UNANSWERED:
            watcher.log.info("benchmark item", benchmark=self.name, item=marked.item, **marked.mark._asdict())
            watcher.monitor.observe_sample(Signal.BENCHMARK, self.name, marked.mark.points >= 0.5, marked.at)
        await watcher.journal.commit()
        await store.flush()
        await self.on_recorded()

    def _show_blocked(self, problem: str | None) -> None:
        journal, key = self.watcher.journal, f"status/benchmark {self.name}"
        if journal.notes.get(key) != problem:
            journal.remember(key, problem)
            if problem:
                self.watcher.log.warning("benchmark not sampled", benchmark=self.name, problem=problem)

    async def _examiner(self) -> Examiner:
        target = self.watcher.target
        budget = sampling_budget(target.endpoint)
        send = await self.watcher.own_sender("benchmarks", budget, target.endpoint.benchmarks.timeout)
        return Examiner(self.name, target, send, await self._judge(budget))

    async def _judge(self, budget: Budget) -> Send | None:
        """Under a cap of its own, so that an answer which was paid for can always be graded."""
        services, target = self.watcher.services, self.watcher.target
        schedule = target.endpoint.benchmarks
        if self.name is not BenchmarkName.BEAM or not schedule.judge:
            return None
        client = Client(services.clients.session, judge_endpoint(schedule.judge), target.catalog.error_texts)
        account = await open_account(services, target, "judge", budget)

        async def send(body: Json) -> Exchange:
            chat = partial(services.tracing.chat, client, body, schedule.timeout)
            return await account.pay_for(body, chat, target.endpoint.prices, paced=False)

        return retrying(send, JUDGE_RETRIES)
