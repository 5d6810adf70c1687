"""Two sets of replies to the same prompts: how far apart they are, and whether chance explains it.

The statistic is the mean squared gap between the sets, less the mean squared gap within them. The server's
own noise cancels, which leaves an estimate of the squared shift that does not depend on the sample sizes.
"""

import math
from collections.abc import Mapping, Sequence
from random import Random
from statistics import fmean

from kvv_probe.fingerprint.samples import Sample, squared_gap

PERMUTATIONS = 999
ROUNDING = 1e-9

Replies = Mapping[str, Sequence[Sample]]  # By prompt, two or more each.


class Comparison:
    def __init__(self, recent: Replies, earlier: Replies) -> None:
        self._pools = [_Pool(recent[prompt], earlier[prompt]) for prompt in recent]
        self._observed = fmean(pool.squared_shift(range(pool.recent)) for pool in self._pools)

    @property
    def distance(self) -> float:
        """The root mean square shift: of logprobs in nats, or of the share of replies that open one way."""
        return math.sqrt(max(0, self._observed))

    def is_significant(self, level: float, rng: Random) -> bool:
        """A permutation test, shuffling within each prompt. It stops once the answer can only be no."""
        as_extreme = 1  # The observed split is one of them, which makes the p-value valid.
        for _ in range(PERMUTATIONS):
            shuffled = fmean(pool.squared_shift(pool.draw(rng)) for pool in self._pools)
            as_extreme += shuffled >= self._observed - ROUNDING
            if as_extreme > level * (PERMUTATIONS + 1):
                return False
        return True


class _Pool:
    """One prompt's replies from both sets, the recent ones first."""

    def __init__(self, recent: Sequence[Sample], earlier: Sequence[Sample]) -> None:
        self.recent, self._earlier = len(recent), len(earlier)
        samples = [*recent, *earlier]
        self._gaps = [[squared_gap(one, other) for other in samples] for one in samples]
        self._row_sums = [sum(row) for row in self._gaps]

    def draw(self, rng: Random) -> list[int]:
        return rng.sample(range(len(self._gaps)), self.recent)

    def squared_shift(self, chosen: Sequence[int]) -> float:
        within_recent = sum([self._gaps[one][other] for one in chosen for other in chosen])
        between = sum([self._row_sums[one] for one in chosen]) - within_recent
        within_earlier = sum(self._row_sums) - within_recent - 2 * between
        return (
            between / (self.recent * self._earlier)
            - within_recent / (2 * self.recent * (self.recent - 1))
            - within_earlier / (2 * self._earlier * (self._earlier - 1))
        )
