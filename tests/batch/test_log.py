from contextlib import closing

import pytest

from kvv_probe.batch.log import ResumeLog
from kvv_probe.errors import InputError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


def opened(path):
    return closing(ResumeLog(path, sync=True))


def test_a_torn_line_does_not_spoil_the_next(path):
    path.write_bytes(b'{}\n{"cut')
    with opened(path) as log:
        assert log.append(b"[1]") == 9
    with opened(path) as log:
        log.append(b"[2]")
    assert path.read_bytes() == b'{}\n{"cut\n[1]\n[2]\n'


def test_setting_aside_keeps_the_old_lines_the_mode_and_the_lock(path):
    path.touch(mode=0o600)
    with opened(path) as log:
        log.set_aside()  # An empty log leaves no copy.
        log.append(b"[1]")
        log.set_aside()
        assert log.append(b"[2]") == 0
        with pytest.raises(InputError, match="in progress elsewhere"):
            opened(path)
    [kept] = path.parent.glob("run.*.jsonl")
    assert (kept.read_bytes(), path.read_bytes()) == (b"[1]\n", b"[2]\n")
    assert path.stat().st_mode == kept.stat().st_mode
