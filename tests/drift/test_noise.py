"""The statistics that tell noise from faults."""

import math
from datetime import UTC, datetime
from random import Random

import pytest

from kvv_probe.detect.counts import compare_counts, leeway_for
from kvv_probe.detect.cusum import ceiling_below
from kvv_probe.detect.detector import Detector, Sensitivity
from kvv_probe.detect.midnight import Span, date_changed
from kvv_probe.detect.scope import Scope
from kvv_probe.detect.spread import Spread
from kvv_probe.detect.tally import Tally
from kvv_probe.vocabulary import Signal

SENSITIVITY = Sensitivity(interval=1, quiet_observations=3_000_000)


def around(day, hour, minute=0):
    at = datetime(2027, 3, day, hour, minute, tzinfo=UTC).timestamp()
    return Span(at - 300, at + 300)


@pytest.mark.parametrize(
    ("span", "earlier", "is_date"),
    [
        (around(17, 0), None, True),
        (around(9, 16), None, True),  # The 10th begins in UTC+8.
        (around(1, 8), None, True),  # The 1st begins in UTC-8.
        (around(9, 16, 6), None, True),  # The last usual count may have been under way at midnight.
        (around(9, 16, 20), None, False),
        (around(17, 16), None, False),
        (around(17, 16), around(15, 16), True),
        (around(17, 16), around(15, 15), False),
    ],
)
def test_only_some_midnights_can_change_a_date(span, earlier, is_date):
    assert date_changed(span, earlier) is is_date


@pytest.mark.parametrize(
    ("prompts", "leeway"),
    [
        ([((100,),), ((50,),)], 0),
        ([((100, 5_000_000),), ((50,),)], 0),
        ([((100, 102),), ((50,), (70, 72))], 5),
        ([((100, 5_000_000),), ((50, 51),), ((70, 71),)], 4),
    ],
)
def test_it_takes_two_prompts_to_show_a_mix(prompts, leeway):
    assert leeway_for(prompts) == leeway


def test_counts_cannot_creep_past_the_leeway():
    known, shifts = ((100,),), []
    for count in (102, 104, 106):
        known, shift = compare_counts(known, [count], leeway=5)
        shifts.append(shift and shift.by)
    assert (known, shifts) == (((100, 102, 104),), [None, None, 2])


def peak_after(days, sigma):
    rng, spread = Random(0), Spread()
    for block in range(1, 4 * days + 1):
        rate = 0.02 * math.exp(rng.gauss(0, sigma))
        spread.add(Tally(sum(rng.random() < rate for _ in range(200)), 200), block * 360, interval=1)
    return spread.peak(spread.seen)


def test_a_steady_rate_earns_a_lower_peak_than_a_wandering_one():
    assert peak_after(150, sigma=0) < 0.065 < 0.085 < peak_after(150, sigma=0.5)


def test_a_rate_that_was_once_nil_has_no_peak():
    spread = Spread(block=Tally(20, 1000))
    assert (spread.peak(Tally(0, 600)), spread.peak(Tally(12, 600)) > 0.08) == (0, True)


def requests_to_trip(share, failure_rate, *, after=()):
    rng, detector = Random(0), Detector(Signal.AVAILABILITY, Scope.OUTAGE)
    detector.baseline.ceiling = ceiling_below(share)
    for now, good in enumerate(after):
        detector.observe(good, None, now, SENSITIVITY, frozen=False)
    for count in range(1, 5000):
        if detector.observe(
            rng.random() >= failure_rate, None, len(after) + count, SENSITIVITY, frozen=False
        ):
            return count
    return None


ROUGH = [False, True, True] * 20 + [True] * 100


@pytest.mark.parametrize(("share", "quiet", "loud"), [(0.1, 0.04, 0.2), (0.5, 0.3, 0.65), (0.9, 0.75, 0.97)])
def test_an_outage_is_a_failure_rate_above_the_share(share, quiet, loud):
    history = ROUGH if share >= 0.5 else ()
    assert requests_to_trip(share, quiet, after=history) is None
    assert requests_to_trip(share, loud, after=history) < 500


def test_a_total_outage_is_believed_sooner_where_failures_have_been_rare():
    assert (requests_to_trip(0.5, 1), requests_to_trip(0.5, 1, after=ROUGH)) == (6, 13)
