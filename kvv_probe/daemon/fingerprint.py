"""Sends an endpoint's fingerprint requests, within a share of its budget, and reports what they show.

Between requests the state is kept only as JSON text, which takes a fifth of the memory of its objects.
"""

import asyncio
import hashlib
import time
from dataclasses import dataclass, field
from functools import partial
from random import Random

from pydantic import TypeAdapter
from pydantic_core import to_json

from kvv_probe.config.endpoint import Budget
from kvv_probe.daemon.account import Account
from kvv_probe.daemon.policy import EXTRA_GAP
from kvv_probe.daemon.watcher import Watcher, open_account
from kvv_probe.drift.gauge import Scope, gauge_key
from kvv_probe.drift.incident import Ending, Kind
from kvv_probe.fingerprint.methods import INTERVALS_PER_REQUEST
from kvv_probe.fingerprint.reference import Likeness
from kvv_probe.fingerprint.survey import Survey, least_thinking, methods_for
from kvv_probe.fingerprint.tracker import Fingerprint, Phase, Tracker
from kvv_probe.telemetry import fingerprint_metrics, metrics
from kvv_probe.vocabulary import Json, Reason, Signal

BUDGET_SHARE = 0.05
# A new regression hurries this long, so that a swap is known while someone is looking for the cause.
HURRY_FOR_INTERVALS = 2 * INTERVALS_PER_REQUEST
NOTE = "fingerprint"
STATUS_NOTE = "status/fingerprint"

_RNG = Random()


@dataclass(slots=True)
class _Memory:
    voice: str
    reference: str | None
    own: Fingerprint = field(default_factory=Fingerprint)
    likeness: Likeness = field(default_factory=Likeness)


_MEMORY = TypeAdapter(_Memory)


async def track_fingerprint(watcher: Watcher) -> None:
    if not watcher.target.endpoint.fingerprint:
        await _report(watcher, None)
        return
    await _report(watcher, _recall(watcher))
    await watcher.until_armed()
    account = await open_account(
        watcher.services, watcher.target, NOTE, _share_of(watcher.target.endpoint.budget)
    )
    await asyncio.sleep(_RNG.random() * watcher.settings.interval)  # After a restart, all are armed at once.
    hurried = False
    while True:
        now = time.time()
        affordable = hurried or account.wallet.allows_routine(now)
        if affordable and not watcher.monitor.is_down:
            hurried = await _take_turn(watcher, account) and watcher.policy.wallet.allows_routine(time.time())
        else:
            hurried = False
        await asyncio.sleep((EXTRA_GAP if hurried else INTERVALS_PER_REQUEST) * watcher.settings.interval)


async def _take_turn(watcher: Watcher, account: Account) -> bool:
    """Sends at most one request. Returns whether the next should follow soon."""
    memory, reference = _recall(watcher), _reference_batch(watcher)
    own, likeness, interval = memory.own, memory.likeness, watcher.settings.interval
    tracker = Tracker(own, watcher.target, interval, _RNG)
    echo = None
    if own.latest and reference and not tracker.hurried:
        echo = likeness.request(own.latest, reference, watcher.target, time.time(), interval)
    if not (request := echo or tracker.request(time.time())):
        return False
    exchange = await account.pay_for(
        request, partial(watcher.send, request), watcher.target.endpoint.prices, paced=not tracker.hurried
    )
    now, looks = time.time(), own.looks
    if echo and reference:
        likeness.observe(exchange, reference, now)
    else:
        tracker.observe(exchange, now)
    if own.looks > looks:
        watcher.meter.add(
            metrics.OBSERVATIONS, Signal.FINGERPRINT, "bad" if tracker.last_differed else "good"
        )
    if own.latest and reference and (own.looks > looks or likeness.distance is None):
        likeness.compare(own.latest, reference)
    watcher.journal.remember(NOTE, _MEMORY.dump_json(memory, exclude_defaults=True).decode())
    await _report(watcher, memory)
    answered = exchange.trouble in (None, Reason.REQUEST_REJECTED)
    return answered and (tracker.hurried or bool(echo) or _has_just_regressed(watcher, now))


def _recall(watcher: Watcher) -> _Memory:
    """What is remembered, as far as it holds under the present config."""
    target, reference = watcher.target, watcher.settings.reference
    spoken = [target.think_mode, least_thinking(target), methods_for(target), target.endpoint.extra_body]
    voice = hashlib.sha256(to_json(spoken)).hexdigest()[:12]
    stored = watcher.journal.notes.get(NOTE)
    if not stored or (memory := _MEMORY.validate_json(stored)).voice != voice:
        return _Memory(voice, reference)
    return memory if memory.reference == reference else _Memory(voice, reference, memory.own)


def _reference_batch(watcher: Watcher) -> Survey | None:
    reference = watcher.services.watchers.get(watcher.settings.reference or "")
    if reference is None or reference is watcher or not reference.target.endpoint.fingerprint:
        return None
    return _recall(reference).own.latest


def _has_just_regressed(watcher: Watcher, now: float) -> bool:
    recently = HURRY_FOR_INTERVALS * watcher.settings.interval
    return any(
        abs(now - each.opened_at) < recently for each in watcher.monitor.ledger.of_kind(Kind.REGRESSION)
    )


def _share_of(budget: Budget) -> Budget:
    return Budget(
        tokens_per_day=budget.token_cap and max(1, int(BUDGET_SHARE * budget.token_cap)),
        cost_per_day=budget.cost_per_day and BUDGET_SHARE * budget.cost_per_day,
    )


async def _report(watcher: Watcher, memory: _Memory | None) -> None:
    """Brings the warning, the status and the metrics in line with `memory`, which is None when turned off."""
    monitor, journal, now = watcher.monitor, watcher.journal, time.time()
    status = memory and _status(memory)
    if status != journal.notes.get(STATUS_NOTE):
        journal.remember(STATUS_NOTE, status)
        if memory and memory.own.phase is Phase.UNAVAILABLE:
            watcher.log.warning("no fingerprint can be taken", detail=memory.own.summary)
    if memory and memory.own.phase is Phase.CHANGED:
        monitor.warn(Signal.FINGERPRINT, "", memory.own.summary, now)
    else:
        ending = Ending.RECOVERED if memory and memory.own.baseline else Ending.RECONFIGURED
        monitor.ledger.recover(gauge_key(Signal.FINGERPRINT, Scope.SHIFT), now, ending)
    if memory and memory.own.method:
        monitor.note_identity("fingerprint method", memory.own.method, now)
    if monitor.ledger.news:
        await journal.commit()
    _show(watcher, memory)


def _status(memory: _Memory) -> Json:
    own, likeness = memory.own, memory.likeness
    status: Json = {"phase": own.phase, "method": own.method, "distance": own.distance, "detail": own.summary}
    if likeness.method:
        status["reference"] = {
            "name": memory.reference,
            "method": likeness.method,
            "distance": likeness.distance,
        }
    return status


def _show(watcher: Watcher, memory: _Memory | None) -> None:
    meter = watcher.meter
    for family in fingerprint_metrics.ALL:
        meter.clear(family)
    if memory is None:
        return
    own, likeness = memory.own, memory.likeness
    meter.set(fingerprint_metrics.CHANGED, value=own.phase is Phase.CHANGED)
    if own.method:
        meter.set(fingerprint_metrics.METHOD, own.method, value=1)
        meter.set(fingerprint_metrics.DISTANCE, own.method, value=own.distance)
        for outcome in ("good", "bad"):
            meter.add(metrics.OBSERVATIONS, Signal.FINGERPRINT, outcome, amount=0)
    elif own.phase is Phase.UNAVAILABLE:
        meter.set(fingerprint_metrics.METHOD, "none", value=1)
    if likeness.method:
        meter.set(fingerprint_metrics.REFERENCE_DISTANCE, likeness.method, value=likeness.distance)
