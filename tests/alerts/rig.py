"""Incidents made by hand, and an outbox to put them through."""

import time
from contextlib import asynccontextmanager
from dataclasses import replace

from kvv_probe.alerts.outbox import Outbox
from kvv_probe.config.settings import Settings
from kvv_probe.detect.scope import Scope
from kvv_probe.detect.tally import Tally
from kvv_probe.incidents.event import Change, IncidentEvent
from kvv_probe.incidents.incident import Ending, Incident, Kind, Symptom
from kvv_probe.store import incidents
from kvv_probe.store.store import Store
from kvv_probe.telemetry.meter import Meter
from kvv_probe.vocabulary import Reason, Severity, Signal
from tests.support.probing import endpoint

AT_1402 = 1_800_000_000 + 6 * 3600 + 120


def symptom(reason="call_in_content", **fields):
    usual = Symptom(Signal.TOOL_CALL_ACCURACY, Scope.ALL, "", AT_1402, Tally(0, 500), Tally(5, 17))
    return replace(usual, **{"reasons": {Reason(reason): 5} if reason else {}} | fields)


def incident(*symptoms, **fields):
    usual = Incident(
        "a1", "together", Kind.REGRESSION, Severity.CRITICAL, time.time(), [*symptoms] or [symptom()]
    )
    return replace(usual, **fields)


def notice(note, **fields):
    now = time.time()
    usual = {"kind": Kind.CHANGE, "severity": Severity.INFO, "opened_at": now, "closed_at": now}
    return incident(symptoms=[], note=note, **usual | fields)


def settings(**fields):
    return Settings(endpoints=[endpoint()], interval="10ms", **fields)


class Post:
    def __init__(self, store):
        self.store, self.meter = store, Meter()
        self.outbox = Outbox(store, self.meter, "one")

    async def announce(self, change, news):
        self.store.later(object(), lambda db: incidents.save(db, news))
        self.outbox.enqueue(IncidentEvent(change, news))
        await self.store.flush()
        self.outbox.release()

    async def open(self, news):
        await self.announce(Change.OPENED, news)

    async def close(self, news):
        await self.announce(Change.CLOSED, replace(news, closed_at=time.time(), ending=Ending.RECOVERED))


@asynccontextmanager
async def post_office(folder, **alerting):
    post = Post(Store.open(folder))
    await post.outbox.start(settings(alerting=alerting))
    try:
        yield post
    finally:
        await post.outbox.stop()
        await post.store.close()
