"""Shipped tool-call probes on a real model that is trained for tools, under llama.cpp."""

import pytest
import yaml

from tests.probes.rig import not_passed
from tests.real.components import LlamaServer
from tests.support.daemons import run_command
from tests.support.probing import make_target, run_probes

pytestmark = pytest.mark.real

SAMPLE = (
    "tool_call_json_schema.basic.object",
    "tool_call_json_schema.enum.strings",
    "agent_loop.round_trip",
    "agent_loop.parallel_calls.stream",
    "agent_loop.no_arguments_alone",
    "tool_trigger.due.weather",
)


@pytest.fixture(scope="module")
def granite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("granite")
    with LlamaServer(folder) as server:
        server.start(model="granite")
        server.config = folder / "kvv.yaml"
        assert run_command("init", "--base-url", server.url, "--output", server.config).returncode == 0
        yield server


async def test_the_sample_passes(granite):
    [written] = yaml.safe_load(granite.config.read_text())["endpoints"]
    target = make_target(**written | {"think_mode": None})
    # Seeded, since so small a model slips on some values.
    results = [result for pattern in SAMPLE for result in await run_probes(target, pattern)]
    assert (written["engine"], len(results), not_passed(results)) == ("llama.cpp", 8, {})


def test_it_fails_with_the_parser_off_and_names_the_flag(granite):
    granite.restart("--skip-chat-parsing", model="granite")
    checked = run_command("check", "--config", granite.config, *(f"--probe={each}" for each in SAMPLE))
    assert (checked.returncode, "FAILED: 0 pass, 8 fail" in checked.stdout) == (1, True), checked.stdout
    assert "remove --skip-chat-parsing" in checked.stdout
