from random import Random

import pytest

from tests.drift.worlds import DAY, healthy, rehearse


@pytest.fixture(scope="session")
def _after_a_day():
    rehearsal = rehearse()
    assert rehearsal.run(healthy, DAY) == []
    return rehearsal


@pytest.fixture
def watched(_after_a_day):
    """The shipped probes on a virtual clock, after one healthy day."""
    return _after_a_day.fork(Random(1))
