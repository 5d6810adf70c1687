"""A provider and a daemon, each in its own process, and what Linux says of the daemon's."""

import json
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.perf.footprint.provider import ENDPOINT_HEADER
from tests.support.daemons import DaemonProcess, write_config
from tests.support.processes import free_port, wait_until

# Loaded into the daemon, because tasks cannot be counted from outside.
TASK_COUNTER = """
import pathlib, signal, sys
report = pathlib.Path(__file__).with_name("tasks")
signal.signal(signal.SIGUSR1, lambda *_: report.write_text(str(len(sys.modules["asyncio"].all_tasks()))))
"""


class Provider:
    def __init__(self, port):
        self.root = f"http://127.0.0.1:{port}"

    def endpoints(self, count, **fields):
        """Each has a made-up key of its own, since every key adds to the work of redaction."""
        keys = {f"host-{number}": f"FOOTPRINT_KEY_{number}" for number in range(count)}
        os.environ.update({variable: f"sk-{secrets.token_hex(24)}" for variable in keys.values()})
        shared = {"base_url": f"{self.root}/v1", "model": "kimi-k3"} | fields
        return [
            {"name": name, "api_key_env": key, "headers": {ENDPOINT_HEADER: name}} | shared
            for name, key in keys.items()
        ]

    def arrivals(self):
        """By endpoint, since the last call. None while the provider is not up."""
        with suppress(OSError), urllib.request.urlopen(f"{self.root}/arrivals") as response:
            return json.load(response)


@contextmanager
def providing(*faults):
    port = free_port()
    with subprocess.Popen([sys.executable, "-m", f"{__package__}.provider", str(port), *faults]) as process:
        try:
            provider = Provider(port)
            wait_until(lambda: provider.arrivals() is not None, 60, "the provider")
            yield provider
        finally:
            process.kill()


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


class MeasuredDaemon(DaemonProcess):
    """`kvv-probe run` with the shipped probes alone, ready by the time that it is made."""

    def __init__(self, folder, endpoints, **settings):
        self.folder = folder
        config = write_config(folder, endpoints, **{"packs": []} | settings)
        (folder / "sitecustomize.py").write_text(TASK_COUNTER)
        started = time.monotonic()
        path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
        super().__init__(config, env=os.environ | {"PYTHONPATH": path})
        try:
            wait_until(lambda: self.get("/readyz"), 180, "the daemon")
        except BaseException:
            self.kill()
            raise
        self.start_seconds = time.monotonic() - started
        self._proc = Path(f"/proc/{self.process.pid}")

    def cpu_seconds(self):
        """User and system time of all threads."""
        user, system = (self._proc / "stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, field="VmRSS"):
        return int(re.search(rf"{field}:\s*(\d+)", (self._proc / "status").read_text())[1]) / 1024

    def database_megabytes(self):
        return sum(file.stat().st_size for file in (self.folder / "state").glob("*.db*")) / 2**20

    def sockets(self):
        count = 0
        for descriptor in (self._proc / "fd").iterdir():
            with suppress(FileNotFoundError):
                count += descriptor.readlink().name.startswith("socket:")
        return count

    def tasks(self):
        report = self.folder / "tasks"
        report.write_text("")
        self.process.send_signal(signal.SIGUSR1)
        return int(wait_until(report.read_text, 30, "the count of tasks"))

    def stop_seconds(self):
        started = time.monotonic()
        assert self.terminate() == 0
        return time.monotonic() - started

    def results(self, verdicts="pass|fail|inconclusive"):
        return add_up(self.get("/metrics"), "kvv_probe_results_total", f'verdict="(?:{verdicts})"')


def add_up(exposition, name, labels=""):
    """Far quicker than parsing 200,000 series, which would take CPU from what is being measured."""
    return sum(map(float, re.findall(rf"\n{name}(?:{{[^}}]*{labels}[^}}]*}})? (\S+)", exposition)))
