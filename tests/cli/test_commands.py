import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from kvv_probe.cli import COMMANDS, main
from kvv_probe.schedule import forecast
from tests.support.daemons import slow_endpoint, small_endpoint, write_config


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    assert invoke(name, "--help").exit_code == 0


def test_help_loads_none_of_the_heavy_libraries():
    code = "import sys, kvv_probe.cli as c; c.main(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"aiohttp", "pydantic", "rich"} & set(loaded)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "--fault", "empty_tool_call"], "did you mean empty_tool_calls"),
        (["simulate", "--fault", "empty_tool_calls=5%"], "a number from 0 to 1"),
        (["run", "--shards", "2", "--shard", "pod-2"], "below --shards"),
        (["run", "--config", "absent.yaml"], "absent.yaml"),
        (["demo", "--listen", "nowhere"], "HOST:PORT"),
    ],
)
def test_bad_usage_is_explained(arguments, message):
    result = invoke(*arguments)
    assert (result.exit_code, message in result.output) == (2, True)


@pytest.mark.parametrize("command", [["status"], ["accept"], ["baseline", "export"]])
def test_commands_on_state_say_when_there_is_none(tmp_path, command):
    result = invoke(*command, "--config", write_config(tmp_path, [small_endpoint("http://127.0.0.1:1/v1")]))
    assert (result.exit_code, "no database here yet" in result.output) == (2, True)
    assert not (tmp_path / "state").exists()


def test_plan_prices_a_day_and_finds_larger_drops_sooner(tmp_path, monkeypatch):
    monkeypatch.setattr(forecast, "TRIALS", 5)
    endpoint = small_endpoint("http://127.0.0.1:1/v1", prices={"input": 1000, "output": 1000})
    result = invoke("plan", "--config", write_config(tmp_path, [endpoint], interval="60s"))
    tokens, cost = re.search(r"Per day .* ([\d,]+) tokens; cost ([\d,.]+)", result.output).groups()
    assert float(cost.replace(",", "")) == pytest.approx(int(tokens.replace(",", "")) / 1000, abs=0.01)
    small, _, large = map(int, re.findall(r"detected in (\d+) minutes", result.output))
    assert 2 <= large < small


def test_plan_prices_an_endpoint_with_only_slow_probes(tmp_path):
    result = invoke("plan", "--config", write_config(tmp_path, [slow_endpoint("http://127.0.0.1:1/v1")]))
    assert result.exit_code == 0
    assert re.search(r"Per day +1 requests", result.output)
    assert "detected" not in result.output
