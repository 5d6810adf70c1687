"""Pacing, on a clock that moves only when it sleeps."""

import asyncio
from random import Random
from types import SimpleNamespace

import pytest

from kvv_probe.vocabulary import Reason
from kvv_probe.wire import pace as pacing
from kvv_probe.wire.exchange import Exchange
from kvv_probe.wire.pace import Pace, Spacing, gap_for
from kvv_probe.wire.request import Request


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)

    async def sleep(seconds):
        clock.now += seconds + 1e-9

    monkeypatch.setattr(pacing, "time", clock)
    monkeypatch.setattr(
        pacing, "asyncio", SimpleNamespace(sleep=sleep, Lock=asyncio.Lock, Condition=asyncio.Condition)
    )
    return clock


class Limited:
    """Serves `limit` requests in any `window`, and misleadingly says to retry after a second."""

    def __init__(self, clock, limit, window=60, *, counts_refusals=False, retry_after=1):
        vars(self).update(locals())
        self.counted, self.refused = [], 0

    async def __call__(self):
        is_full = sum(at > self.clock.now - self.window for at in self.counted) >= self.limit
        self.counted += [self.clock.now] if self.counts_refusals or not is_full else []
        self.refused += is_full
        self.clock.now += 0.01 if is_full else 0.2
        return Exchange(
            Request(), trouble=Reason.RATE_LIMITED if is_full else None, retry_after=self.retry_after
        )


async def troubles(pace, attempt, requests):
    return {(await pace.send(attempt)).trouble for _ in range(requests)}


async def test_a_configured_limit_is_never_passed_by_those_who_share_it(clock):
    host, limit = Limited(clock, 3), Spacing(gap_for(3))
    for pace in [Pace("a", limit), Pace("b", limit)] * 15:
        await pace.send(host)
    assert host.refused == 0
    assert clock.now < 30 * 21


@pytest.mark.parametrize(("limit", "window"), [(3, 60), (20, 60), (100, 60), (2, 1), (5, 10)])
@pytest.mark.parametrize("counts_refusals", [False, True])
async def test_an_unknown_limit_is_learned(clock, limit, window, counts_refusals):
    host = Limited(clock, limit, window, counts_refusals=counts_refusals)
    assert await troubles(Pace("a", Spacing()), host, 330) == {None}
    assert host.refused < 330 / 5
    assert clock.now < 3 * 330 * window / limit


async def test_a_host_that_takes_one_request_at_a_time_is_waited_for_however_long_that_one_takes():
    pace, busy = Pace("a", Spacing()), asyncio.Lock()

    async def one_at_a_time():
        if busy.locked():
            return Exchange(Request(), trouble=Reason.RATE_LIMITED)
        async with busy:
            await asyncio.sleep(0.001)  # On the real clock, so longer than any wait on ours.
        return Exchange(Request())

    assert await asyncio.gather(*(troubles(pace, one_at_a_time, 30) for _ in range(4))) == [{None}] * 4


async def test_stray_refusals_do_not_slow_it_to_a_crawl(clock):
    rng = Random(0)

    async def flaky():
        return Exchange(Request(), trouble=Reason.RATE_LIMITED if rng.random() < 0.1 else None)

    assert await troubles(Pace("a", Spacing()), flaky, 330) == {None}
    assert clock.now < 330 * 2


async def test_it_speeds_up_again_once_the_limit_is_lifted(clock):
    host, pace = Limited(clock, 3), Pace("a", Spacing())
    await troubles(pace, host, 10)
    assert pace.learned.gap >= 20
    host.limit = 10**6
    await troubles(pace, host, 300)
    assert pace.learned.gap < 1


async def test_a_host_that_refuses_at_any_pace_is_waited_for_once(clock):
    host = Limited(clock, 0)
    assert await troubles(Pace("a", Spacing()), host, 10) == {Reason.RATE_LIMITED}
    assert (host.refused, round(clock.now)) == (15, 67)


@pytest.mark.parametrize(("retry_after", "tries"), [(40, 3), (3600, 1)])
async def test_retry_after_is_obeyed_but_a_long_one_is_left_to_the_caller(clock, retry_after, tries):
    host = Limited(clock, 0, retry_after=retry_after)
    await Pace("a", Spacing()).send(host)
    assert (host.refused, round(clock.now)) == (tries, retry_after * (tries - 1))


@pytest.mark.parametrize("trouble", [Reason.OVERLOADED, Reason.SERVER_ERROR, Reason.NO_BALANCE])
async def test_nothing_else_is_sent_again(trouble):
    outcomes = iter([trouble, None])

    async def attempt():
        return Exchange(Request(), trouble=next(outcomes))

    assert (await Pace("a", Spacing()).send(attempt)).trouble is trouble
