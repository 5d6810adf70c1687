import asyncio
import signal
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any


def run_until_signalled(job: Coroutine[Any, Any, None], on_hangup: Callable[[], None] | None = None) -> None:
    """SIGTERM and Ctrl-C cancel the job, which is then left to clean up after itself."""

    async def supervise() -> None:
        loop, work = asyncio.get_running_loop(), asyncio.create_task(job)
        for number in (signal.SIGTERM, signal.SIGINT):
            # A second signal must not cut the drain short.
            loop.add_signal_handler(number, lambda: work.cancelling() or work.cancel())
        if on_hangup:
            loop.add_signal_handler(signal.SIGHUP, on_hangup)
        with suppress(asyncio.CancelledError):
            await work

    asyncio.run(supervise())


async def until_interrupted(job: Awaitable[object]) -> bool:
    """Returns False if SIGTERM or Ctrl-C cancelled the job, so that the caller can still report."""
    running = asyncio.ensure_future(job)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, running.cancel)
    with suppress(asyncio.CancelledError):
        await running
        return True
    return False
