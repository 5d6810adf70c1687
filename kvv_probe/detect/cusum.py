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

from kvv_probe.detect.tally import Tally, with_odds_times
from kvv_probe.vocabulary import Reason

MOST_PER_INTERVAL = 0.35
# To test for a share of failures, rates with this much lower and higher odds are set against each other.
ODDS_AROUND_SHARE = 2.4
CALM_CEILING = 0.05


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

    def score_of(self, seen: Tally) -> float:
        return seen.bad * self.on_bad + (seen.total - seen.bad) * self.on_good


@lru_cache(maxsize=256)
def worsenings(
    ceiling: float, drops: tuple[float, ...], quiet_observations: float
) -> dict[float, Hypothesis]:
    """One hypothesis for each share of the good observations that a fault might spoil."""
    share = quiet_observations * len(drops)
    return {drop: Hypothesis.between(ceiling, spoiled(ceiling, drop), share) for drop in drops}


def ceiling_below(share: float) -> float:
    """The ceiling at which `majorities` finds lasting failure rates above this share, and none below it."""
    return with_odds_times(share, 1 / ODDS_AROUND_SHARE)


@lru_cache(maxsize=64)
def majorities(ceiling: float, quiet_observations: float, *, calm: bool) -> dict[float, Hypothesis]:
    """That most observations are bad, and that all are. The second is quicker where few usually are."""
    most, usual = with_odds_times(ceiling, ODDS_AROUND_SHARE**2), CALM_CEILING if calm else 1
    return {
        0.6: Hypothesis.between(ceiling, most, 2 * quiet_observations),
        0.97: Hypothesis.between(min(ceiling, usual), spoiled(ceiling, 0.97), 2 * quiet_observations),
    }


def spoiled(failure_rate: float, drop: float) -> float:
    return failure_rate + (1 - failure_rate) * drop


@dataclass(slots=True)
class Cusum:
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
class CusumBank:
    """The evidence against a baseline. It starts at a failure, and goes once every sum is back at zero."""

    cusums: dict[float, Cusum] = field(default_factory=dict)  # By the drop that each looks for.
    interval_began: float | None = None
    progress: float = 0  # The leading sum's share of its threshold.
    leader: float = 0  # The drop that the leading sum looks for.
    seen: Tally = Tally()
    reasons: dict[Reason, int] = field(default_factory=dict)

    def rescored(self, old: dict[float, Hypothesis], new: dict[float, Hypothesis]) -> "CusumBank":
        """What the same stretches of observations say of new hypotheses."""
        bank = CusumBank(seen=self.seen, reasons=dict(self.reasons))
        # Where the limit on one interval has cut a score, the stretch holds a burst, and is cut again.
        stretches = [
            (each, each.score / max(old[drop].score_of(each.seen), each.score))
            for drop, each in self.cusums.items()
            if each.score and drop in old
        ]
        for drop, hypothesis in new.items():
            score, stretch = max(
                ((weight * hypothesis.score_of(each.seen), each) for each, weight in stretches),
                key=lambda scored: scored[0],
            )
            if score > 0:
                bank.cusums[drop] = Cusum(score, stretch.since, stretch.seen, limit=score)
            if score / hypothesis.threshold > bank.progress:
                bank.progress, bank.leader = score / hypothesis.threshold, drop
        return bank

    def add(self, good: bool, hypotheses: dict[float, Hypothesis], now: float, interval: float) -> None:
        new_interval = not good and (
            self.interval_began is None or abs(now - self.interval_began) >= interval
        )
        if new_interval:
            self.interval_began = now
        self.seen = self.seen.seeing(good)
        self.progress = 0
        for drop, hypothesis in hypotheses.items():
            if not (cusum := self.cusums.get(drop)):
                cusum = self.cusums[drop] = Cusum()
            if new_interval:
                cusum.limit = cusum.score + MOST_PER_INTERVAL * hypothesis.threshold
            if cusum.score or not good:
                cusum.add(good, hypothesis, now)
            if cusum.score / hypothesis.threshold > self.progress:
                self.progress, self.leader = cusum.score / hypothesis.threshold, drop

    @property
    def lead(self) -> Cusum:
        return self.cusums.get(self.leader) or Cusum()
