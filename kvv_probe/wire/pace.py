"""Keeps requests to a rate limit: the one that the config gives, or one that a 429 reveals."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable

import structlog

from kvv_probe.vocabulary import Reason
from kvv_probe.wire.exchange import Exchange

MINUTE = 60
MARGIN = 1.02  # Requests that leave evenly do not arrive so.
# Hosts' own advice can be far too short. Together these outlast a minute, and the last is long enough
# even where refused requests count against the limit.
RESEND_WAITS = (1, 2, 4, 12, 48)
LONGEST_WAIT = 90  # For one request, over all its resends.
SPEED_UP_AFTER = 50  # Requests served in a row.

log = structlog.get_logger()


class Spacing:
    """Lets requests start one by one, `gap` seconds apart."""

    def __init__(self, gap: float = 0) -> None:
        self.gap = gap
        self._last_start = self._held_until = float("-inf")
        self._queue = asyncio.Lock()

    def hold(self, seconds: float) -> None:
        self._held_until = max(self._held_until, time.monotonic() + seconds)

    async def wait(self) -> None:
        async with self._queue:
            while (left := self._seconds_left()) > 0:  # noqa: ASYNC110 - A hold may come as we sleep.
                await asyncio.sleep(left)
            self._last_start = time.monotonic()

    def _seconds_left(self) -> float:
        return max(self._last_start + self.gap, self._held_until) - time.monotonic()


def gap_for(requests_per_minute: float | None) -> float:
    return MARGIN * MINUTE / requests_per_minute if requests_per_minute else 0


class Pace:
    """One endpoint's pace. The configured `limit` may be shared with others that use the same key."""

    def __init__(self, name: str, limit: Spacing) -> None:
        self.learned = Spacing()
        self._name, self._limit = name, limit
        self._served_at: deque[float] = deque(maxlen=SPEED_UP_AFTER)
        self._served_in_a_row = 0
        self._waiting_helps = True

    async def wait(self) -> None:
        await self.learned.wait()
        await self._limit.wait()

    async def send(self, attempt: Callable[[], Awaitable[Exchange]], resends: int | None = None) -> Exchange:
        """A rate-limited request never reached the model, so sending it again can hide no fault."""
        waits = iter(RESEND_WAITS[:resends] if self._waiting_helps else ())
        waited = 0.0
        while True:
            await self.wait()
            started = time.monotonic()
            exchange = await attempt()
            if exchange.trouble is not Reason.RATE_LIMITED:
                self._note_served(started, waited)
                return exchange
            backoff = next(waits, LONGEST_WAIT + 1)
            if waited + (wait := max(backoff, exchange.retry_after or 0)) > LONGEST_WAIT:
                self._waiting_helps = False
                return exchange
            waited += wait
            self.learned.hold(wait)

    def _note_served(self, started: float, waited: float) -> None:
        self._waiting_helps = True
        self._served_in_a_row = 0 if waited else self._served_in_a_row + 1
        if waited:
            self._slow_down(started, waited)
        elif self._served_in_a_row % SPEED_UP_AFTER == 0:
            self.learned.gap /= 2  # The limit may have been someone else's traffic.
        self._served_at.append(started)

    def _slow_down(self, now: float, waited: float) -> None:
        """To the rate that the host has just allowed, though never by more than the wait that it took."""
        before = [at for at in self._served_at if at > now - waited - MINUTE]
        gap = min((now - min(before)) / len(before), waited, MINUTE) if before else 0
        if gap > self.learned.gap:
            self.learned.gap = gap
            rate = round(MINUTE / gap, 1)
            log.warning("rate limited; slowing down", target=self._name, requests_per_minute=rate)
