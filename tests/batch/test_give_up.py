import pytest

from kvv_probe.batch.give_up import GiveUpRule
from kvv_probe.vocabulary import Reason

DOWN = Reason.SERVER_ERROR


@pytest.mark.parametrize(
    ("reasons", "tripped_by"),
    [
        ([DOWN], None),
        ([DOWN, Reason.TIMEOUT], Reason.TIMEOUT),
        ([DOWN, None, DOWN], None),
        ([DOWN, Reason.REQUEST_REJECTED, DOWN], None),
        ([DOWN, DOWN, None], DOWN),
    ],
)
def test_it_trips_for_good_on_outages_in_a_row(reasons, tripped_by):
    rule = GiveUpRule(limit=2)
    for reason in reasons:
        rule.record(reason)
    assert rule.tripped_by is tripped_by
