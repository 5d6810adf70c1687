import math
from random import Random

import pytest
from pydantic import TypeAdapter

from kvv_probe.fingerprint.methods import Method
from kvv_probe.fingerprint.reference import ReferenceDistance
from kvv_probe.fingerprint.tracker import Fingerprint, Phase
from kvv_probe.vocabulary import Reason
from kvv_probe.wire.exchange import Exchange
from kvv_probe.wire.protocols.chat import encode
from kvv_probe.wire.reply import Reply
from tests.fingerprint.rig import INTERVAL, Rig
from tests.support.probing import make_target

DAY = 1440 * INTERVAL


class Host:
    """Eight possible first words. `error` is how far its weights have moved their logits."""

    def __init__(self, *, logprobs=True, noise=0.02, preamble=""):
        self.logprobs, self.noise, self.preamble = logprobs, noise, preamble
        self.error = 0
        self.refuses = ()
        self.status = 200
        self._rng = Random(1)

    async def chat(self, request):
        body = encode(request)
        if self.status != 200:
            return Exchange(request, self.status, trouble=Reason.SERVER_ERROR)
        if any(field in body for field in self.refuses):
            return Exchange(request, 400, trouble=Reason.REQUEST_REJECTED)
        weights = Random(body["messages"][0]["content"])
        logits = {
            word: weights.uniform(-4, -1) + weights.gauss(0, 1) * self.error + self._rng.gauss(0, self.noise)
            for word in "abcdefgh"
        }
        odds = [math.exp(logit / body.get("temperature", 1)) for logit in logits.values()]
        text = self.preamble + self._rng.choices(list(logits), odds)[0]
        reply = Reply(
            reasoning=" ".join(text.split()[: body["max_tokens"]]),
            top_logprobs=tuple(logits.items()) if self.logprobs and body.get("logprobs") else (),
        )
        return Exchange(request, 200, reply)


@pytest.fixture(scope="module")
def target():
    return make_target(promises={"thinking_off": False}, model="any")


@pytest.fixture(scope="module")
def k3():
    return make_target()


@pytest.mark.parametrize("head_start", range(10))
async def test_logprobs_flag_a_swap_within_30_requests_and_clear_when_it_is_undone(target, head_start):
    host = Host()
    rig = await Rig(target, host.chat).learn()
    await rig.until(Phase.CHANGED, head_start)
    host.error = 0.6
    assert await rig.until(Phase.CHANGED, 30)
    assert not await rig.until(Phase.WATCHING, 100)
    host.error = 0
    assert await rig.until(Phase.WATCHING, 30)


async def test_a_slight_but_exact_shift_is_measured_and_not_flagged(target):
    host = Host(noise=0)
    rig = await Rig(target, host.chat).learn()
    host.error = 0.1
    assert not await rig.until(Phase.CHANGED, 200)
    assert rig.state.distance > 0.05


async def test_noise_that_often_passes_the_least_shift_is_not_flagged(target):
    rig = await Rig(target, Host(noise=1.5).chat).learn()
    assert not await rig.until(Phase.CHANGED, 3600)
    assert sum(distance > 0.25 for distance in rig.distances) > 10


async def test_one_odd_batch_hurries_the_next_and_is_then_forgotten(target):
    host = Host()
    rig = await Rig(target, host.chat).learn()
    for _ in range(2):
        assert not rig.tracker.fast
        host.error = 1
        assert not await rig.until(Phase.CHANGED, 10)
        assert rig.tracker.fast
        host.error = 0
        assert not await rig.until(Phase.CHANGED, 10)


async def test_a_swap_while_learning_does_not_spoil_the_baseline(target):
    host = Host()
    rig = Rig(target, host.chat)
    await rig.until(Phase.WATCHING, 20)
    host.error = 1
    await rig.learn()
    assert not await rig.until(Phase.CHANGED, 50)
    assert rig.state.distance < 0.05


@pytest.mark.parametrize("refuses", [(), ("logprobs",)])
async def test_without_logprobs_a_swap_shows_in_the_opening_words(target, refuses):
    host = Host(logprobs=False, preamble="The user wants ")
    host.refuses = refuses
    rig = await Rig(target, host.chat).learn()
    assert rig.state.method is Method.COOL_SAMPLING
    assert set(rig.state.baseline.recipe.prompts.values()) == {4}
    assert not await rig.until(Phase.CHANGED, 1000)
    host.error = 0.8
    assert await rig.until(Phase.CHANGED, 216)
    host.error = 0
    assert await rig.until(Phase.WATCHING, 500)


async def test_a_refused_temperature_is_left_out(target):
    host = Host(logprobs=False)
    host.refuses = ("temperature",)
    assert (await Rig(target, host.chat).learn()).state.method is Method.SAMPLING


async def test_k3_is_sent_no_temperature_and_keeps_thinking(k3):
    rig = await Rig(k3, Host(logprobs=False).chat).learn()
    assert not any("temperature" in exchange.body for exchange in rig.exchanges)
    assert {exchange.body["thinking"]["effort"] for exchange in rig.exchanges} == {"low"}


def test_thinking_is_turned_off_where_that_is_promised():
    rig = Rig(make_target(promises={"thinking_off": True}), None)
    assert encode(rig.tracker.request(0))["thinking"] == {"type": "disabled"}


async def test_when_nothing_works_it_says_why_and_retries_ever_less_often(k3):
    rig = Rig(k3, Host(logprobs=False, preamble="always the same " * 5).chat)
    for wait in (DAY, 7 * DAY, 30 * DAY, 30 * DAY):
        assert await rig.until(Phase.UNAVAILABLE, 200) == 101
        assert rig.tracker.request(rig.now + wait - 1) is None
        rig.now += wait
    assert rig.state.summary == (
        "no method works: logprobs: replies hold none; sampling: the opening words vary for 0 of 12 prompts"
    )


async def test_an_outage_rules_nothing_out(target):
    host = Host()
    host.status = 503
    rig = Rig(target, host.chat)
    await rig.until(Phase.WATCHING, 200)
    host.status = 200
    assert (await rig.learn()).state.method is Method.LOGPROBS


async def test_logprobs_that_stop_for_good_give_way_to_sampling(target):
    host = Host()
    rig = await Rig(target, host.chat).learn()
    host.logprobs = False
    assert await rig.until(Phase.DISCOVERING, 200) == 100
    assert (await rig.learn()).state.method is Method.COOL_SAMPLING


@pytest.mark.parametrize("logprobs", [True, False])
async def test_the_state_survives_being_stored(target, logprobs):
    rig = await Rig(target, Host(logprobs=logprobs).chat).learn()
    await rig.until(Phase.CHANGED, 75)
    adapter = TypeAdapter(Fingerprint)
    assert adapter.validate_json(adapter.dump_json(rig.state)) == rig.state


async def likeness_to(reference, host, target):
    own, theirs = [(await Rig(target, each.chat).learn()).state.latest for each in (host, reference)]
    from_reference, sent = ReferenceDistance(), 0
    while request := from_reference.request(own, theirs, target, 0, INTERVAL):
        from_reference.observe(await host.chat(request), theirs, 0)
        sent += 1
    from_reference.compare(own, theirs)
    return from_reference, sent


@pytest.mark.parametrize(
    ("logprobs", "method", "requests"), [(True, Method.LOGPROBS, 0), (False, Method.COOL_SAMPLING, 72)]
)
async def test_distance_from_a_reference_by_its_method(target, logprobs, method, requests):
    other = Host()
    other.error = 1
    near, sent = await likeness_to(Host(logprobs=logprobs), Host(), target)
    far, _ = await likeness_to(Host(logprobs=logprobs), other, target)
    assert near.distance < 0.2 < far.distance
    assert (near.method, sent) == (method, requests)


async def test_no_distance_where_the_references_method_is_not_allowed(target):
    from_reference, sent = await likeness_to(Host(), Host(logprobs=False), target)
    assert (from_reference.distance, sent) == (None, 5)
