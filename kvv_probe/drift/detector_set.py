"""One endpoint's detectors, wired to its incidents: one that trips becomes a symptom of an incident."""

from collections import deque
from collections.abc import Mapping
from functools import lru_cache
from math import comb
from typing import NamedTuple

from kvv_probe.detect.detector import Detector, Scope, Sensitivity, Trip, detector_key
from kvv_probe.detect.tally import Tally
from kvv_probe.drift.pools import POOLED_SCOPES
from kvv_probe.drift.state import EndpointState
from kvv_probe.incidents.incident import Kind, Symptom
from kvv_probe.incidents.tracker import IncidentTracker
from kvv_probe.vocabulary import WARNING_SIGNALS, Reason, Signal

ANSWER_KINDS = {Scope.OUTAGE: Kind.UNAVAILABLE, Scope.ACCOUNT: Kind.ACCOUNT}
# A page says "streamed replies only" if the odds of that pattern arising by chance are below this.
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
    """Few combinations occur, so endpoints share these objects to save memory."""
    return dict(observations)


class DetectorSet:
    def __init__(self, state: EndpointState, incidents: IncidentTracker, sensitivity: Sensitivity) -> None:
        self.sightings: deque[Sighting] = deque(maxlen=60)
        self._state, self._incidents, self._sensitivity = state, incidents, sensitivity

    def detector(
        self, signal: Signal, scope: Scope, subject: str = "", ceiling: float | None = None
    ) -> Detector:
        """Made on first use. Without a ceiling, it learns one."""
        key = detector_key(signal, scope, subject)
        if key not in self._state.detectors:
            detector = self._state.detectors[key] = Detector(signal, scope, subject)
            detector.learn(Tally())
            detector.baseline.ceiling = ceiling or detector.baseline.ceiling
        return self._state.detectors[key]

    def feed(
        self,
        detector: Detector,
        good: bool,
        reason: Reason | None,
        now: float,
        *,
        frozen: bool = False,
        note: str = "",
    ) -> None:
        if not detector.observe(good, reason, now, self._sensitivity, frozen=frozen):
            return
        if detector.trip:
            self._report(detector, self._symptom(detector, detector.trip, note), now)
        else:
            self._incidents.recover(detector.key, now)
            if (pool := self._state.pool(detector.signal)) and not pool.trip:
                for done in [each for each in self._by_reason(detector.signal) if not each.trip]:
                    del self._state.detectors[done.key]

    def feed_by_reason(self, pool: Detector, good: bool, reason: Reason | None, now: float) -> None:
        """A tripped pool cannot see a second fault, so each further reason gets a detector of its own."""
        failed_for = None if good else reason
        if pool.trip and failed_for and not self._incidents.accounts_for(pool.signal, failed_for):
            detector = self.detector(pool.signal, Scope.REASON, failed_for)
            if not detector.baseline.tally.total:
                detector.learn(Tally(pool.trip.reasons.get(failed_for, 0), pool.trip.failing.total))
        for detector in self._by_reason(pool.signal):
            self.feed(detector, detector.subject != failed_for, failed_for, now)

    def _by_reason(self, signal: Signal) -> list[Detector]:
        return [
            each
            for each in self._state.detectors.values()
            if each.scope is Scope.REASON and each.signal is signal
        ]

    def _symptom(self, detector: Detector, trip: Trip, note: str) -> Symptom:
        pooled = detector.scope in (*POOLED_SCOPES, Scope.FLOOR)
        return Symptom(
            signal=detector.signal,
            scope=detector.scope,
            subject=detector.subject,
            since=trip.since,
            before=detector.baseline.tally,
            after=trip.failing,
            floor=round(1 - detector.baseline.ceiling, 6) if detector.scope is Scope.FLOOR else None,
            reasons=dict(trip.reasons),
            only=self._only_mode(detector.signal, trip.since) if pooled else None,
            note=note,
        )

    def _report(self, detector: Detector, symptom: Symptom, now: float) -> None:
        kind = (
            Kind.SHIFT
            if detector.signal in WARNING_SIGNALS
            else ANSWER_KINDS.get(detector.scope, Kind.REGRESSION)
        )
        for incident in self._incidents.of_kind(kind) if kind is Kind.REGRESSION else ():
            if incident.takes(symptom, detector.last_good_at, self._sensitivity.interval):
                self._incidents.join(incident, symptom)
                return
        self._incidents.open(kind, now, symptom)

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
