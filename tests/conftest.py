import pytest

from kvv_probe.telemetry.logs import configure_logs


@pytest.fixture(autouse=True)
def _logs_as_the_daemon_writes_them():
    configure_logs(as_json=True)
