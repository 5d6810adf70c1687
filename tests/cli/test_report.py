import asyncio
import json
import os
import re
import subprocess
from dataclasses import replace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from click.testing import CliRunner
from markdown_it import MarkdownIt

from kvv_probe.alerts.curl import curl_command
from kvv_probe.cli import main
from kvv_probe.config.endpoint import Endpoint
from kvv_probe.config.settings import load_settings
from kvv_probe.simulator import Simulator
from kvv_probe.store import incidents
from kvv_probe.store.database import opened
from kvv_probe.views import ticket
from tests.support.daemons import eventually, running, small_endpoint, write_config
from tests.support.probing import endpoint
from tests.support.processes import free_port

KEY = "a-key-for-the-ticket"
HOSTILE = "'\"$(touch pwned) `touch pwned` \\\nJSON\n```\n# <img src=x> [a](http://a.example) \x1b[2J é"


@pytest.fixture(scope="module")
def regressed(tmp_path_factory):
    """The config of a daemon that has seen a regression, and the port of its simulator."""
    port = free_port()
    entry = small_endpoint(f"http://127.0.0.1:{port}/v1", api_key_env="TICKET_KEY")
    config = write_config(tmp_path_factory.mktemp("report"), [entry])

    async def regress():
        simulator = Simulator()
        async with simulator.serving(port), running(config) as daemon:
            drift = daemon.fleet.workers["host"].drift
            await eventually(lambda: drift.state.armed)
            simulator.faults = {"k3_markup_in_content": 1}
            await eventually(lambda: drift.incidents.ongoing)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TICKET_KEY", KEY)
        asyncio.run(regress())
        yield config, port


def report(config, *words):
    return CliRunner().invoke(main, ["report", "-c", str(config), *map(str, words)])


async def shell(command, folder):
    options = {"env": os.environ | {"no_proxy": "*"}, "cwd": folder, "text": True, "timeout": 60}
    return await asyncio.to_thread(subprocess.check_output, ["sh", "-c", command], **options)


async def test_the_tickets_command_reproduces_the_fault(regressed, tmp_path):
    config, port = regressed
    text = report(config, "latest").output
    assert "Probably the tool parser" in text
    assert "## The last good run" in text
    assert "completion id" in text
    assert KEY not in text
    command = re.search(r"```sh\n(.*?)\n```", text, re.DOTALL)[1]
    assert "Bearer ${TICKET_KEY:?}" in command
    simulator = Simulator()
    async with simulator.serving(port):
        assert '"arguments"' in await shell(command, tmp_path)
        simulator.faults = {"k3_markup_in_content": 1}
        broken = await shell(command, tmp_path)
    assert '"choices"' in broken
    assert '"arguments"' not in broken


async def test_the_command_sends_the_very_request_with_secrets_from_the_environment(tmp_path, monkeypatch):
    async def echo(request):
        return web.json_response([dict(request.headers), dict(request.query), await request.json()])

    secrets = {
        "THE_KEY": "first-secret",
        "ORG": "second-secret",
        "X_TOKEN": "third-secret",
        "KEY": "fourth-secret",
    }
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    app = web.Application()
    app.router.add_post("/v1/chat/completions", echo)
    async with TestServer(app) as server:
        fields = {
            "headers_env": {"X-Org": "ORG"},
            "headers": {"X-Token": "third-secret", "X-Note": "it's $HOME"},
        }
        url = str(server.make_url("/v1?v=1&key=fourth-secret"))
        command = curl_command(
            Endpoint(**endpoint(url, api_key_env="THE_KEY", **fields)), {"prompt": HOSTILE}
        )
        headers, query, body = json.loads(await shell(command, tmp_path))
    assert "secret" not in command
    assert (query, body) == ({"v": "1", "key": "fourth-secret"}, {"prompt": HOSTILE})
    sent = [headers[name] for name in ("Authorization", "X-Org", "X-Token", "X-Note")]
    assert sent == ["Bearer first-secret", "second-secret", "third-secret", "it's $HOME"]


def test_a_providers_text_is_not_markdown(regressed):
    settings = load_settings(regressed[0])
    with opened(settings.state_dir) as db:
        found = ticket.gather(db, incidents.latest(db, 1)[0], settings.endpoints[0])
    first = found.failures[0]
    exchange = replace(first.exchanges[0], raw=HOSTILE, request_ids={"x-request-id": HOSTILE})
    failure = replace(first, findings=[(first.findings[0][0], HOSTILE, HOSTILE)], exchanges=[exchange])
    hostile = replace(found, failures=[failure], cause=found.cause._replace(text=HOSTILE), endpoint=None)
    page = MarkdownIt().render(ticket.as_markdown(hostile))
    assert "&lt;img" in page
    assert not re.search("<img|<a ", page)
    assert page.count("<h1>") == 1


def test_json_goes_to_a_file_and_the_overview_lists_the_id(regressed, tmp_path):
    config, _ = regressed
    assert report(config, "latest", "--endpoint", "host", "--json", "-o", tmp_path / "t.json").exit_code == 0
    written = json.loads((tmp_path / "t.json").read_text())
    assert written["cause"] == "tool_parser"
    assert written["failures"][0]["exchanges"][0]["curl"].startswith("curl ")
    assert report(config, written["id"]).output.startswith("# host: ")
    assert re.search(f"# Scoreboard.*{written['id']}", report(config).output, re.DOTALL)
    assert "benchmarks" in json.loads(report(config, "--json").output)


def test_bad_usage(regressed, tmp_path):
    config, _ = regressed
    for words, problem in [
        (["nope"], "no incident 'nope'"),
        (["latest", "--endpoint", "hots"], "did you mean host"),
        (["latest", "-o", config], "choose another file"),
        (["latest", "-o", tmp_path / "no" / "t.md"], "writable folder"),
    ]:
        result = report(config, *words)
        assert result.exit_code == 2
        assert problem in result.output


def test_an_endpoint_that_the_daemon_has_yet_to_watch_has_no_incidents(tmp_path):
    config = write_config(tmp_path, [endpoint(name="new")])
    with opened(tmp_path / "state", create=True):
        pass  # As `bench` leaves it.
    assert report(config, "--endpoint", "new").output.endswith("# Recent incidents\n\nNone.\n")
