"""Many endpoints at the default interval, scraped throughout."""

import sqlite3
import time
from bisect import bisect_left
from contextlib import closing

from kvv_probe.store.database import FILE_NAME
from tests.perf.footprint.rig import MeasuredDaemon, add_up, providing, scratch
from tests.perf.footprint.single import seasoned

INTERVAL = 60
SCRAPE_EVERY = 15
ON_TIME_SECONDS = 1


def steady():
    with providing() as provider:
        for count in (100, 1000):
            with scratch() as folder:
                with seasoned(provider, folder) as daemon:
                    daemon.terminate()
                _copy_first_endpoint(folder / "state" / FILE_NAME, count)
                _watch(provider, folder, count, armed=count)


def warm_up():
    with providing() as provider, scratch() as folder:
        _watch(provider, folder, 1000, armed=0)


def _copy_first_endpoint(database, count):
    with closing(sqlite3.connect(database)) as db, db:
        # It spent a day's budget and more in its hurry.
        db.execute("DELETE FROM state WHERE key LIKE 'spend/%'")
        for table in ("state", "successes", "benchmark_samples"):
            columns = ", ".join(name for _, name, *_ in db.execute(f"PRAGMA table_info({table})"))
            copy = (
                f"INSERT INTO {table} SELECT {columns.replace('target', '?')} FROM {table} WHERE target = ?"
            )
            db.executemany(copy, [(f"host-{number}", "host-0") for number in range(1, count)])


def _watch(provider, folder, count, armed):
    """Two intervals. CPU is taken from the second, when every endpoint has had its first tick."""
    with MeasuredDaemon(folder, provider.endpoints(count), interval=INTERVAL) as daemon:
        provider.arrivals()
        began, cpu, scrapes = time.time(), [], []
        for number in range(1, 2 * INTERVAL // SCRAPE_EVERY + 1):
            asked = time.time()
            exposition = daemon.get("/metrics")
            scrapes.append(time.time() - asked)
            time.sleep(max(0, began + number * SCRAPE_EVERY - time.time()))
            cpu.append(daemon.cpu_seconds())
        ended, arrivals = time.time(), provider.arrivals()
        assert add_up(exposition, "kvv_probe_armed") == armed
        assert not add_up(exposition, "kvv_probe_failures_total")
        share = (cpu[-1] - cpu[-1 - INTERVAL // SCRAPE_EVERY]) / INTERVAL
        rate = sum(at > ended - INTERVAL for times in arrivals.values() for at in times) / INTERVAL
        print(f"{count} endpoints: {share:.1%} of a core at {rate:.1f} requests a second")
        print(f"  memory: {daemon.megabytes():.0f} MB, peak {daemon.megabytes('VmHWM'):.0f}")
        print(f"  database: {daemon.database_megabytes():.0f} MB")
        print(f"  scrape: {len(exposition) / 2**20:.1f} MB, in {min(scrapes):.2f} to {max(scrapes):.2f} s")
        started = add_up(exposition, "kvv_probe_start_delay_seconds_count")
        on_time = add_up(exposition, "kvv_probe_start_delay_seconds_bucket", f'le="{ON_TIME_SECONDS}.0"')
        print(f"  on time by the daemon's metric: {on_time / started:.2%} of {started:.0f}")
        delays = _delays(arrivals, count, began, ended)
        print(
            f"  on time at the provider: {bisect_left(delays, ON_TIME_SECONDS) / len(delays):.2%}"
            f" of {len(delays)}; 99% within {delays[int(0.99 * len(delays))]:.3f} s, all {delays[-1]:.3f} s"
        )
        print(f"  start: {daemon.start_seconds:.1f} s; stop: {daemon.stop_seconds():.1f} s")


def _delays(arrivals, count, began, ended):
    """From each tick to its endpoint's next request, in order, on no word of the daemon's.

    Ticks are spread evenly in the config's order. Less that spread, punctual requests pile up at one
    moment, soon after the daemon is ready, which tells when the first tick fell.
    """
    shifted = [
        [at - INTERVAL * number / count for at in arrivals.get(f"host-{number}", ())]
        for number in range(count)
    ]
    early = sorted(at for times in shifted for at in times if abs(at - began) < 3)
    first_tick = max(early, key=lambda at: bisect_left(early, at + 0.05) - bisect_left(early, at)) - 0.005
    ticks = [
        (times, tick)
        for number, times in enumerate(shifted)
        for tick in (first_tick, first_tick + INTERVAL)
        if began < tick + INTERVAL * number / count < ended - 5
    ]
    return sorted(next((at - tick for at in times if at >= tick), INTERVAL) for times, tick in ticks)
