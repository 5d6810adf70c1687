"""Shortcuts from a few settings to results."""

from random import Random

from kvv_probe.catalog.catalog import load_catalog
from kvv_probe.catalog.target import matches, resolve_targets
from kvv_probe.config.settings import Settings
from kvv_probe.runner.prober import Prober
from kvv_probe.wire.client import Client, open_session


def endpoint(base_url="http://127.0.0.1:1/v1", **fields):
    return {"name": "host", "base_url": base_url, "model": "kimi-k3", "think_mode": "kimi"} | fields


def make_target(base_url="http://127.0.0.1:1/v1", packs=(), **fields):
    settings = Settings(endpoints=[endpoint(base_url, **fields)], packs=packs)
    return resolve_targets(settings, load_catalog(settings))[0]


async def run_probes(target, pattern="*", seed=0):
    async with open_session() as session:
        prober = Prober(Client(session, target.endpoint).chat, target.standard, Random(seed))
        return [await prober.run(probe) for probe in target.probes if matches(probe.id, pattern)]
