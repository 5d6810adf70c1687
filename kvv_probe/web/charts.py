"""Trend charts, as the paths of a small SVG: one bar a bucket, as tall as its good share."""

import time
from copy import deepcopy
from typing import NamedTuple

from kvv_probe.daemon.watcher import Watcher
from kvv_probe.drift.trend import BUCKETS
from kvv_probe.vocabulary import PAGING_SIGNALS, Signal

PITCH, HEIGHT = 4, 24
WIDTH = BUCKETS * PITCH
_SMALLEST_DIP = 3  # One failure in a hundred must still show.


class Chart(NamedTuple):
    good: str
    bad: str
    empty: str
    lowest: float | None


def trend_charts(watcher: Watcher) -> dict[Signal, Chart]:
    # A trend moves on only when it is fed, and an endpoint that is not probed must show the gap.
    trend = deepcopy(watcher.journal.trend)
    trend.add({}, time.time(), watcher.settings.interval)
    return {signal: chart(trend.good_shares(signal)) for signal in PAGING_SIGNALS}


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
    return Chart(good, bad, empty, min((share for share in shares if share is not None), default=None))
