import time

import pytest
from click.testing import CliRunner

from kvv_probe.cli import main
from kvv_probe.store import silences
from kvv_probe.store.database import connect, opened
from tests.support.daemons import write_config
from tests.support.probing import endpoint


@pytest.fixture
def silence(tmp_path):
    config = write_config(tmp_path, [endpoint(name="together"), endpoint(name="gateway", provider="*")])
    connect(tmp_path / "state").close()
    return lambda *words: CliRunner().invoke(main, ["silence", "-c", str(config), *words])


def test_a_silence_is_stored_listed_and_lifted(tmp_path, silence):
    assert silence("together", "--for", "2h", "--comment", "upgrade\x1b[2J").exit_code == 0
    assert silence("--endpoint", "gateway/fireworks", "--for", "5m").exit_code == 0
    with opened(tmp_path / "state") as db:
        assert [each.target for each in silences.active(db, time.time() + 3600)] == ["together"]
        assert silences.active(db, time.time() + 7201) == []
    assert "UTC: upgrade\\x1b[2J" in silence("--list").output
    assert "together" not in silence("together", "--lift").output
    assert "Every endpoint is silenced until" in silence("--for", "1m").output
    assert silence("--lift").output == "Nothing is silenced.\n"


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        ("together", "give one of"),
        ("--for 1h --lift", "give one of"),
        ("--for soon", "'--for': 'soon' is not a duration"),
        ("togther --for 1h", "did you mean together"),
        ("together --lift", "no silence of its own"),
    ],
)
def test_bad_usage(silence, words, problem):
    result = silence(*words.split())
    assert result.exit_code == 2
    assert problem in result.output
