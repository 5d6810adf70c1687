"""The sequential test.

A CUSUM adds up how much likelier the observations are under a faulty rate than under the healthy one, and
forgets whenever the sum reaches zero. We do not know how bad a fault will be, so several run side by side,
and the false-alarm budget is split among them.

One more rule makes a page trustworthy: however many failures arrive within one interval, they count for
about a third of the threshold. So a burst cannot page, and what does page has lasted two intervals.
"""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from kvv_probe.drift.tally import Tally
from kvv_probe.vocabulary import Reason

MOST_PER_INTERVAL = 0.35


class Hypothesis(NamedTuple):
    on_bad: float
    on_good: float
    threshold: float

    @classmethod
    def between(cls, null: float, alternative: float, quiet_observations: float) -> "Hypothesis":
        """Under the null rate, it fires less than once in `quiet_observations`."""
        on_bad, on_good = math.log(alternative / null), math.log((1 - alternative) / (1 - null))
        # By Wald's approximation, the mean run to a false alarm is e^threshold over this divergence.
        divergence = -(null * on_bad + (1 - null) * on_good)
        return cls(on_bad, on_good, math.log(max(quiet_observations * min(divergence, 1), 100)))


@lru_cache(maxsize=256)
def worsenings(ceiling: float, drops: tuple[float, ...], quiet_observations: float) -> tuple[Hypothesis, ...]:
    """One hypothesis for each share of the good observations that a fault might spoil."""
    share = quiet_observations * len(drops)
    return tuple(Hypothesis.between(ceiling, spoiled(ceiling, drop), share) for drop in drops)


def spoiled(failure_rate: float, drop: float) -> float:
    return failure_rate + (1 - failure_rate) * drop


@dataclass(slots=True)
class Track:
    """One CUSUM, and what it has seen since it last stood at zero."""

    score: float = 0
    since: float = 0
    seen: Tally = Tally()
    limit: float = 0

    def add(self, good: bool, hypothesis: Hypothesis, now: float) -> None:
        if self.score == 0:
            self.since, self.seen = now, Tally()
        step = hypothesis.on_good if good else hypothesis.on_bad
        self.score = max(0, min(self.score + step, self.limit))
        self.seen = self.seen.seeing(good)


@dataclass(slots=True)
class Evidence:
    """The case against a baseline. It opens at a failure, and is dropped once no track stands above zero."""

    tracks: list[Track]
    interval_began: float | None = None
    progress: float = 0  # The leading track's share of its threshold.
    leader: int = 0
    seen: Tally = Tally()
    reasons: dict[Reason, int] = field(default_factory=dict)

    def add(self, good: bool, hypotheses: tuple[Hypothesis, ...], now: float, interval: float) -> None:
        new_interval = not good and (
            self.interval_began is None or abs(now - self.interval_began) >= interval
        )
        if new_interval:
            self.interval_began = now
        self.seen = self.seen.seeing(good)
        self.progress = 0
        for position, (track, hypothesis) in enumerate(zip(self.tracks, hypotheses, strict=True)):
            if new_interval:
                track.limit = track.score + MOST_PER_INTERVAL * hypothesis.threshold
            if track.score or not good:
                track.add(good, hypothesis, now)
            if track.score / hypothesis.threshold > self.progress:
                self.progress, self.leader = track.score / hypothesis.threshold, position

    @property
    def lead(self) -> Track:
        return self.tracks[self.leader]
