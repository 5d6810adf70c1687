"""Runs a batch's work, a bounded amount at a time."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, NamedTuple

Batch = Callable[[Callable[[], None]], Awaitable[None]]  # Calls its argument after each item.
# Takes a title, the items already done, the total and the batch. Returns False if it was interrupted.
RunWithProgress = Callable[[str, int, int, Batch], Awaitable[bool]]


class WorkItem(NamedTuple):
    endpoint: str
    run: Callable[[], Coroutine[Any, Any, None]]
    size: int = 0  # The bytes of memory that the item holds while it runs.


async def run_pool(work: Iterable[WorkItem], concurrency: int, max_bytes: float = math.inf) -> None:
    """Starts items in order, up to `concurrency` for each endpoint and `max_bytes` over all endpoints.

    An item larger than `max_bytes` runs alone. If an item raises, or the pool is cancelled, the running
    items are cancelled and have ended before the exception is passed on.
    """
    running: dict[asyncio.Task[None], WorkItem] = {}

    def has_room(item: WorkItem) -> bool:
        same_endpoint = sum(each.endpoint == item.endpoint for each in running.values())
        held = sum(each.size for each in running.values())
        return same_endpoint < concurrency and held + item.size <= max_bytes

    async def wait_for_one() -> None:
        done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            del running[task]
            task.result()

    try:
        for item in work:
            while running and not has_room(item):
                await wait_for_one()
            running[asyncio.create_task(item.run())] = item
        while running:
            await wait_for_one()
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
