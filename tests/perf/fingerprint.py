"""Measures fingerprints on the real llama.cpp server: python -m tests.perf.fingerprint METHOD [RUNS]

Each run learns its own baselines. A change is made at a random place in a batch.
"""

import asyncio
import sys
from random import Random
from tempfile import TemporaryDirectory

from kvv_probe.fingerprint.methods import Method
from kvv_probe.fingerprint.tracker import Phase
from kvv_probe.wire.client import Client, open_session
from tests.fingerprint.rig import Rig
from tests.real.components import LlamaServer
from tests.support.probing import make_target

RESTARTS = (
    "-t 2 -b 512 -ub 512",
    "-t 1 -b 32 -ub 4 --no-cache-prompt",
    "-t 1 -tb 2 -np 2 -ub 16",
    "-t 2 -b 64 -ub 64 -ctk f16 -ctv f16",
    "-t 1 -b 256 -ub 32 -fa on -ctk f16 -ctv f16",
)


async def measure(server, client, target, method, rng):
    async def learn(model):
        server.restart(model=model)
        rig = Rig(target, client.chat)
        earlier = list(Method)[: list(Method).index(method)]
        rig.state.ruled_out = dict.fromkeys(earlier, "not under test")
        await rig.learn()
        assert rig.state.method is method, rig.state.ruled_out
        tokens = sum(sum(exchange.tokens) for exchange in rig.exchanges)
        print(f"{model}: learned in {len(rig.exchanges)} requests, {tokens} tokens", flush=True)
        await rig.until(Phase.CHANGED, rng.randrange(batch_of(rig)))
        return rig

    async def change(label, rig, until, *flags, model):
        server.restart(*flags, model=model)
        rig = rig.fork()
        sent = await rig.until(until, 3 * batch_of(rig))
        outcome = (
            f"{until} after {sent} requests" if sent else f"not {until} in {len(rig.exchanges)} requests"
        )
        print(f"  {label}: {outcome}; distances {[round(each, 3) for each in rig.distances]}", flush=True)
        return rig

    q8 = await learn("q8")
    q4 = await change("Q8_0 to Q4_0", q8, Phase.CHANGED, model="q4")
    if q4.state.phase is Phase.CHANGED:
        await change("and back", q4, Phase.WATCHING, model="q8")
    for flags in RESTARTS:
        await change(f"restart with {flags}", q8, Phase.CHANGED, *flags.split(), model="q8")
    await change("f16 to Q8_0", await learn("f16"), Phase.CHANGED, model="q8")


def batch_of(rig):
    return rig.state.survey.size * len(rig.state.survey.recipe.prompts)


async def main(method, runs=1):
    with TemporaryDirectory() as folder, LlamaServer(folder) as server:
        target = make_target(server.base_url, model="smol", think_mode="none")
        async with open_session() as session:
            for run in range(int(runs)):
                await measure(server, Client(session, target.endpoint), target, Method(method), Random(run))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
