"""Trend charts, as the paths of a small SVG: one bar a bucket, as tall as its good share."""

import time
from collections.abc import Iterable
from copy import deepcopy
from typing import NamedTuple

from kvv_probe.daemon.worker import EndpointWorker
from kvv_probe.drift.trend import BUCKETS, INTERVALS_PER_BUCKET
from kvv_probe.vocabulary import PAGING_SIGNALS, Signal

PITCH, HEIGHT = 4, 24
_FEWEST_BUCKETS = 12
_SMALLEST_DIP = 3  # One failure in a hundred must still show.


class Chart(NamedTuple):
    box: str
    good: str
    bad: str
    empty: str
    lowest: float | None


class Trends(NamedTuple):
    seconds: float  # What every chart spans.
    charts: dict[str, dict[Signal, Chart]]


def trends(workers: Iterable[EndpointWorker], interval: float) -> Trends:
    """On one time scale, which goes back no further than the oldest observation."""
    shares = {worker.target.name: _shares(worker, interval) for worker in workers}
    rows = [row for by_signal in shares.values() for row in by_signal.values()]
    ages = (BUCKETS - index for row in rows for index, share in enumerate(row) if share is not None)
    span = max([_FEWEST_BUCKETS, *ages])
    charts = {
        name: {signal: chart(row[-span:]) for signal, row in by_signal.items()}
        for name, by_signal in shares.items()
    }
    return Trends(span * INTERVALS_PER_BUCKET * interval, charts)


def _shares(worker: EndpointWorker, interval: float) -> dict[Signal, list[float | None]]:
    # A trend moves on only when it is fed, and an endpoint that is not probed must show the gap.
    trend = deepcopy(worker.trend)
    trend.add({}, time.time(), interval)
    return {signal: trend.good_shares(signal) for signal in PAGING_SIGNALS}


def chart(shares: list[float | None]) -> Chart:
    good = bad = empty = ""
    for index, share in enumerate(shares):
        x = index * PITCH + PITCH // 2
        if share is None:
            empty += f"M{x} {HEIGHT}v-2"
            continue
        dip = 0 if share == 1 else max(round((1 - share) * HEIGHT), _SMALLEST_DIP)
        good += f"M{x} {HEIGHT}V{dip}"
        bad += f"M{x} 0V{dip}" if dip else ""
    lowest = min((share for share in shares if share is not None), default=None)
    return Chart(f"0 0 {len(shares) * PITCH} {HEIGHT}", good, bad, empty, lowest)
