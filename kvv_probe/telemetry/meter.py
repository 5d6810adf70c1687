"""How metrics are declared, held and exposed.

Values live in plain dictionaries, one Meter for each endpoint. With a thousand endpoints, the client
library's own objects, each with a lock, would take more memory than everything else together.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from prometheus_client import Metric, ProcessCollector, generate_latest
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

# K3 at full effort can think for minutes.
SECONDS_BUCKETS = (0.5, 1, 2.5, 5, 10, 20, 40, 120, 300)
_BOUNDS = [floatToGoString(bound) for bound in (*SECONDS_BUCKETS, float("inf"))]  # type: ignore[no-untyped-call]

Labels = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Family:
    """Declaring one, in any module, adds it to every scrape and to the reference page."""

    name: str
    type: Literal["counter", "gauge", "histogram"]
    help: str
    labels: Labels = ("target",)

    def __post_init__(self) -> None:
        FAMILIES.append(self)


FAMILIES: list[Family] = []


class Meter:
    """One endpoint's values, or with no target, the prober's own. Labels are given without the target."""

    def __init__(self, target: str | None = None) -> None:
        self._own_labels: Labels = () if target is None else (target,)
        self._values: dict[Family, dict[Labels, float]] = {}
        self._histograms: dict[Family, list[float]] = {}

    def add(self, family: Family, *labels: str, amount: float = 1) -> None:
        series = self._values.setdefault(family, {})
        series[labels] = series.get(labels, 0) + amount

    def set(self, family: Family, *labels: str, value: float | None) -> None:
        """None removes the series."""
        if value is None:
            self._values.get(family, {}).pop(labels, None)
        else:
            self._values.setdefault(family, {})[labels] = value

    def get(self, family: Family, *labels: str) -> float | None:
        return self._values.get(family, {}).get(labels)

    def series(self, family: Family) -> dict[Labels, float]:
        return dict(self._values.get(family, {}))

    def clear(self, family: Family) -> None:
        self._values.pop(family, None)

    def time(self, family: Family, seconds: float | None) -> None:
        """None only declares the histogram, at zero."""
        counts = self._histograms.setdefault(family, [0] * (len(_BOUNDS) + 1))
        if seconds is not None:
            counts[bisect_left(SECONDS_BUCKETS, seconds)] += 1
            counts[-1] += seconds

    def expose(self, family: Family, metric: Metric) -> None:
        for labels, value in self.series(family).items():
            metric.add_sample(
                family.name, dict(zip(family.labels, self._own_labels + labels, strict=True)), value
            )
        if histogram := self._histograms.get(family):
            *counts, total = histogram
            own = dict(zip(family.labels, self._own_labels, strict=True))
            for bound, count in zip(_BOUNDS, accumulate(counts), strict=True):
                metric.add_sample(f"{family.name}_bucket", own | {"le": bound}, count)
            metric.add_sample(f"{family.name}_count", own, sum(counts))
            metric.add_sample(f"{family.name}_sum", own, total)


class _Scrape(Collector):
    def __init__(self, meters: Sequence[Meter]) -> None:
        self._meters = meters

    def collect(self) -> Iterator[Metric]:
        for family in FAMILIES:
            name = family.name.removesuffix("_total") if family.type == "counter" else family.name
            metric = Metric(name, family.help, family.type)
            for meter in self._meters:
                meter.expose(family, metric)
            yield metric
        yield from ProcessCollector(registry=None).collect()


def render(meters: Sequence[Meter]) -> bytes:
    """Safe to call from another thread."""
    return generate_latest(_Scrape(meters))
