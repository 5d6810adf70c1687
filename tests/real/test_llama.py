"""The installed command against a real llama.cpp server, a real Prometheus and a real Alertmanager."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.real.components import Alertmanager, LlamaServer, Prometheus, program
from tests.support.daemons import DaemonProcess, run_command, small_endpoint, write_config
from tests.support.processes import wait_until
from tests.support.sinks import ROUTING_KEY, RULES, PagerDutySink, fast_alertmanager_config

pytestmark = pytest.mark.real
PATIENCE = 300


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A healthy server under watch, with both paging routes. Each test leaves it so."""
    folder = tmp_path_factory.mktemp("llama")
    with ExitStack() as stack:
        llama = stack.enter_context(LlamaServer(folder))
        llama.start()
        direct, routed = stack.enter_context(PagerDutySink()), stack.enter_context(PagerDutySink())
        endpoint = small_endpoint(
            llama.base_url, name="smol", model="smol", think_mode="none", suites=["smol"]
        )
        config = write_config(
            folder,
            [endpoint],
            interval="1s",
            packs=[str(Path(__file__).with_name("llama_pack.yaml"))],
            # Restarts are outages, which these tests are not about.
            detection={"severity": {"unavailable": "info"}, "keep_open_for": "5s"},
            alerting={"pagerduty": {"routing_key_env": "ROUTING_KEY", "url": direct.url}},
        )
        environment = os.environ | {"ROUTING_KEY": ROUTING_KEY}
        daemon = stack.enter_context(DaemonProcess(config, env=environment))
        alertmanager = stack.enter_context(Alertmanager(folder, fast_alertmanager_config(routed)))
        prometheus = stack.enter_context(Prometheus(folder, [daemon.address], [RULES], alertmanager))
        rig = SimpleNamespace(**locals())
        see_more(rig, 12, "good")
        yield rig


def promql(rig, query):
    return sum(float(each["value"][1]) for each in rig.prometheus.query(query))


def see_more(rig, count, outcome, signal="tool_call_accuracy"):
    query = f'kvv_probe_observations_total{{target="smol",signal="{signal}",outcome="{outcome}"}}'
    goal = promql(rig, query) + count
    wait_until(lambda: promql(rig, query) >= goal, PATIENCE, f"{count} more {outcome} {signal}")


def regressed(rig):
    return promql(rig, 'kvv_probe_incidents_open{kind="regression"}')


def test_tool_calls_pass_and_the_metrics_are_clean(rig):
    assert promql(rig, 'kvv_probe_results_total{verdict="pass"}') >= 12
    assert promql(rig, 'kvv_probe_results_total{verdict="fail"}') == 0
    linted = subprocess.run(
        [program("promtool"), "check", "metrics"],
        input=rig.daemon.get("/metrics"),
        text=True,
        capture_output=True,
    )
    assert (linted.returncode, linted.stdout + linted.stderr) == (0, "")
    checked = run_command(
        "check", "--config", rig.config, "--json", rig.folder / "check.json", env=rig.environment
    )
    assert checked.returncode == 0, checked.stdout
    assert len(json.loads((rig.folder / "check.json").read_text())["results"]) == 2


def test_a_plain_restart_opens_no_regression(rig):
    rig.llama.restart()
    see_more(rig, 6, "good")
    assert promql(rig, 'max_over_time(kvv_probe_incidents_open{kind="regression"}[1h])') == 0


def test_a_tool_parser_turned_off_pages_once_by_each_route_and_resolves(rig):
    routes = (rig.direct, rig.routed)
    for route in routes:
        route.events.clear()
    rig.llama.restart("--skip-chat-parsing")
    see_more(rig, 1, "bad", "empty_tool_calls")
    wait_until(lambda: all(route.triggers for route in routes), PATIENCE, "a page by both routes")
    see_more(rig, 3, "bad", "empty_tool_calls")
    rig.llama.restart()
    wait_until(lambda: all(route.resolves for route in routes), PATIENCE, "a resolve by both routes")
    see_more(rig, 3, "good")
    for route in routes:
        [trigger], [resolve] = route.triggers, route.resolves
        assert "tool parser" in trigger["payload"]["summary"].replace("_", " ")
        assert resolve["dedup_key"] == trigger["dedup_key"]


def test_a_wrong_chat_template_opens_an_incident_that_closes_when_it_is_restored(rig):
    assert not regressed(rig)
    rig.llama.restart("--chat-template", "chatml", template=None)
    wait_until(lambda: regressed(rig) == 1, PATIENCE, "an incident")
    assert promql(rig, "kvv_probe_regressed") >= 1
    rig.llama.restart()
    wait_until(lambda: regressed(rig) == 0, PATIENCE, "its recovery")
