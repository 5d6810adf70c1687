import os

import pytest


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    """Without the developer's settings, and thrown away afterwards."""
    ours = ("KVV_PROBE_", "KIMI_", "MODEL_NAME", "THINK_MODE")
    monkeypatch.setattr(os, "environ", {k: v for k, v in os.environ.items() if not k.startswith(ours)})
