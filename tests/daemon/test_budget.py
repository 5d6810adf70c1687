from collections import Counter
from statistics import median

from kvv_probe.config.endpoint import Budget, Prices
from kvv_probe.schedule.budget import DailyBudget, Spend, worst_case
from kvv_probe.schedule.fake_endpoint import fake_result
from kvv_probe.vocabulary import Reason, Signal
from kvv_probe.wire.protocols.chat import decode
from tests.drift.worlds import DAY, HOUR, failing, healthy, virtual_run


def test_the_worst_case_is_reserved_and_the_rest_given_back():
    budget = DailyBudget(Budget(tokens_per_day=3000), None, Spend())
    reserved = worst_case(
        decode({"messages": [{"role": "user", "content": "hi"}], "max_tokens": 1000, "n": 2})
    )
    assert budget.reserve(reserved, 0)
    assert not budget.reserve(reserved, 0)
    assert budget.is_spent(0)
    budget.settle(reserved, (100, 200))
    assert budget.used(0) == 0.1
    assert budget.reserve(reserved, 0)


def test_a_cap_in_money_replaces_the_default_in_tokens():
    budget = DailyBudget(Budget(cost_per_day=10), Prices(input=1, output=4), Spend())
    assert budget.reserve((2_000_000, 2_000_000), 0)
    assert not budget.reserve((1, 0), 0)


def test_providers_that_share_a_cap_pay_their_own_prices():
    budget, dear = (
        DailyBudget(Budget(cost_per_day=10), Prices(input=1, output=1), Spend()),
        Prices(input=8, output=8),
    )
    assert not budget.reserve((1_000_000, 1_000_000), 0, dear)
    assert budget.reserve((500_000, 500_000), 0, dear)
    budget.settle((500_000, 500_000), (250_000, 250_000), dear)
    assert budget.used(0) == 0.4


def test_a_new_day_starts_at_midnight_and_never_by_a_clock_set_back():
    budget = DailyBudget(Budget(tokens_per_day=100), None, Spend())
    assert budget.reserve((100, 0), 10 * DAY + 5)
    assert not budget.reserve((1, 0), 10 * DAY - 5)
    assert budget.reserve((100, 0), 11 * DAY)


def test_a_small_budget_lasts_the_day_and_keeps_a_reserve():
    virtual, by_hour = virtual_run(budget={"tokens_per_day": 300_000}), Counter()
    virtual.run(healthy, DAY)
    before = virtual.tokens
    virtual.run(lambda probe, now: by_hour.update([now // HOUR]) or fake_result(probe), 20 * HOUR)
    assert len(by_hour) == 20
    assert median(by_hour.values()) >= 15  # The long prompt alone takes most of an hour's share.
    assert by_hour.total() < 20 * 60 - 500
    assert virtual.tokens - before < 280_000
    assert virtual.first_regression(failing(Signal.TOOL_CALL_ACCURACY, Reason.SCHEMA_VIOLATION), HOUR)
