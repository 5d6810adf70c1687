import pytest
from click.testing import CliRunner

from kvv_probe.cli import main
from tests.support.daemons import write_config
from tests.support.probing import endpoint
from tests.support.sinks import ROUTING_KEY, PagerDutySink, Sink


def send(folder, alerting, *words):
    config = write_config(folder, [endpoint()], alerting=alerting)
    return CliRunner().invoke(main, ["test-alert", "-c", str(config), *words], env={"KEY": ROUTING_KEY})


def test_each_receiver_is_tried_and_a_failure_is_told(tmp_path):
    with PagerDutySink() as pagerduty, Sink() as slack, Sink() as manager:
        slack.script = [(404, {}, "no_service")]
        alerting = {
            "pagerduty": {"routing_key_env": "KEY", "url": pagerduty.url},
            "slack": {"url": slack.url},
            "alertmanager": {"urls": [manager.url, f"{manager.url}/api/v2/alerts"]},
        }
        result = send(tmp_path, alerting)
        assert result.exit_code == 1
        assert result.output.splitlines() == [
            "pagerduty: delivered",
            "alertmanager: delivered",
            "alertmanager-2: delivered",
            "slack: refused: HTTP 404 no_service",
        ]
        assert (len(pagerduty.triggers), pagerduty.open_alerts) == (1, set())
        assert set(manager.paths) == {"/hook/api/v2/alerts"}
        assert send(tmp_path, alerting, "--receiver", "slack", "--hold", "1ms").exit_code == 0
        assert (len(pagerduty.events), len(slack.events)) == (2, 2)


@pytest.mark.parametrize(
    ("words", "problem"), [("--receiver slak", "did you mean slack"), ("--hold long", "not a duration")]
)
def test_bad_usage(tmp_path, words, problem):
    with Sink() as slack:
        result = send(tmp_path, {"slack": {"url": slack.url}}, *words.split())
    assert (result.exit_code, slack.attempts) == (2, 0)
    assert problem in result.output


def test_no_receiver_is_an_error_and_not_a_success(tmp_path):
    assert send(tmp_path, {}).exit_code == 2
