"""`kill -9` at 50 random moments. It needs no outside program, but takes too long for the plain run."""

import time
from contextlib import closing
from random import Random

import pytest

from kvv_probe.store import incidents, state
from kvv_probe.store.database import connect
from tests.support.daemons import DaemonProcess, simulating, small_endpoint, write_config
from tests.support.processes import wait_until
from tests.support.sinks import ROUTING_KEY, PagerDutySink

pytestmark = pytest.mark.real


def stored(folder):
    with closing(connect(folder / "state", as_daemon=True)) as db:
        return state.load_drift(state.documents(db, "host")), {each.id for each in incidents.latest(db, 1000)}


def paged(pager):
    return {each["payload"]["custom_details"]["Incident"] for each in pager.triggers}


def test_no_incident_baseline_or_page_is_lost(tmp_path, monkeypatch):
    rng, shown = Random(0), set()
    monkeypatch.setenv("ROUTING_KEY", ROUTING_KEY)
    with simulating() as simulator, PagerDutySink() as pager:
        alerting = {"pagerduty": {"routing_key_env": "ROUTING_KEY", "url": pager.url}}
        config = write_config(
            tmp_path,
            [small_endpoint(simulator.url)],
            interval="5ms",
            alerting=alerting,
            detection={"keep_open_for": "1ms"},
        )
        with DaemonProcess(config) as daemon:
            daemon.wait_for("kvv_probe_armed")
            daemon.terminate()
        for round_ in range(50):
            learned = stored(tmp_path)[0].pool("tool_call_accuracy").baseline.tally.total
            simulator.faults = {"empty_tool_calls": 1} if round_ % 6 < 2 else {}
            pager.down = rng.random() < 0.5
            with DaemonProcess(config) as daemon:
                wait_until(lambda: daemon.get("/readyz"), 60, "the daemon")
                time.sleep(rng.uniform(0, 0.8))
                shown |= {each["id"] for each in daemon.status()["endpoints"][0]["incidents"]}
            drift, kept = stored(tmp_path)
            assert drift.armed
            assert drift.pool("tool_call_accuracy").baseline.tally.total >= learned
            assert shown <= kept
        simulator.faults, pager.down = {}, False
        with DaemonProcess(config) as daemon:
            daemon.wait_for("kvv_probe_incidents_open", 0)
            kept = stored(tmp_path)[1]
            wait_until(lambda: paged(pager) == kept and not pager.open_alerts, 60, "every page and resolve")
    assert len(kept) >= 3
