import asyncio
from functools import partial

import pytest

from kvv_probe.batch.pool import WorkItem, run_pool


async def overlaps(items, *bounds):
    """What was running as each (endpoint, size) started."""
    running, seen = [], []

    async def run(item):
        running.append(item)
        seen.append(list(running))
        await asyncio.sleep(0)
        running.remove(item)

    await run_pool((WorkItem(item[0], partial(run, item), item[1]) for item in items), *bounds)
    assert [each[-1] for each in seen] == items
    return seen


async def test_each_endpoint_has_its_own_concurrency():
    seen = await overlaps([("a", 0), ("b", 0)] * 6, 2)
    assert max(each.count(("a", 0)) for each in seen) == 2
    assert max(map(len, seen)) == 4


async def test_bytes_are_bounded_over_all_endpoints_and_an_oversized_item_runs_alone():
    seen = await overlaps([("a", 5), ("b", 5), ("c", 5), ("a", 99), ("b", 1)], 4, 10)
    assert [sum(size for _, size in each) for each in seen] == [5, 10, 5, 99, 1]


@pytest.mark.parametrize("error", [asyncio.CancelledError, OSError])
async def test_running_items_have_ended_when_it_raises_and_no_more_start(error):
    ended = []

    async def hang():
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            ended.append(True)

    async def stop():
        if error is OSError:
            raise OSError
        pool.cancel()

    pool = asyncio.create_task(run_pool([WorkItem("a", run) for run in (hang, stop, hang)], 2))
    with pytest.raises(error):
        await pool
    assert ended == [True]
