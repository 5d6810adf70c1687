"""What one endpoint costs, with the default probes, benchmarks and fingerprint."""

import re
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from statistics import median

from kvv_probe.simulator import FAULTS
from tests.perf.footprint.rig import MeasuredDaemon, providing, scratch
from tests.support.daemons import AMPLE, COMMAND
from tests.support.processes import wait_until

PROBES = 2000  # Nearly a day and a half at the default interval.
BAD_CASE_PROBES, BAD_CASE_RATE = 1500, 0.02
FAULTS_THAT_WAIT = ("stall", "http_429")
IDLE_SECONDS = 30


@contextmanager
def seasoned(provider, folder, probes=PROBES):
    """A daemon that has watched one endpoint for a while, hurried along by a short interval."""
    endpoints = provider.endpoints(1, budget=AMPLE, prices={"input": 3, "output": 15}, timeout="5s")
    with MeasuredDaemon(folder, endpoints, interval="5ms") as daemon:
        while daemon.results() < probes:
            time.sleep(1)
        yield daemon


def memory():
    with providing() as provider, scratch() as folder:
        with seasoned(provider, folder) as daemon:
            for page in ("/", "/endpoints/host-0", "/runbook", "/api/v1/status"):
                assert daemon.get(page)
            print(f"after {PROBES} probes: {daemon.megabytes():.1f} MB, peak {daemon.megabytes('VmHWM'):.1f}")
            print(f"of which shared with other processes at most: {daemon.megabytes('RssFile'):.1f} MB")
            print(f"database: {daemon.database_megabytes():.1f} MB; stop: {daemon.stop_seconds():.1f} s")
        with MeasuredDaemon(folder, provider.endpoints(1, budget=AMPLE), interval="60s") as daemon:
            wait_until(daemon.results, 60, "the first probe")
            before = daemon.cpu_seconds()
            time.sleep(IDLE_SECONDS)
            share = (daemon.cpu_seconds() - before) / IDLE_SECONDS
            print(f"at the default interval: {share:.2%} of a core; start: {daemon.start_seconds:.1f} s")


def series():
    every_fault = [f"{name}={BAD_CASE_RATE}" for name in FAULTS if name not in FAULTS_THAT_WAIT]
    for case, faults, probes in (("healthy", [], PROBES), ("many faults", every_fault, BAD_CASE_PROBES)):
        with (
            providing(*faults) as provider,
            scratch() as folder,
            seasoned(provider, folder, probes) as daemon,
        ):
            names = Counter(re.findall(r'(?m)^kvv_probe_(\w+){.*target="', daemon.get("/metrics")))
            print(f"{case}: {names.total()} series; most are {dict(names.most_common(8))}")


def help_time():
    seconds = []
    for _ in range(21):
        started = time.monotonic()
        subprocess.run([COMMAND, "--help"], check=True, stdout=subprocess.DEVNULL)
        seconds.append(time.monotonic() - started)
    print(f"median {median(seconds):.3f} s, slowest {max(seconds):.3f} s")
