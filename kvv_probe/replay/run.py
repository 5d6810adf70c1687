"""Sends every request that an endpoint has yet to answer."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence

from kvv_probe.replay import k2vv
from kvv_probe.replay.answer import Answers, judge
from kvv_probe.replay.lines import MAX_LINE_BYTES
from kvv_probe.replay.results import Results
from kvv_probe.replay.traffic import Entry, Traffic
from kvv_probe.runner.estimate import TYPICAL_REPLY_TOKENS, Cost
from kvv_probe.vocabulary import Blame, Json, Reason
from kvv_probe.wire.exchange import Send

# An endpoint is given up on after this many requests in a row that it did not serve.
GIVE_UP_AFTER = 20
# Of traffic in flight, counted once for each endpoint that it goes to.
MAX_BYTES_IN_FLIGHT = MAX_LINE_BYTES

Quote = Callable[[str, int, str], None]  # The endpoint's name, the line, and what went wrong.


class Sender:
    def __init__(self, send: Send, results: Results, quote: Quote | None) -> None:
        self.results = results
        self.gave_up: Reason | None = None
        self._send, self._quote = send, quote
        self._unserved = 0

    def owes(self, entry: Entry, *, failed_before: float | None) -> bool:
        """Whether it has not been sent or, given a time, whether it failed before then."""
        answer = self.results.answers.get(entry.line)
        if failed_before is None:
            return not answer
        return bool(answer and answer.failure and answer.finished_at < failed_before)

    async def send(self, entry: Entry, request: Json) -> None:
        target, started_at = self.results.target, time.time()
        exchange = await self._send(request)
        answer, note = judge(exchange, target.standard, started_at, time.time())
        self.results.add(k2vv.result_row(entry, request, target.endpoint, exchange, answer, note), answer)
        if note and self._quote:
            self._quote(target.name, entry.line, note)
        blame = exchange.trouble.blame if exchange.trouble else None
        self._unserved = self._unserved + 1 if blame in (Blame.OUTAGE, Blame.ACCOUNT) else 0
        if self._unserved >= GIVE_UP_AFTER:
            self.gave_up = exchange.trouble


def estimate(traffic: Traffic, answers: Answers, limit: int | None) -> tuple[Cost, Cost]:
    """What is left to send: with replies of a typical length, and with every reply at its cap."""
    typical = at_cap = Cost()
    for entry in traffic.entries(limit):
        if not (answer := answers.get(entry.line)) or answer.failure:
            typical += Cost(1, entry.prompt_tokens, min(entry.cap, TYPICAL_REPLY_TOKENS))
            at_cap += Cost(1, entry.prompt_tokens, entry.cap)
    return typical, at_cap


async def replay(
    traffic: Traffic,
    senders: Sequence[Sender],
    concurrency: int,
    limit: int | None,
    advance: Callable[[], None],
) -> None:
    """Endpoints move through the file together, so an interrupted run still has pairs to compare."""
    in_flight: dict[asyncio.Task[None], tuple[Sender, int]] = {}

    def has_room(sender: Sender, size: int) -> bool:
        own = sum(owner is sender for owner, _ in in_flight.values())
        held = sum(size for _, size in in_flight.values())
        return own < concurrency and held + size <= MAX_BYTES_IN_FLIGHT

    async def collect() -> None:
        done, _ = await asyncio.wait(in_flight, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            del in_flight[task]
            task.result()
            advance()

    try:
        for entry, sender in _work(traffic, senders, limit):
            while not has_room(sender, entry.size):
                await collect()
            if not sender.gave_up:
                task = asyncio.create_task(sender.send(entry, traffic.request(entry)))
                in_flight[task] = sender, entry.size
        while in_flight:
            await collect()
    finally:
        for task in in_flight:
            task.cancel()
        await asyncio.gather(*in_flight, return_exceptions=True)


def _work(traffic: Traffic, senders: Sequence[Sender], limit: int | None) -> Iterator[tuple[Entry, Sender]]:
    # Earlier failures go last, or a run of requests that always fail would block the rest for good.
    for failed_before in (None, time.time()):
        for entry in traffic.entries(limit):
            for sender in senders:
                if not sender.gave_up and sender.owes(entry, failed_before=failed_before):
                    yield entry, sender
