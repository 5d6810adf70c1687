"""Shipped probes against the simulator."""

from kvv_probe.catalog.format import Lane
from kvv_probe.simulator import Simulator
from tests.support.probing import make_target, run_probes

FREQUENT_LANES = (Lane.SENTINEL, Lane.TOKENS, Lane.PARAMS)
OPT_IN = dict.fromkeys(
    ("thinking_off", "cache_hits", "parallel_flag", "any_schema_keyword", "stop_spares_reasoning"), True
)


async def probe(pattern="*", *, faults=(), dialects=(), seed=0, **fields):
    async with Simulator(dict.fromkeys(faults, 1), dialects, seed).serving() as url:
        results = await run_probes(make_target(url, **fields), pattern, seed)
    assert results, f"no probe matches {pattern}"
    return results


def not_passed(results):
    return {each.probe.id: f"{each.reason}: {each.findings[0]}" for each in results if each.reason}
