import pytest

from tests.worlds.layers import noisy_but_healthy
from tests.worlds.on_call import DAY, OnCall
from tests.worlds.stories import STORIES, down_after_a_blip


@pytest.mark.parametrize("tell", STORIES.values(), ids=lambda tell: tell.__name__)
def test_the_engineer_on_call_hears_what_they_should(tell):
    told = tell(seed=0, days=2)
    assert told.as_wanted, told.figures


@pytest.mark.parametrize("seed", range(1, 4))
def test_any_endpoint_may_leave_a_shared_page_even_the_one_that_it_is_named_after(seed):
    assert down_after_a_blip(seed, days=0).as_wanted


def test_every_kind_of_noise_at_once_pages_nobody():
    on_call = OnCall(seed=0)
    assert on_call.watch(noisy_but_healthy(on_call.rng), 3 * DAY) == []
