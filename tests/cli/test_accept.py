import asyncio
import shutil

import pytest
from click.testing import CliRunner

from kvv_probe.cli import accept, main
from kvv_probe.simulator import Simulator
from kvv_probe.store import requests
from kvv_probe.store.database import opened
from tests.support.daemons import eventually, running, small_endpoint, write_config


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """The folder of a daemon that saw `good` stay well, `bad` regress, and `born` broken from the start."""
    folder = tmp_path_factory.mktemp("accept")

    async def watch():
        bad, born = Simulator(), Simulator()
        born.faults = {"k3_markup_in_content": 1}
        async with Simulator().serving() as first, bad.serving() as second, born.serving() as third:
            urls = {"good": first, "bad": second, "born": third}
            config = write_config(folder, [small_endpoint(url, name=name) for name, url in urls.items()])
            async with running(config) as daemon:
                workers = daemon.fleet.workers
                await eventually(lambda: all(each.drift.state.armed for each in workers.values()))
                bad.faults = born.faults
                await eventually(lambda: workers["bad"].drift.incidents.ongoing)

    asyncio.run(watch())
    return folder


@pytest.fixture
def run(watched, tmp_path, monkeypatch):
    shutil.copytree(watched / "state", tmp_path / "state")

    def run(*words, terminal, typed=None):
        monkeypatch.setattr(accept, "_on_terminal", lambda: terminal)
        result = CliRunner().invoke(
            main,
            ["accept", "-c", str(watched / "config.yaml"), *words],
            input=typed,
            env={"KVV_PROBE_STATE_DIR": str(tmp_path / "state")},
        )
        with opened(tmp_path / "state") as db:
            return result.exit_code, list(requests.waiting_accepts(db)), result.stderr

    return run


def test_a_healthy_endpoint_is_accepted_without_a_word(run):
    assert run("good", terminal=True) == (0, ["good"], "")


@pytest.mark.parametrize(("typed", "outcome"), [("y\n", (0, ["bad"])), ("\n", (1, []))])
def test_on_a_terminal_it_says_how_bad_and_asks(run, typed, outcome):
    code, queued, said = run("bad", terminal=True, typed=typed)
    assert (code, queued) == outcome
    assert all(part in said for part in ("is open", "Accept it as normal?"))


@pytest.mark.parametrize(("flags", "terminal"), [([], False), (["--yes"], True)])
@pytest.mark.parametrize(("name", "warning"), [("bad", "is open"), ("born", "have never conformed")])
def test_elsewhere_or_with_yes_it_warns_and_goes_on(run, flags, terminal, name, warning):
    code, queued, said = run(name, *flags, terminal=terminal)
    assert (code, queued) == (0, [name])
    assert warning in said
    assert "?" not in said
