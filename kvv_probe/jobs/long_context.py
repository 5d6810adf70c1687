"""The opt-in long prompts. Too costly to confirm by repetition, they warn after two failures in a row."""

import asyncio
import time

from kvv_probe.catalog.format import Lane
from kvv_probe.catalog.probe import Probe
from kvv_probe.incidents.incident import Ending
from kvv_probe.jobs.context import JobContext
from kvv_probe.jobs.job import Job, Outcome, Subject
from kvv_probe.store.format import LongContextState
from kvv_probe.vocabulary import Signal, Verdict

RETRY_AFTER_INTERVALS = 2


def long_context_jobs(context: JobContext) -> list[Job]:
    one_prompt = asyncio.Lock()  # So that routine probes get their turn in between.
    slow = [probe for probe in context.target.probes if probe.lane is Lane.SLOW]
    return [LongContextJob(context, probe, one_prompt) for probe in slow]


class LongContextJob(Job):
    def __init__(self, context: JobContext, probe: Probe, one_prompt: asyncio.Lock) -> None:
        super().__init__(context)
        self._probe, self._subject = probe, Subject(Signal.LONG_CONTEXT, probe.id)
        self.name, self.subjects = probe.id, [self._subject]
        self._one_prompt, self._is_retry = one_prompt, False

    def start(self) -> Outcome:
        return Outcome(self._until_due())

    async def step(self) -> Outcome:
        is_retry, self._is_retry = self._is_retry, False
        async with self._one_prompt:
            if not is_retry:
                # Saved before it is sent, so that a restart does not pay for it again.
                self.save(LongContextState(tried_at=time.time()))
            result = await self.context.probe(self._probe)
        outcome = Outcome(self._until_due(), result)
        if result.verdict is Verdict.PASS:
            outcome.cleared[self._subject] = Ending.RECOVERED
        elif result.verdict is Verdict.FAIL and is_retry:
            outcome.warnings[self._subject] = f"failed twice in a row: {result.reason}"
        elif result.verdict is Verdict.FAIL:
            self._is_retry, outcome.next_in = True, RETRY_AFTER_INTERVALS * self.interval
        return outcome

    def _until_due(self) -> float:
        since_tried = abs(time.time() - self.context.saved(self.name, LongContextState).tried_at)
        return max(0, self.context.target.endpoint.long_context.every - since_tried)
