"""What an endpoint did while healthy, as a ceiling on its failure rate."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from kvv_probe.detect.tally import Tally

# A young baseline keeps a wide margin (99.5%, one-sided), since it is tested against many times.
Z_YOUNG = 2.6
Z_IMPROVED = 4.0
HIGHEST_CEILING = 0.999


class Learning(NamedTuple):
    settled_at: int  # Observations after which the ceiling can only fall.
    window: int  # Observations after which only a clear improvement moves it.
    z_settled: float
    assumed_passes: int = 0  # A prior, since healthy models are known to pass our probes.


@dataclass(slots=True)
class Baseline:
    tally: Tally = Tally()
    ceiling: float = HIGHEST_CEILING
    window: Tally = Tally()
    complete: bool = False

    def __post_init__(self) -> None:
        self.tally, self.window = _shared(self.tally), _shared(self.window)

    def learn(self, seen: Tally, learning: Learning) -> None:
        """A settled ceiling never rises, which is what keeps it from following a slow decline."""
        self.window = window = _shared(self.window.plus(seen))
        full = window.total >= learning.window
        if not self.complete:
            ceiling = _ceiling(window, learning)
            if self.tally.total < learning.settled_at or ceiling < self.ceiling:
                self.tally, self.ceiling = window, ceiling
        elif full and window.failure_bounds(Z_IMPROVED)[1] < self.tally.failure_rate:
            self.tally, self.ceiling = window, _ceiling(window, learning)
        if full:
            self.window, self.complete = Tally(), True


@lru_cache(maxsize=4096)
def _shared(tally: Tally) -> Tally:
    """Most probes on most endpoints have the same few tallies, and copies would take 60 KB an endpoint."""
    return tally


def _ceiling(tally: Tally, learning: Learning) -> float:
    # The margin narrows over two doublings, or a lucky early stretch would set the ceiling for good.
    maturity = min(math.log(max(tally.total / learning.settled_at, 1), 4), 1)
    z = Z_YOUNG + maturity * (learning.z_settled - Z_YOUNG)
    return min(tally.plus(Tally(0, learning.assumed_passes)).failure_bounds(z)[1], HIGHEST_CEILING)
