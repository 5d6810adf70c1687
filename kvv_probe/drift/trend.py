"""The last day of each signal at the default interval, coarsely, for small charts."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kvv_probe.vocabulary import Signal

BUCKETS = 48
INTERVALS_PER_BUCKET = 30


@dataclass(slots=True)
class Trend:
    bucket: int = 0
    good: dict[Signal, list[int]] = field(default_factory=dict)  # Oldest first.
    bad: dict[Signal, list[int]] = field(default_factory=dict)

    def add(self, observations: Mapping[Signal, bool], now: float, interval: float) -> bool:
        """Returns whether a new bucket began."""
        bucket = int(now / interval / INTERVALS_PER_BUCKET)
        if passed := min(abs(bucket - self.bucket), BUCKETS):
            for counts in (*self.good.values(), *self.bad.values()):
                counts[:] = counts[passed:] + [0] * passed
        self.bucket = bucket
        for signal, good in observations.items():
            side = self.good if good else self.bad
            if signal not in side:
                side[signal] = [0] * BUCKETS
            side[signal][-1] += 1
        return bool(passed)

    def good_shares(self, signal: Signal) -> list[float | None]:
        none = [0] * BUCKETS
        pairs = zip(self.good.get(signal, none), self.bad.get(signal, none), strict=True)
        return [good / (good + bad) if good + bad else None for good, bad in pairs]
