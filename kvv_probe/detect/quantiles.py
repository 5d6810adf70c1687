"""Turns a measurement, such as latency, into observations of "as usual" or not."""

import statistics
from dataclasses import dataclass, field

SAMPLES = 100
MARGIN = 1.25


@dataclass(slots=True)
class QuantileBand:
    samples: list[float] = field(default_factory=list)
    deciles: tuple[float, float, float] | None = None  # The first, the median and the last.

    def holds(self, value: float, slack: float, *, low_is_fine: bool) -> bool | None:
        """Whether the value is as usual, or None while learning. Differences under `slack` are ignored."""
        if self.deciles is None:
            self.samples.append(round(value, 3))
            if len(self.samples) >= SAMPLES:
                cuts = statistics.quantiles(self.samples, n=10)
                self.deciles, self.samples = (cuts[0], cuts[4], cuts[8]), []
            return None
        low, _, high = self.deciles
        return (low_is_fine or value >= low / MARGIN - slack) and value <= high * MARGIN + slack
