from random import Random

import pytest

from kvv_probe.fingerprint.comparison import Comparison
from kvv_probe.fingerprint.methods import DESIGNS, FALSE_WARNINGS_PER_YEAR, REQUESTS_PER_YEAR
from kvv_probe.fingerprint.samples import first_logprobs, first_words, squared_gap, varying_length
from kvv_probe.wire.reply import Reply


def noisy(rng, count, shift=0.0, noise=0.3):
    def sample():
        return {
            token: -rank + shift * (-1) ** rank + rng.gauss(0, noise) for rank, token in enumerate("abcd")
        }

    return {prompt: [sample() for _ in range(count)] for prompt in "vwxyz"}


def test_a_token_that_drops_off_the_end_of_the_list_counts_for_little():
    assert squared_gap({"a": -1, "b": -3}, {"a": -1, "c": -3.01}) < 1e-4


def test_a_leading_token_that_vanishes_counts_for_its_lead():
    assert squared_gap({"a": -1, "b": -3}, {"b": -3, "c": -3}) == pytest.approx(2**2 / 3)


@pytest.mark.parametrize("top", [(), (("a", 0.0),), (("a", 0.0), ("b", -9999.0)), (("a", 0.0), ("b", 0.0))])
def test_a_list_that_says_nothing_is_no_sample(top):
    assert first_logprobs(Reply(top_logprobs=top)) is None


def test_reasoning_comes_before_content_and_no_text_is_kept():
    words = first_words(Reply(reasoning="The user", content="secret, more"), 3)
    assert words == first_words(Reply(content="The user secret"), 5)
    assert "secret" not in words


@pytest.mark.parametrize(
    ("replies", "length"),
    [
        (["ax", "ax", "bx", "by"], 1),
        (["abx", "abx", "aby", "abz"], 3),
        (["ab"] * 4, None),
        (["aw", "ax", "ay", "az"], None),
        ([""] * 4, None),
    ],
)
def test_replies_are_cut_where_they_begin_to_vary(replies, length):
    assert varying_length([list(reply) for reply in replies]) == length


@pytest.mark.parametrize("noise", [0, 0.5])
def test_the_distance_is_the_shift_whatever_the_noise(noise):
    rng = Random(0)
    comparison = Comparison(noisy(rng, 30, 0.4, noise), noisy(rng, 30, 0, noise))
    assert comparison.distance == pytest.approx(0.4, abs=0.06)
    assert comparison.is_significant(0.01, rng)


def test_identical_replies_are_not_significant():
    rng = Random(0)
    assert not Comparison(noisy(rng, 2, noise=0), noisy(rng, 4, noise=0)).is_significant(0.5, rng)


def test_the_permutation_test_holds_its_level(monkeypatch):
    monkeypatch.setattr("kvv_probe.fingerprint.comparison.PERMUTATIONS", 39)
    rng = Random(0)
    alarms = sum(Comparison(noisy(rng, 2), noisy(rng, 4)).is_significant(0.1, rng) for _ in range(500))
    assert 25 < alarms < 75


@pytest.mark.parametrize("design", DESIGNS.values())
def test_a_year_of_looks_stays_within_the_budget_at_a_level_that_can_be_reached(design):
    looks = REQUESTS_PER_YEAR / (design.prompts * design.batch)
    assert looks * design.level(design.prompts) ** 2 <= FALSE_WARNINGS_PER_YEAR * 1.0001
    assert design.level(design.prompts) > 1 / 1000
