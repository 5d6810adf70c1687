from random import Random

import pytest

from kvv_probe.detect.cusum import Cusum, Hypothesis
from kvv_probe.detect.detector import Detector, Sensitivity
from kvv_probe.detect.quantiles import QuantileBand
from kvv_probe.detect.scope import Scope
from kvv_probe.detect.tally import Tally, wilson_interval
from kvv_probe.vocabulary import Signal

HOW = Sensitivity(interval=60, quiet_observations=3e6)


def pool(bad=0, total=1000):
    detector = Detector(Signal.TOOL_CALL_ACCURACY, Scope.ALL)
    detector.learn(Tally(bad, total))
    return detector


def feed(detector, outcomes, start=0, step=60, frozen=False):
    for position, good in enumerate(outcomes):
        detector.observe(good, None, start + position * step, HOW, frozen=frozen)


def test_wilson_interval_matches_a_textbook_value():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)


@pytest.mark.parametrize(("null", "alternative"), [(0.01, 0.3), (0.11, 0.16), (0.4, 0.98)])
def test_a_track_fires_falsely_less_often_than_promised(null, alternative):
    rng, hypothesis, alarms = Random(0), Hypothesis.between(null, alternative, 10_000), 0
    track = Cusum(limit=1e9)
    for now in range(200_000):
        track.add(rng.random() >= null, hypothesis, now)
        if track.score >= hypothesis.threshold:
            alarms, track.score = alarms + 1, 0
    assert 0 < alarms <= 20


def test_any_number_of_failures_within_two_intervals_cannot_trip():
    detector = pool()
    feed(detector, [False] * 119, step=1)
    assert detector.suspect
    assert not detector.trip
    feed(detector, [False] * 3, start=120, step=1)
    assert detector.trip.since == 0


def test_nothing_is_learned_under_suspicion_or_while_frozen():
    detector = pool()
    feed(detector, [False, True, True])
    assert detector.baseline.window == Tally(0, 1000)
    feed(detector, [True] * 100)
    assert detector.baseline.window == Tally(1, 1103)
    feed(detector, [True] * 100, frozen=True)
    assert detector.baseline.window == Tally(1, 1103)


def test_a_settled_ceiling_never_rises():
    detector = pool()
    feed(detector, [True])
    ceiling = detector.baseline.ceiling
    feed(detector, ([False] + [True] * 99) * 100)
    assert not detector.trip
    assert detector.baseline.ceiling == ceiling


def test_a_lasting_improvement_is_adopted():
    detector = pool(bad=400, total=4000)
    feed(detector, [True] * 4000)
    assert detector.baseline.ceiling < 0.01


def test_a_fault_that_comes_and_goes_does_not_flap():
    rng, detector = Random(0), pool()
    feed(detector, [False] * 5)
    changes = [
        detector.observe(rng.random() > 0.28, None, 60 * now, HOW, frozen=False) for now in range(5, 5000)
    ]
    assert detector.trip
    assert not any(changes)


def test_usual_learns_then_tells_a_shift():
    usual = QuantileBand()
    assert {usual.holds(10 + value % 5, 0, low_is_fine=False) for value in range(100)} == {None}
    assert [usual.holds(value, 0, low_is_fine=False) for value in (12, 30, 2)] == [True, False, False]
    assert usual.holds(2, 0, low_is_fine=True)
