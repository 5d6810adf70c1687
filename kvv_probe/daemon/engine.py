"""Records changes of a self-hosted engine's version."""

import asyncio
import random
import time

from yarl import URL

from kvv_probe.catalog.target import MOONSHOT_DOMAINS
from kvv_probe.config.secrets import redact
from kvv_probe.daemon.watcher import Watcher
from kvv_probe.wire.client import Client

VERSION_FIELDS = {
    "version": "version",
    "server_info": "version",
    "props": "build_info",
}  # vLLM, SGLang, llama.cpp.
EVERY_INTERVALS = 15
SILENT_EVERY_INTERVALS = 1440  # For a host that has never told.
IDENTITY = "engine version"


async def track_engine_version(watcher: Watcher) -> None:
    endpoint, monitor = watcher.target.endpoint, watcher.monitor
    hosted = endpoint.is_openrouter or ".".join(endpoint.host.split(".")[-2:]) in MOONSHOT_DOMAINS
    if hosted or not endpoint.fingerprint:
        return
    await watcher.until_armed()
    paths = list(VERSION_FIELDS)
    wait = random.random()  # After a restart, every endpoint is armed at once.
    while True:
        await asyncio.sleep(wait * watcher.settings.interval)
        wait = EVERY_INTERVALS
        if monitor.is_down or watcher.policy.held_for(time.time()):
            continue
        for path in paths:
            if version := await _version_at(watcher.client, path):
                paths.sort(key=path.__ne__)  # Ask there first from now on.
                monitor.note_identity(IDENTITY, version, time.time())
                await watcher.journal.commit()
                break
        if IDENTITY not in monitor.state.identities:
            wait = SILENT_EVERY_INTERVALS


async def _version_at(client: Client, path: str) -> str | None:
    base = URL(client.endpoint.base_url)
    # A proxy may serve the engine under a prefix, and what lies above that is someone else's.
    root = base.with_path(base.path.removesuffix("/v1"))
    answer = await client.get_json(root.joinpath(path).with_query(base.query))
    version = answer.get(VERSION_FIELDS[path]) if isinstance(answer, dict) else None
    return redact(version)[:100] if isinstance(version, str) and version.isprintable() else None
