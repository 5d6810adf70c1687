"""One endpoint's gauges, wired to its ledger: a gauge that trips becomes a symptom of an incident."""

from collections import deque
from collections.abc import Mapping
from functools import lru_cache
from math import comb
from typing import NamedTuple

from kvv_probe.drift.gauge import Gauge, Scope, Sensitivity, Trip, gauge_key
from kvv_probe.drift.incident import Kind, Ledger, Symptom
from kvv_probe.drift.pools import POOLED_SCOPES
from kvv_probe.drift.state import EndpointState
from kvv_probe.drift.tally import Tally
from kvv_probe.vocabulary import WARNING_SIGNALS, Reason, Signal

ANSWER_KINDS = {Scope.OUTAGE: Kind.UNAVAILABLE, Scope.ACCOUNT: Kind.ACCOUNT}
# A page says "streamed replies only" if a fault in both modes would look so less often than this.
ONE_MODE_BY_CHANCE = 0.03


class Sighting(NamedTuple):
    at: float
    mode: Scope
    observations: Mapping[Signal, bool]

    @classmethod
    def of(cls, at: float, mode: Scope, observations: Mapping[Signal, bool]) -> "Sighting":
        return cls(at, mode, _shared(tuple(observations.items())))


@lru_cache(maxsize=1024)
def _shared(observations: tuple[tuple[Signal, bool], ...]) -> Mapping[Signal, bool]:
    """Few combinations occur, so all endpoints hold the same few."""
    return dict(observations)


class Panel:
    def __init__(self, state: EndpointState, ledger: Ledger, how: Sensitivity) -> None:
        self.sightings: deque[Sighting] = deque(maxlen=60)
        self._state, self._ledger, self._how = state, ledger, how

    def gauge(self, signal: Signal, scope: Scope, subject: str = "", ceiling: float | None = None) -> Gauge:
        """Made on first use. Without a ceiling, it learns one."""
        key = gauge_key(signal, scope, subject)
        if key not in self._state.gauges:
            gauge = self._state.gauges[key] = Gauge(signal, scope, subject)
            gauge.learn(Tally())
            gauge.baseline.ceiling = ceiling or gauge.baseline.ceiling
        return self._state.gauges[key]

    def feed(
        self,
        gauge: Gauge,
        good: bool,
        reason: Reason | None,
        now: float,
        *,
        frozen: bool = False,
        note: str = "",
    ) -> None:
        if not gauge.observe(good, reason, now, self._how, frozen=frozen):
            return
        if gauge.trip:
            self._report(gauge, self._symptom(gauge, gauge.trip, note), now)
        else:
            self._ledger.recover(gauge.key, now)
            if (pool := self._state.pool(gauge.signal)) and not pool.trip:
                for done in [each for each in self._by_reason(gauge.signal) if not each.trip]:
                    del self._state.gauges[done.key]

    def feed_by_reason(self, pool: Gauge, good: bool, reason: Reason | None, now: float) -> None:
        """A tripped pool can see no second fault, so each further reason is held to its rate so far."""
        failed_for = None if good else reason
        if pool.trip and failed_for and not self._ledger.accounts_for(pool.signal, failed_for):
            gauge = self.gauge(pool.signal, Scope.REASON, failed_for)
            if not gauge.baseline.tally.total:
                gauge.learn(Tally(pool.trip.reasons.get(failed_for, 0), pool.trip.failing.total))
        for gauge in self._by_reason(pool.signal):
            self.feed(gauge, gauge.subject != failed_for, failed_for, now)

    def _by_reason(self, signal: Signal) -> list[Gauge]:
        return [
            each
            for each in self._state.gauges.values()
            if each.scope is Scope.REASON and each.signal is signal
        ]

    def _symptom(self, gauge: Gauge, trip: Trip, note: str) -> Symptom:
        pooled = gauge.scope in (*POOLED_SCOPES, Scope.FLOOR)
        return Symptom(
            signal=gauge.signal,
            scope=gauge.scope,
            subject=gauge.subject,
            since=trip.since,
            before=gauge.baseline.tally,
            after=trip.failing,
            floor=round(1 - gauge.baseline.ceiling, 6) if gauge.scope is Scope.FLOOR else None,
            reasons=dict(trip.reasons),
            only=self._only_mode(gauge.signal, trip.since) if pooled else None,
            note=note,
        )

    def _report(self, gauge: Gauge, symptom: Symptom, now: float) -> None:
        kind = (
            Kind.SHIFT if gauge.signal in WARNING_SIGNALS else ANSWER_KINDS.get(gauge.scope, Kind.REGRESSION)
        )
        for incident in self._ledger.of_kind(kind) if kind is Kind.REGRESSION else ():
            if incident.takes(symptom, gauge.last_good_at, self._how.interval):
                self._ledger.join(incident, symptom)
                return
        self._ledger.open(kind, now, symptom)

    def _only_mode(self, signal: Signal, since: float) -> Scope | None:
        tallies = {Scope.STREAMED: Tally(), Scope.UNSTREAMED: Tally()}
        for at, mode, observations in self.sightings:
            if at >= since and signal in observations:
                tallies[mode] = tallies[mode].seeing(observations[signal])
        (_, spared), (mode, hit) = sorted(tallies.items(), key=lambda item: item[1].failure_rate)
        if spared.bad or spared.total < 3 or not hit.bad:
            return None
        # Fisher's exact test: the chance that every failure would fall in the one mode.
        by_chance = comb(int(hit.total), int(hit.bad)) / comb(int(hit.total + spared.total), int(hit.bad))
        return mode if by_chance < ONE_MODE_BY_CHANCE else None
