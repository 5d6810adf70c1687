"""Measures fingerprints on the real llama.cpp server.

    python -m tests.perf.fingerprint METHOD [--only CHANGE ...] [--runs N]

Each run learns its own baselines. A change is made at a random place in a batch, and watched for three.
"""

import argparse
import asyncio
from random import Random
from tempfile import TemporaryDirectory

from kvv_probe.fingerprint.methods import Method
from kvv_probe.fingerprint.tracker import Phase
from kvv_probe.wire.client import Client, open_session
from tests.fingerprint.rig import Rig
from tests.real.components import LlamaServer
from tests.support.probing import make_target

RESTARTS = {
    "threads": "-t 2 -b 512 -ub 512",
    "uncached": "-t 1 -b 32 -ub 4 --no-cache-prompt",
    "slots": "-t 1 -tb 2 -np 2 -ub 16",
    "cache-type": "-t 2 -b 64 -ub 64 -ctk f16 -ctv f16",
    "flash": "-t 1 -b 256 -ub 32 -fa on -ctk f16 -ctv f16",
}
CHANGES = ("q4", *RESTARTS, "f16")


async def measure(server, client, target, method, changes, rng):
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

    q8 = await learn("q8") if set(changes) != {"f16"} else None
    for name in changes:
        if name == "f16":
            await change("f16 to Q8_0", await learn("f16"), Phase.CHANGED, model="q8")
        elif name == "q4":
            q4 = await change("Q8_0 to Q4_0", q8, Phase.CHANGED, model="q4")
            if q4.state.phase is Phase.CHANGED:
                await change("and back", q4, Phase.WATCHING, model="q8")
        else:
            await change(
                f"restart with {RESTARTS[name]}", q8, Phase.CHANGED, *RESTARTS[name].split(), model="q8"
            )


def batch_of(rig):
    return rig.state.collecting.size * len(rig.state.collecting.recipe.prompts)


async def main(method, only, runs):
    with TemporaryDirectory() as folder, LlamaServer(folder) as server:
        target = make_target(server.base_url, model="smol", think_mode="none")
        async with open_session() as session:
            for run in range(runs):
                await measure(server, Client(session, target.endpoint), target, method, only, Random(run))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("method", type=Method, choices=list(Method))
    parser.add_argument("--only", nargs="+", choices=CHANGES, default=CHANGES)
    parser.add_argument("--runs", type=int, default=1)
    asyncio.run(main(**vars(parser.parse_args())))
