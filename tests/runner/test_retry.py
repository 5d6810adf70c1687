from kvv_probe.runner.retry import retrying
from kvv_probe.wire.request import Request
from tests.runner.scripted import Scripted


async def test_retry_after_is_honoured_up_to_two_minutes(monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr("asyncio.sleep", sleep)
    for asked in (7, 3600):
        exchange = await retrying(Scripted(429, retry_after=asked), retries=2)(Request())
        assert exchange.status == 429
    assert waits == [7, 7, 120, 120]
