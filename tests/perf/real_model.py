"""The daemon watches a real model with real slips, which must not page.

    python -m tests.perf.real_model [--probes N] [further flags for llama-server]

Granite 4.0 350M runs under llama.cpp at that server's default temperature, with the config that `init`
writes. It needs `.ci/install-components granite`.
"""

import argparse
import tempfile
import time
from pathlib import Path

import yaml

from tests.real.components import LlamaServer
from tests.support.daemons import AMPLE, DaemonProcess, run_command, write_config
from tests.support.sinks import ROUTING_KEY, PagerDutySink, Sink

DEFAULT_TEMPERATURE = 0.8  # The test rig turns it down.
# Each would take one core half a minute or more.
TOO_LONG = (
    "long_context.recall_and_cache",
    "agent_loop.many_tools.128",
    "agent_loop.long_result",
    "fidelity.long_argument",
)
VERDICTS = ("pass", "fail", "inconclusive")


def watch(folder, server, pagerduty, webhook, probes):
    written, key = folder / "init.yaml", folder / "routing-key"
    run_command("init", "--base-url", server.url, "--output", written).check_returncode()
    [endpoint] = yaml.safe_load(written.read_text())["endpoints"]
    skipped = {probe: {"skip": True} for probe in TOO_LONG}
    # The short timeout ends the replies that this model would go on with until the cap.
    endpoint |= {"budget": AMPLE, "timeout": "15s", "fingerprint": False, "probes": skipped}
    key.write_text(ROUTING_KEY)
    alerting = {
        "pagerduty": {"url": pagerduty.url, "routing_key_file": str(key)},
        "webhook": {"url": webhook.url},
    }
    config = write_config(folder, [endpoint], interval="500ms", packs=[], alerting=alerting)
    with DaemonProcess(config) as daemon:
        counts = {}
        while sum(counts.values()) < probes:
            time.sleep(10)
            counts = {each: daemon.metric("kvv_probe_results_total", verdict=each) for each in VERDICTS}
            print(counts, end="\r", flush=True)
        print(f"\n{len(pagerduty.pages)} pages")
        for event in webhook.events:
            print(event["event"], event["severity"], event["summary"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probes", type=int, default=1500)
    options, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name, LlamaServer(Path(name)) as server:
        server.start("--temp", DEFAULT_TEMPERATURE, *flags, model="granite")
        with PagerDutySink() as pagerduty, Sink() as webhook:
            watch(Path(name), server, pagerduty, webhook, options.probes)


if __name__ == "__main__":
    main()
