"""How long the status page takes with many endpoints, each with the shipped probes.

python -m tests.perf.status_page [ENDPOINTS]
"""

import asyncio
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from kvv_probe.simulator import Simulator
from kvv_probe.telemetry.logs import configure_logs
from tests.support.daemons import running, write_config
from tests.support.probing import endpoint
from tests.web.rig import site_of

REPEATS = 5


async def measure(count, folder):
    async with Simulator().serving() as url:
        endpoints = [endpoint(url, name=f"host-{number}") for number in range(count)]
        config = write_config(folder, endpoints, interval="1h", packs=[])
        async with running(config) as daemon, site_of(daemon) as site:
            await daemon.fleet.stop(0)  # Else the probes' work would be counted too.
            for path in ("/", "/endpoints/host-0", "/api/v1/status"):
                costs = []
                for _ in range(REPEATS):
                    started = time.process_time()
                    response, text = await site.get(path)
                    costs.append(time.process_time() - started)
                assert response.ok
                print(f"{path}: {statistics.median(costs):.3f} s of CPU, {len(text) / 1000:.0f} kB")


if __name__ == "__main__":
    configure_logs("error")
    with TemporaryDirectory() as folder:
        asyncio.run(measure(int(sys.argv[1]) if sys.argv[1:] else 1000, Path(folder)))
