"""Samples the user's own traffic.

Only an `Answer`, which holds no text, reaches the monitor and the database, so nothing private can reach an
alert. The log gets a quotation only under `quote_in_logs`.
"""

import asyncio
import time
from collections import Counter
from sqlite3 import Connection

from kvv_probe.benchmarks.score import UNANSWERED, Mark, Marked
from kvv_probe.config.endpoint import Budget
from kvv_probe.daemon.watcher import Watcher
from kvv_probe.errors import InputError
from kvv_probe.replay.answer import LOST_CALLS, Answer, judge
from kvv_probe.replay.comparison import SCHEMA_ACCURACY, TRIGGER_F1, Comparison
from kvv_probe.replay.sample import Sample, Sampler
from kvv_probe.runner.result import Trigger
from kvv_probe.store import scores
from kvv_probe.vocabulary import Reason, Signal

CALLS_DELIVERED, TRIGGER_AGREEMENT = "replay_calls_delivered", "replay_trigger_agreement"
_POSITION, _SENT_AT, _TRIGGERS, _PROBLEM = (
    "replay/position",
    "replay/sent_at",
    "replay/triggers",
    "status/replay",
)


async def sample_traffic(watcher: Watcher) -> None:
    if not (schedule := watcher.target.endpoint.replay):
        return
    await watcher.until_armed()
    journal, log = watcher.journal, watcher.log
    send = await watcher.own_sender(
        "replay", Budget(tokens_per_day=schedule.tokens_per_day), schedule.timeout
    )
    sampler = Sampler(schedule, lambda problem: log.warning("unusable replay line", problem=problem))
    while True:
        await asyncio.sleep(
            min(journal.notes.get(_SENT_AT, 0) + schedule.every - time.time(), schedule.every)
        )
        position = journal.notes.get(_POSITION, 0)
        try:
            sample = await asyncio.to_thread(sampler.draw, position)
        except InputError as error:
            if journal.notes.get(_PROBLEM) != str(error):
                log.error("cannot replay; the probes go on", problem=str(error))
                journal.remember(_PROBLEM, str(error))
            await asyncio.sleep(schedule.every)
            continue
        started_at = time.time()
        for key, value in ((_PROBLEM, None), (_POSITION, position + 1), (_SENT_AT, started_at)):
            journal.remember(key, value)
        answer, note = judge(await send(sample.request), watcher.target.standard, started_at, time.time())
        if answer.failure is not Reason.OUT_OF_BUDGET:
            _watch_calls(watcher, sample, answer)
            _watch_trigger(watcher, sample, answer)
        await journal.commit()
        log.info(
            "replay",
            line=sample.entry.line,
            finish_reason=answer.finish_reason,
            reason=answer.failure or answer.fault,
            **({"detail": note} if note and schedule.quote_in_logs else {}),
        )


def _watch_calls(watcher: Watcher, sample: Sample, answer: Answer) -> None:
    monitor, name, now = watcher.monitor, watcher.target.name, answer.finished_at
    lost = answer.fault in LOST_CALLS
    if answer.triggered or lost:
        monitor.observe_sample(Signal.BENCHMARK, CALLS_DELIVERED, not lost, now)
    if answer.calls_valid is not None:
        monitor.observe_sample(Signal.BENCHMARK, SCHEMA_ACCURACY, answer.calls_valid, now)
    elif not answer.failure:
        return
    mark = UNANSWERED if answer.failure else Mark(float(bool(answer.calls_valid)))

    def record(db: Connection) -> None:
        last, _ = scores.last_sample(db, name, SCHEMA_ACCURACY) or (-1, 0)
        scores.record_sample(db, name, SCHEMA_ACCURACY, last + 1, Marked(sample.entry.digest, mark, now))

    watcher.services.store.later(object(), record, expendable=True)


def _watch_trigger(watcher: Watcher, sample: Sample, answer: Answer) -> None:
    if answer.failure or not sample.reference:
        return
    monitor, target, now = watcher.monitor, watcher.target, answer.finished_at
    trigger = Trigger.of(due=sample.reference.triggered, made=answer.triggered)
    if trigger is not Trigger.TRUE_NEGATIVE:
        monitor.observe_sample(Signal.BENCHMARK, TRIGGER_AGREEMENT, trigger is Trigger.TRUE_POSITIVE, now)
    if not (f1 := Comparison(triggers=_roll(watcher, sample.entry.digest, trigger)).trigger_f1):
        return
    # F1 is no mean of marks, so the history takes it whole, as a run.
    watcher.services.store.later(
        (target.name, TRIGGER_F1),
        lambda db: scores.record_run(
            db, target.name, TRIGGER_F1, f1.value, f1.items, now, interval=(f1.low, f1.high)
        ),
    )
    pass_mark = target.profile.trigger_f1_pass_mark or 0
    if f1.against(pass_mark) == "below":
        note = f"{f1.value:.1%} ({f1.low:.1%} to {f1.high:.1%}), under the pass mark of {pass_mark:.0%}"
        monitor.warn(Signal.BENCHMARK, TRIGGER_F1, note, now)
    elif f1.value >= pass_mark:
        monitor.clear(Signal.BENCHMARK, TRIGGER_F1, now)


def _roll(watcher: Watcher, item: str, trigger: Trigger) -> Counter[Trigger]:
    """The latest pairs, one for each request: repeats would narrow the interval for nothing."""
    earlier = [pair for pair in watcher.journal.notes.get(_TRIGGERS, []) if pair[0] != item]
    latest = [*earlier, (item, trigger)][-scores.ROLLING_ITEMS :]
    watcher.journal.remember(_TRIGGERS, latest)
    return Counter(Trigger(each) for _, each in latest)
