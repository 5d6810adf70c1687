import pytest

from tests.support.sinks import ROUTING_KEY, PagerDutySink, Sink


@pytest.fixture
def pagerduty(monkeypatch):
    monkeypatch.setenv("ROUTING_KEY", ROUTING_KEY)
    with PagerDutySink() as sink:
        sink.config = {"routing_key_env": "ROUTING_KEY", "url": sink.url}
        yield sink


@pytest.fixture
def hook():
    with Sink() as sink:
        sink.config = {"url": sink.url}
        yield sink
