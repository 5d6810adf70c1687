"""How far a healthy failure rate wanders over hours and days, beyond what chance explains."""

import math
from dataclasses import dataclass

from kvv_probe.detect.tally import Tally, with_odds_times

BLOCK_INTERVALS = 360
BLOCKS_REMEMBERED = 600
FEWEST_FAILURES = 5  # An endpoint that hardly ever fails has no wander to excuse.
# Until its own history shows otherwise, the rate is taken to vary this much: its variance over its square.
ASSUMED_VARIANCE = 0.3
Z_VARIANCE = 2.5
Z_PEAK = 3.2  # A rate with a memory of hours spends a few hours a year beyond this many deviations.
YOUNG_BLOCKS, MOST_OVER_BASELINE = 20, 3
MOST_EXCUSED = 0.12  # A drop of more than this is never small.


@dataclass(slots=True)
class Spread:
    """Failures are counted in blocks of time. The more the rate wanders, the more of them share a block."""

    blocks: float = 0
    seen: Tally = Tally()
    pairs: Tally = Tally()  # Pairs of observations in one block, and those in which both failed.
    block: Tally = Tally()
    block_began: float = 0

    def add(self, seen: Tally, now: float, interval: float) -> None:
        self.block = self.block.plus(seen)
        if abs(now - self.block_began) < BLOCK_INTERVALS * interval:
            return
        (bad, total), kept = self.block, 1 - 1 / BLOCKS_REMEMBERED
        self.blocks = self.blocks * kept + 1
        self.seen = self.seen.times(kept).plus(self.block)
        self.pairs = self.pairs.times(kept).plus(Tally(bad * (bad - 1), total * (total - 1)))
        self.block, self.block_began = Tally(), now

    def peak(self, baseline: Tally) -> float:
        """The highest failure rate that the wander explains. The baseline stands in for a short history."""
        seen = max(self.seen.plus(self.block), baseline, key=lambda tally: tally.total)
        if seen.bad < FEWEST_FAILURES:
            return 0
        deviation = math.sqrt(math.log1p(self._relative_variance()))
        usual = seen.failure_rate
        if self.blocks < YOUNG_BLOCKS:  # A slow decline drags a young mean along, but never the baseline.
            usual = min(usual, MOST_OVER_BASELINE * baseline.failure_rate)
        return min(with_odds_times(usual, math.exp(Z_PEAK * deviation)), usual + MOST_EXCUSED, 0.999)

    def _relative_variance(self) -> float:
        """The value nearest to the assumed one that the blocks allow."""
        if self.seen.bad < FEWEST_FAILURES:
            return ASSUMED_VARIANCE
        measured = self.pairs.failure_rate / self.seen.failure_rate**2 - 1
        margin = Z_VARIANCE * math.sqrt(2 / self.blocks) * (self.blocks / self.seen.bad + ASSUMED_VARIANCE)
        return max(min(measured + margin, ASSUMED_VARIANCE), measured - margin, 0)
