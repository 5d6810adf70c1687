"""Shortcuts from a few settings to results."""

from functools import partial
from random import Random

from kvv_probe.catalog.catalog import load_catalog
from kvv_probe.catalog.clients import Clients
from kvv_probe.catalog.lookup import served_context
from kvv_probe.catalog.probe import matches
from kvv_probe.catalog.target import resolve_targets
from kvv_probe.config.settings import Settings
from kvv_probe.runner.prober import Prober
from kvv_probe.wire.client import open_session


def endpoint(base_url="http://127.0.0.1:1/v1", **fields):
    return {"name": "host", "base_url": base_url, "model": "kimi-k3", "think_mode": "kimi"} | fields


def make_target(base_url="http://127.0.0.1:1/v1", packs=(), **fields):
    settings = Settings(endpoints=[endpoint(base_url, **fields)], packs=packs)
    return resolve_targets(settings, load_catalog(settings))[0]


async def run_probes(target, pattern="*", seed=0, times=1):
    async with open_session() as session:
        client = Clients(session).of(target)
        ask_context = partial(served_context, client)
        prober = Prober(client.chat, target.rules, Random(seed), ask_context=ask_context)
        return [await prober.run(probe) for probe in target.probes * times if matches(probe.id, pattern)]
