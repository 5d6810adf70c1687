"""The opt-in long prompts. Too costly to confirm by repetition, they warn after two failures in a row."""

import asyncio
import time

from kvv_probe.catalog.format import Lane
from kvv_probe.catalog.probe import Probe
from kvv_probe.daemon.watcher import Watcher
from kvv_probe.runner.result import Result
from kvv_probe.vocabulary import Signal, Verdict

RETRY_AFTER_INTERVALS = 2


async def try_long_contexts(watcher: Watcher) -> None:
    if not (probes := [probe for probe in watcher.target.probes if probe.lane is Lane.SLOW]):
        return
    await watcher.until_armed()
    every = watcher.target.endpoint.long_context.every
    while True:
        for probe in probes:
            note = f"long_context/{probe.id}"
            if abs(time.time() - watcher.journal.notes.get(note, 0)) >= every:
                watcher.journal.remember(note, time.time())
                await _try(watcher, probe)
        await asyncio.sleep(min(every, watcher.settings.interval))


async def _try(watcher: Watcher, probe: Probe) -> None:
    result = await _run(watcher, probe)
    if result.verdict is Verdict.FAIL:
        await asyncio.sleep(RETRY_AFTER_INTERVALS * watcher.settings.interval)
        result = await _run(watcher, probe)
    if result.verdict is Verdict.FAIL:
        watcher.monitor.warn(
            Signal.LONG_CONTEXT, probe.id, f"failed twice in a row: {result.reason}", time.time()
        )
    elif result.verdict is Verdict.PASS:
        watcher.monitor.clear(Signal.LONG_CONTEXT, probe.id, time.time())
    await watcher.journal.commit()


async def _run(watcher: Watcher, probe: Probe) -> Result:
    result = await watcher.probe(probe)
    watcher.journal.record(result, time.time())
    return result
