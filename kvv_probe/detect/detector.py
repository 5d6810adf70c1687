"""A detector watches one rate. It holds the baseline, the evidence of a change, and the test of recovery.

healthy --failure--> evidence --threshold--> tripped --recovery--> healthy
   ^---------back to zero---'
"""

import math
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from kvv_probe.detect.baseline import Baseline, Learning
from kvv_probe.detect.cusum import Cusum, CusumBank, Hypothesis, spoiled, worsenings
from kvv_probe.detect.tally import Tally
from kvv_probe.vocabulary import Reason, Signal

# Log-likelihood ratios at which extra probes start; they stop a little lower. Where failures are
# commonplace, the lower one would keep confirmation running, and leave routine probes no budget.
SUSPECT_AT, SUSPECT_IF_NOISY_AT, CLEARED_BELOW_BY = 3.0, 5.0, 2.0
NOISY_FAILURE_RATE = 0.02
RECOVERING_AT, RECOVERED_AT = 2.0, 9.0
RECOVERY_INTERVALS = 5
RECENT_OBSERVATIONS = 50


class Scope(StrEnum):
    """Which observations of a signal a detector takes, and what it compares them with."""

    ALL = auto()
    STREAMED = auto()
    UNSTREAMED = auto()
    PROBE = auto()
    REASON = auto()  # One further way of failing, while the whole signal is tripped for another.
    FLOOR = auto()
    OUTAGE = auto()
    ACCOUNT = auto()
    SHIFT = auto()
    SAMPLE = auto()


class Tuning(NamedTuple):
    drops: tuple[float, ...]
    learning: Learning | None = None  # If None, the ceiling is fixed and not learned.
    recovery_drop: float = 0.3  # Recovery must be shown against a fault no worse than this.
    quiet_observations: float | None = None  # Replaces the false-page budget, for slow warnings.


_FINE, _COARSE = (0.04, 0.12, 0.3, 0.6, 0.97), (0.3, 0.6, 0.97)
_POOLED = Tuning(_FINE, Learning(settled_at=500, window=4000, z_settled=1.64))
TUNING = {
    Scope.ALL: _POOLED,
    Scope.STREAMED: _POOLED,
    Scope.UNSTREAMED: _POOLED,
    # Among hundreds of probes some start on a lucky streak, so each settles late.
    Scope.PROBE: Tuning(_COARSE, Learning(settled_at=100, window=200, z_settled=2.6, assumed_passes=8), 0.6),
    Scope.REASON: _POOLED,
    Scope.FLOOR: Tuning(_FINE),
    Scope.OUTAGE: Tuning(_COARSE),
    Scope.ACCOUNT: Tuning(_COARSE),
    Scope.SHIFT: Tuning(_COARSE),
    Scope.SAMPLE: Tuning(
        _FINE[1:], Learning(settled_at=100, window=1000, z_settled=2), quiet_observations=10_000
    ),
}


class Sensitivity(NamedTuple):
    interval: float
    quiet_observations: float


@dataclass(slots=True)
class Trip:
    since: float
    failing: Tally
    reasons: dict[Reason, int]
    recovery: Cusum = field(default_factory=Cusum)


@dataclass(slots=True)
class Detector:
    signal: Signal
    scope: Scope
    subject: str = ""
    baseline: Baseline = field(default_factory=Baseline)
    evidence: CusumBank | None = None
    suspect: bool = False
    trip: Trip | None = None
    last_good_at: float = 0
    recent_bits: int = 0  # One for each recent failure, newest lowest.
    recent_count: int = 0

    @property
    def key(self) -> str:
        return detector_key(self.signal, self.scope, self.subject)

    @property
    def recent(self) -> Tally:
        return Tally(self.recent_bits.bit_count(), self.recent_count)

    @property
    def progress(self) -> float:
        """How near it is to tripping, from 0 to 1."""
        return 1 if self.trip else self.evidence.progress if self.evidence else 0

    @property
    def recovering(self) -> bool:
        """Whether its recent observations are too good for the fault that tripped it."""
        if not self.trip or not (cusum := self.trip.recovery).score:
            return False
        by_luck = 1 if cusum.seen.bad else (1 - self.trip.failing.failure_rate) ** cusum.seen.total
        return cusum.score > RECOVERING_AT or by_luck < math.exp(-RECOVERING_AT)

    def learn(self, seen: Tally) -> None:
        if learning := TUNING[self.scope].learning:
            self.baseline.learn(seen, learning)

    def dismiss(self) -> None:
        """Drops the evidence without learning from it."""
        self.evidence, self.suspect = None, False

    def observe(
        self, good: bool, reason: Reason | None, now: float, sensitivity: Sensitivity, *, frozen: bool
    ) -> bool:
        """Returns whether it tripped or recovered just now."""
        self.recent_bits = (self.recent_bits << 1 | (not good)) % (1 << RECENT_OBSERVATIONS)
        self.recent_count = min(self.recent_count + 1, RECENT_OBSERVATIONS)
        if good:
            self.last_good_at = now
        if self.trip:
            if reason and not good:
                self.trip.reasons[reason] = self.trip.reasons.get(reason, 0) + 1
            return self._recovers(self.trip, good, now, sensitivity.interval)
        if good and not self.evidence:
            if not frozen:
                self.learn(Tally(0, 1))
            return False
        return self._trips(good, reason, now, sensitivity, frozen)

    def _trips(
        self, good: bool, reason: Reason | None, now: float, sensitivity: Sensitivity, frozen: bool
    ) -> bool:
        tuning = TUNING[self.scope]
        evidence = self.evidence = self.evidence or CusumBank()
        quiet = tuning.quiet_observations or sensitivity.quiet_observations
        evidence.add(good, worsenings(self.baseline.ceiling, tuning.drops, quiet), now, sensitivity.interval)
        if reason and not good:
            evidence.reasons[reason] = evidence.reasons.get(reason, 0) + 1
        lead = evidence.lead
        bar = SUSPECT_IF_NOISY_AT if self.baseline.tally.failure_rate > NOISY_FAILURE_RATE else SUSPECT_AT
        self.suspect = lead.score >= bar - (CLEARED_BELOW_BY if self.suspect else 0)
        if evidence.progress >= 1:
            self.trip = Trip(lead.since, lead.seen, evidence.reasons)
            self.dismiss()
        elif evidence.progress == 0:
            # The baseline learns from observations only once they are no longer suspect.
            self.evidence = None
            if not frozen:
                self.learn(evidence.seen)
        return self.trip is not None

    def _recovers(self, trip: Trip, good: bool, now: float, interval: float) -> bool:
        """The same test, run the other way: is it back under the ceiling, rather than still failing?"""
        tuning, ceiling = TUNING[self.scope], self.baseline.ceiling
        mildest, worst = spoiled(ceiling, tuning.drops[0]), spoiled(ceiling, tuning.recovery_drop)
        still_failing = min(max(trip.failing.failure_bounds(z=1)[0], mildest), worst)
        cusum = trip.recovery
        cusum.limit = RECOVERED_AT + 1
        cusum.add(good, Hypothesis.between(still_failing, ceiling, 1), now)
        if cusum.score == 0:
            trip.failing = trip.failing.plus(cusum.seen)
        elif cusum.score >= RECOVERED_AT and abs(now - cusum.since) >= RECOVERY_INTERVALS * interval:
            self.trip = None
        return self.trip is None


def detector_key(signal: Signal, scope: Scope, subject: str = "") -> str:
    return subject if scope is Scope.PROBE else f"{signal}/{scope}/{subject}"
