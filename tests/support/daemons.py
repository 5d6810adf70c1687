"""The daemon, in this process or as the installed command."""

import asyncio
import json
import signal
import subprocess
import sys
import threading
import urllib.request
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

from kvv_probe.daemon.daemon import Daemon
from kvv_probe.simulator import Simulator
from kvv_probe.store.store import Store
from tests.support.probing import endpoint
from tests.support.processes import free_port, wait_until

COMMAND = str(Path(sys.executable).with_name("kvv-probe"))
SMALL_PACK = Path(__file__).with_name("small_pack.yaml")
AMPLE = {"tokens_per_day": 10**12}


def small_endpoint(base_url, **fields):
    """One with a handful of probes, so that its sweep takes no time."""
    return endpoint(base_url, **{"suites": ["small"], "budget": AMPLE, "fingerprint": False} | fields)


def slow_endpoint(base_url):
    """One whose only probe is a long prompt, which is outside the rotation."""
    fields = {"long_context": {"sizes": [2000]}, "probes": {"long_context.recall_and_cache": {"skip": True}}}
    return small_endpoint(base_url, suites=["long_context"], **fields)


def write_config(folder, endpoints, **settings):
    config = {
        "listen": f"127.0.0.1:{free_port()}",
        "state_dir": str(folder / "state"),
        "interval": "20ms",
        "packs": [str(SMALL_PACK)],
        "endpoints": endpoints,
    }
    path = folder / "config.yaml"
    path.with_suffix(".new").write_text(yaml.safe_dump(config | settings))
    return path.with_suffix(".new").replace(path)


@asynccontextmanager
async def running(config):
    daemon = Daemon(config)
    setup = daemon.load()
    async with daemon.running(setup, Store.open(setup.settings.state_dir)):
        yield daemon


@contextmanager
def simulating(kind=Simulator, **options):
    """A simulator, with its `url`, served from a thread for tests that block."""
    simulator, stop, started = kind(**options), threading.Event(), threading.Event()

    async def serve():
        async with simulator.serving() as simulator.url:
            started.set()
            await asyncio.to_thread(stop.wait)

    thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
    thread.start()
    started.wait()
    try:
        yield simulator
    finally:
        stop.set()
        thread.join()


async def eventually(condition, timeout=60):
    async with asyncio.timeout(timeout):
        while not (value := condition()):  # noqa: ASYNC110 - There is no event to wait on.
            await asyncio.sleep(0.01)
    return value


def total(exposition, name, **labels):
    """The sum of a metric's series that have these labels."""
    samples = [sample for family in text_string_to_metric_families(exposition) for sample in family.samples]
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def run_command(*arguments, **options):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options
    )


class DaemonProcess:
    def __init__(self, config, *flags, env=None, command=(COMMAND,)):
        self.address = yaml.safe_load(config.read_text())["listen"]
        self.log = config.with_name("daemon.log")
        with self.log.open("a") as log:
            arguments = [*command, "run", "--config", str(config), *flags]
            self.process = subprocess.Popen(arguments, stdout=log, stderr=log, env=env)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def get(self, path):
        """The body, or "" while it does not answer 200."""
        try:
            with urllib.request.urlopen(f"http://{self.address}{path}", timeout=30) as response:
                return response.read().decode()
        except OSError:
            return ""

    def metric(self, name, **labels):
        return total(self.get("/metrics"), name, **labels)

    def status(self):
        return json.loads(self.get("/api/v1/status"))

    def wait_for(self, name, value=1, timeout=60, **labels):
        wait_until(
            lambda: self.get("/readyz") and self.metric(name, **labels) == value, timeout, f"{name} {labels}"
        )

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()
