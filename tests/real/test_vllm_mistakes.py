"""One real vLLM under watch, restarted with each common mistake. `check` and the page must name the flag."""

import os
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.real.engines import MODEL, Vllm
from tests.support.daemons import AMPLE, DaemonProcess, run_command, write_config
from tests.support.processes import wait_until
from tests.support.sinks import ROUTING_KEY, PagerDutySink

pytestmark = pytest.mark.real
PATIENCE = 300

AUTO = "--enable-auto-tool-choice"
TOOLS, REASONING = (AUTO, "--tool-call-parser", "kimi_k3"), ("--reasoning-parser", "kimi_k3")
MISTAKES = {
    "no tool flags": (REASONING, " ".join(TOOLS)),
    "the wrong tool parser": ((AUTO, "--tool-call-parser", "hermes", *REASONING), " ".join(TOOLS)),
    "no reasoning parser": (TOOLS, " ".join(REASONING)),
    "the wrong reasoning parser": ((*TOOLS, "--reasoning-parser", "kimi_k2"), " ".join(REASONING)),
    "a context that refuses the probes": ((*Vllm.HEALTHY, "--max-model-len", "4096"), "--max-model-len"),
    "a context that just holds them": ((*Vllm.HEALTHY, "--max-model-len", "8192"), "--max-model-len"),
    "images turned off": ((*Vllm.HEALTHY, "--limit-mm-per-prompt", '{"image": 0}'), "--limit-mm-per-prompt"),
}
CURES = {cure for _, cure in MISTAKES.values()}


def cures_in(text):
    return {cure for cure in CURES if cure in text}


def init(server, config):
    made = run_command("init", "--base-url", server.base_url, "--output", config)
    assert made.returncode == 0, made.stdout + made.stderr
    return config


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A healthy server, and a daemon with the config that `init` wrote. Each test leaves them so."""
    folder = tmp_path_factory.mktemp("vllm")
    with ExitStack() as stack:
        server, pager = stack.enter_context(Vllm(folder)), stack.enter_context(PagerDutySink())
        server.start(*Vllm.HEALTHY)
        [endpoint] = yaml.safe_load(init(server, folder / "init.yaml").read_text())["endpoints"]
        config = write_config(
            folder,
            [endpoint | {"budget": AMPLE}],
            packs=[],
            # Restarts are outages, which these tests are not about.
            detection={"severity": {"unavailable": "info"}, "keep_open_for": "1s"},
            alerting={"pagerduty": {"routing_key_env": "ROUTING_KEY", "url": pager.url}},
        )
        daemon = stack.enter_context(DaemonProcess(config, env=os.environ | {"ROUTING_KEY": ROUTING_KEY}))
        daemon.wait_for("kvv_probe_armed", timeout=PATIENCE)
        yield SimpleNamespace(server=server, pager=pager, daemon=daemon)


def watch(rig, probes):
    def judged():
        return sum(rig.daemon.metric("kvv_probe_results_total", verdict=each) for each in ("pass", "fail"))

    goal = judged() + probes
    wait_until(lambda: judged() >= goal, PATIENCE, f"{probes} more probes", pause=1)


def test_a_healthy_server_is_watched_for_1500_probes_with_no_page(rig):
    watch(rig, 1500)
    [status] = rig.daemon.status()["endpoints"]
    assert rig.pager.events == []
    assert [each for each in status["incidents"] if each["kind"] != "shift"] == []
    assert set(status["nonconforming"].values()) == {"known_defect"}


def test_without_a_config_check_calls_nothing_broken_and_points_to_init(rig):
    checked = run_command(
        "check", env=os.environ | {"KIMI_BASE_URL": rig.server.base_url, "MODEL_NAME": MODEL}
    )
    assert "DIFFERS from Moonshot" in checked.stdout
    assert "kvv-probe init --base-url" in checked.stdout
    assert not {"BROKEN", "MODEL", "FAILED"} & {
        line.partition(":")[0] for line in checked.stdout.splitlines()[:-2]
    }
    assert len(checked.stdout.splitlines()) <= 60


def test_the_example_config_passes(rig, tmp_path):
    example = (Path(__file__).parents[2] / "config/vllm.yaml").read_text()
    (tmp_path / "vllm.yaml").write_text(example.replace("http://127.0.0.1:8000/v1", rig.server.base_url))
    checked = run_command("check", "--config", tmp_path / "vllm.yaml")
    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize("mistake", MISTAKES)
def test_check_and_the_one_page_name_the_flag(rig, tmp_path, mistake):
    flags, cure = MISTAKES[mistake]
    rig.pager.pages.clear()
    try:
        rig.server.restart(*flags)
        wait_until(lambda: rig.pager.pages, PATIENCE, "a page")
        # `init` meets the server already misconfigured, and must waive none of it.
        checked = run_command("check", "--config", init(rig.server, tmp_path / "kvv.yaml"))
        watch(rig, 120)
    finally:
        rig.server.restart(*Vllm.HEALTHY)
        wait_until(lambda: not rig.pager.open_alerts, PATIENCE, "the resolve")
    assert (checked.returncode, cures_in(checked.stdout)) == (1, {cure}), checked.stdout
    assert len(checked.stdout.splitlines()) <= 60
    assert [cures_in(each["payload"]["summary"]) for each in rig.pager.pages] == [{cure}], rig.pager.pages
