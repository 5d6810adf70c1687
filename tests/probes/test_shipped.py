"""The shipped packs and profiles are sound, and keep to their limits."""

from collections import Counter
from random import Random

import pytest

from kvv_probe.catalog.catalog import SHIPPED, Catalog, shipped_catalog
from kvv_probe.catalog.format import Lane
from kvv_probe.drift.rotation import Rotation
from kvv_probe.runner.estimate import estimate
from kvv_probe.vocabulary import Signal
from tests.probes.rig import probe
from tests.support.probing import make_target


def lane(name, **fields):
    return [each for each in make_target(**fields).probes if each.lane is name]


def test_every_schema_is_valid_and_its_dictated_arguments_fit():
    assert Catalog({}, {}).extended([SHIPPED], vet=True).probes.keys() == shipped_catalog().probes.keys()


def test_every_probe_is_described_and_placed():
    probes = shipped_catalog().probes.values()
    assert [each.id for each in probes if not each.description or each.lane is Lane.CUSTOM] == []
    assert len(shipped_catalog().suites) <= 9


def test_the_generic_profile_lists_exactly_the_promises_in_use():
    needed = {need for each in shipped_catalog().probes.values() for need in each.needs}
    listed = shipped_catalog().profiles["generic"].promises.keys()
    assert listed == needed | {"usage_adds_up"} == set(shipped_catalog().promises)


@pytest.mark.parametrize(
    ("model", "profile"),
    [
        ("moonshotai/Kimi-K3", "kimi-k3"),
        ("kimi-k2.6", "kimi-k2.6"),
        ("kimi-k2.7-code", "kimi-k2.7-code"),
        ("moonshotai/Kimi-K2-Thinking", "kimi-k2-thinking"),
        ("kimi-k2-0905-preview", "kimi-k2-0905"),
        ("moonshotai/Kimi-K2-Instruct-0905", "kimi-k2-0905"),
    ],
)
def test_a_kimi_model_gets_its_profile_and_the_floor(model, profile):
    target = make_target(model=model)
    assert (target.profile.profile, target.floors) == (profile, {Signal.TOOL_CALL_ACCURACY: 0.5})


def test_sixty_schemas_are_each_tried_under_both_choices_and_in_both_modes():
    ids = [each.id.split(".") for each in make_target(suites=["tool_call_json_schema"]).probes]
    tries = Counter((family, name, word) for _, family, name, *words in ids for word in words)
    schemas = {key[:2] for key in tries}
    assert len(schemas) >= 60
    assert tries == {(*each, word): 1 for each in schemas for word in ("required", "auto", "plain", "stream")}


def test_the_frequent_lanes_come_round_within_120_turns():
    assert len(lane(Lane.SENTINEL, promises={"thinking_off": True})) <= 46
    assert len(lane(Lane.TOKENS, promises={"cache_hits": True})) <= 12
    assert len(lane(Lane.PARAMS, promises={"thinking_off": True})) <= 12


def test_most_sentinels_expect_a_call_streamed_or_not():
    sentinels = lane(Lane.SENTINEL)
    calling = [each for each in sentinels if each.draw(Random(0))[0].expect.calls]
    assert len(calling) > len(sentinels) / 2
    assert min(Counter(each.streamed for each in calling)[mode] for mode in (True, False)) >= 8


def test_the_long_argument_is_over_8_kb():
    long = shipped_catalog().probes["fidelity.long_argument.stream"]
    assert all(len(long.draw(Random(seed))[0].expect.calls[0].arguments["text"]) > 8192 for seed in range(20))


def test_a_day_of_rotation_leaves_a_tenth_of_the_default_budget():
    rotation = Rotation(make_target().selection)
    day = 1440 * sum(rotation.share(each) * estimate(each).tokens for each in rotation.probes)
    assert day <= 900_000


async def test_a_full_pass_keeps_to_its_limits():
    results = await probe()
    exchanges = [exchange for result in results for exchange in result.exchanges]
    exchanges.append(next(control for result in results for control in result.controls))
    assert len(exchanges) <= 380
    assert sum(exchange.tokens[0] for exchange in exchanges) <= 190_000
