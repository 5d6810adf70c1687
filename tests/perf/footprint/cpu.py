"""The daemon's CPU time for a streamed tool-call probe, against a bare client's for the same stream."""

import asyncio
import json
import time
from random import Random
from statistics import median

import aiohttp

from kvv_probe.daemon.setup import load_setup
from kvv_probe.runner.prober import conversation
from kvv_probe.wire.protocols.chat import encode
from tests.perf.footprint.provider import TOKENWISE_MODEL
from tests.perf.footprint.rig import MeasuredDaemon, add_up, providing, scratch
from tests.support.daemons import AMPLE

# One probe a second each. Any faster, and the store would merge an endpoint's writes, to our advantage.
ENDPOINTS, INTERVAL = 100, "1s"
ROUNDS, ROUND_SECONDS, BARE_REQUESTS = 5, 5, 200
BARE_LOOPS = {
    "keeping its connection": {"keep_alive": True},
    "reconnecting": {"keep_alive": False},
    "reconnecting, at the daemon's pace": {"keep_alive": False, "pause": 1 / ENDPOINTS},
}
STREAMED_CALLS = {
    "model": TOKENWISE_MODEL,
    "suites": ["tool_call_json_schema"],
    "probes": {"*": {"skip": True}, "tool_call_json_schema.basic.*.stream": {"skip": False}},
    "fingerprint": False,
    "budget": AMPLE,
}


def cpu():
    with providing() as provider, scratch() as folder:
        endpoints = provider.endpoints(ENDPOINTS, **STREAMED_CALLS)
        with MeasuredDaemon(folder, endpoints, interval=INTERVAL) as daemon:
            while add_up(daemon.get("/metrics"), "kvv_probe_armed") < ENDPOINTS:
                time.sleep(1)
            url, bodies = f"{provider.root}/v1/chat/completions", _requests(folder / "config.yaml")
            own, bare = [], {name: [] for name in BARE_LOOPS}
            for _ in range(ROUNDS):
                own.append(_daemon_cost(daemon, provider))
                for name, manner in BARE_LOOPS.items():
                    cost, frames, size = asyncio.run(_bare_cost(url, bodies, **manner))
                    bare[name].append(cost)
            assert not daemon.results("fail|inconclusive")
    print(f"stream: {frames:.0f} frames, {size / 1024:.0f} KB")
    print(f"daemon: {_spread(own)}")
    for name, costs in bare.items():
        print(f"bare loop, {name}: {_spread(costs)}; ratio {median(own) / median(costs):.1f}")


def _requests(config):
    bodies = []
    for probe in load_setup(config).targets[0].probes:
        [step] = probe.draw(Random(0))  # So the provider's count of requests is a count of probes.
        usage = {"stream_options": {"include_usage": True}}
        bodies.append(
            encode(probe.request(step, conversation(step, None))) | usage | {"model": TOKENWISE_MODEL}
        )
    return bodies


def _daemon_cost(daemon, provider):
    provider.arrivals()
    before = daemon.cpu_seconds()
    time.sleep(ROUND_SECONDS)
    return (daemon.cpu_seconds() - before) / sum(map(len, provider.arrivals().values()))


async def _bare_cost(url, bodies, keep_alive, pause=0):
    """CPU seconds, frames and bytes for each request."""
    frames = size = 0
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=not keep_alive)) as session:
        before = time.process_time()
        for number in range(BARE_REQUESTS):
            async with session.post(url, json=bodies[number % len(bodies)]) as response:
                async for line in response.content:
                    if line.startswith(b"data: {"):
                        json.loads(line[6:])
                        frames += 1
                size += response.content.total_bytes
            if pause:
                await asyncio.sleep(pause)
        return [total / BARE_REQUESTS for total in (time.process_time() - before, frames, size)]


def _spread(costs):
    return f"{1000 * median(costs):.2f} ms ({1000 * min(costs):.2f} to {1000 * max(costs):.2f})"
