from random import Random

import pytest

from tests.drift.worlds import DAY, healthy, virtual_run


@pytest.fixture(scope="session")
def _after_a_day():
    virtual = virtual_run()
    assert virtual.run(healthy, DAY) == []
    return virtual


@pytest.fixture
def watched(_after_a_day):
    """The shipped probes on a virtual clock, after one healthy day."""
    return _after_a_day.fork(Random(1))
