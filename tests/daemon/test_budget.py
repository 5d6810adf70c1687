from collections import Counter
from statistics import median

from kvv_probe.config.endpoint import Budget, Prices
from kvv_probe.daemon.budget import Spend, Wallet, worst_case
from kvv_probe.daemon.rehearsal import imagined
from kvv_probe.vocabulary import Reason, Signal
from tests.drift.worlds import DAY, HOUR, failing, healthy, rehearse


def test_the_worst_case_is_reserved_and_the_rest_given_back():
    wallet = Wallet(Budget(tokens_per_day=3000), None, Spend())
    reserved = worst_case({"messages": [{"role": "user", "content": "hi"}], "max_tokens": 1000, "n": 2})
    assert wallet.reserve(reserved, 0)
    assert not wallet.reserve(reserved, 0)
    assert wallet.is_spent(0)
    wallet.settle(reserved, (100, 200), paced=True)
    assert wallet.used(0) == 0.1
    assert wallet.reserve(reserved, 0)


def test_a_cap_in_money_replaces_the_default_in_tokens():
    wallet = Wallet(Budget(cost_per_day=10), Prices(input=1, output=4), Spend())
    assert wallet.reserve((2_000_000, 2_000_000), 0)
    assert not wallet.reserve((1, 0), 0)


def test_providers_that_share_a_cap_pay_their_own_prices():
    wallet, dear = (
        Wallet(Budget(cost_per_day=10), Prices(input=1, output=1), Spend()),
        Prices(input=8, output=8),
    )
    assert not wallet.reserve((1_000_000, 1_000_000), 0, dear)
    assert wallet.reserve((500_000, 500_000), 0, dear)
    wallet.settle((500_000, 500_000), (250_000, 250_000), dear, paced=False)
    assert wallet.used(0) == 0.4


def test_a_new_day_starts_at_midnight_and_never_by_a_clock_set_back():
    wallet = Wallet(Budget(tokens_per_day=100), None, Spend())
    assert wallet.reserve((100, 0), 10 * DAY + 5)
    assert not wallet.reserve((1, 0), 10 * DAY - 5)
    assert wallet.reserve((100, 0), 11 * DAY)


def test_a_small_budget_lasts_the_day_and_keeps_a_reserve():
    rehearsal, by_hour = rehearse(budget={"tokens_per_day": 300_000}), Counter()
    rehearsal.run(healthy, DAY)
    before = rehearsal.tokens
    rehearsal.run(lambda probe, now: by_hour.update([now // HOUR]) or imagined(probe), 20 * HOUR)
    assert len(by_hour) == 20
    assert median(by_hour.values()) >= 15  # The long prompt alone takes most of an hour's share.
    assert rehearsal.policy.turns_over_budget > 500
    assert rehearsal.tokens - before < 280_000
    assert rehearsal.first_regression(failing(Signal.TOOL_CALL_ACCURACY, Reason.SCHEMA_VIOLATION), HOUR)
