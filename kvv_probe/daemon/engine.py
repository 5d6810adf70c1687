"""Records changes of a self-hosted engine's version."""

import asyncio
import random
import time

from kvv_probe.catalog.lookup import ask
from kvv_probe.config.secrets import redact
from kvv_probe.daemon.watcher import Watcher

EVERY_INTERVALS = 15
SILENT_EVERY_INTERVALS = 1440  # For a host that has never told.
IDENTITY = "engine version"


async def track_engine_version(watcher: Watcher) -> None:
    target, monitor = watcher.target, watcher.monitor
    if target.stack.is_hosted or target.stack.gateway or not target.endpoint.fingerprint:
        return
    await watcher.until_armed()
    engines = target.stack.layers or target.catalog.engines.values()
    routes = list(dict.fromkeys(engine.version for engine in engines if engine.version))
    wait = random.random()  # After a restart, every endpoint is armed at once.
    while True:
        await asyncio.sleep(wait * watcher.settings.interval)
        wait = EVERY_INTERVALS
        if monitor.is_down or watcher.policy.held_for(time.time()):
            continue
        for route in routes:
            version = await ask(watcher.client, route)
            if version and isinstance(version, str) and version.isprintable():
                routes.insert(0, routes.pop(routes.index(route)))  # Ask there first from now on.
                monitor.note_identity(IDENTITY, redact(version)[:100], time.time())
                await watcher.journal.commit()
                break
        if IDENTITY not in monitor.state.identities:
            wait = SILENT_EVERY_INTERVALS
