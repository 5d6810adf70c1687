import time
from dataclasses import replace
from datetime import datetime

import pytest
from structlog.testing import capture_logs

from kvv_probe.alerts import delivery_queue
from kvv_probe.alerts.delivery import DELIVERIES, PENDING
from kvv_probe.incidents.event import Change, IncidentEvent
from kvv_probe.incidents.incident import Escalation, Kind
from kvv_probe.store import incidents, outbox, silences
from kvv_probe.store.database import opened
from kvv_probe.store.silences import Silence
from kvv_probe.vocabulary import Severity
from tests.alerts.rig import incident, notice, post_office, settings, symptom
from tests.support.daemons import eventually
from tests.support.sinks import ROUTING_KEY

FAULT, OTHER = incident(), incident(id="b2", target="fireworks")


@pytest.fixture(autouse=True)
def _look_often(monkeypatch):
    monkeypatch.setattr(delivery_queue, "LOOK_EVERY_SECONDS", 0.02)


def story(hook):
    return [(event["event"], event["id"]) for event in hook.events]


def silence(folder, target, seconds=600):
    with opened(folder) as db:
        silences.add(db, Silence(target, time.time() + seconds))


async def test_one_trigger_and_one_resolve_however_the_incident_grows(tmp_path, pagerduty, hook):
    grown = replace(FAULT, symptoms=[symptom("reasoning_in_content")])
    async with post_office(tmp_path, pagerduty=pagerduty.config, slack=hook.config) as post:
        await post.open(FAULT)
        await eventually(lambda: pagerduty.open_alerts and hook.events)
        await post.announce(Change.UPDATED, grown)
        assert post.outbox.cause_of(grown) == "tool_parser"
        await post.close(grown)
        await eventually(lambda: pagerduty.resolves and "Recovered" in hook.events[-1]["text"])
    assert (len(pagerduty.events), len(hook.events), pagerduty.open_alerts) == (2, 2, set())
    with opened(tmp_path) as db:
        assert outbox.waiting(db) == []


async def test_notices_reach_a_webhook_but_not_pagerduty(tmp_path, pagerduty, hook):
    change = notice("model changed")
    unfit = notice("3 probes", id="n", kind=Kind.NONCONFORMING, closed_at=None)
    async with post_office(tmp_path, pagerduty=pagerduty.config, webhook=hook.config) as post:
        await post.open(change)
        await post.open(unfit)
        await post.close(unfit)
        await eventually(lambda: len(hook.events) == 3)
    assert story(hook) == [("opened", "a1"), ("opened", "n"), ("closed", "n")]
    assert hook.events[0].keys() >= {"summary", "cause", "target", "severity"}
    assert not pagerduty.attempts


async def test_a_change_is_a_change_event_as_nothing_would_resolve_it(tmp_path, pagerduty):
    async with post_office(tmp_path, pagerduty=pagerduty.config | {"min_severity": Severity.INFO}) as post:
        await post.open(notice("model changed"))
        await eventually(lambda: pagerduty.events)
    assert pagerduty.paths == ["/v2/change/enqueue"]


async def test_order_holds_through_an_outage_and_a_restart(tmp_path, hook):
    hook.down = True
    async with post_office(tmp_path, webhook=hook.config) as post:
        await post.open(FAULT)
        await post.close(FAULT)
        await eventually(lambda: hook.attempts >= 3)
        assert post.meter.get(PENDING, "webhook") == 1
    hook.down, hook.script = False, [(429, {"Retry-After": "0"}, ""), (500, {}, "")]
    async with post_office(tmp_path, webhook=hook.config) as post:
        await eventually(lambda: len(hook.events) == 2 and post.meter.get(PENDING, "webhook") == 0)
        assert post.meter.get(DELIVERIES, "webhook", "failed") == 2
    assert story(hook) == [("opened", "a1"), ("closed", "a1")]


async def test_a_restart_keeps_the_cause_and_pages_nobody_again(tmp_path, hook):
    async with post_office(tmp_path, webhook=hook.config) as post:
        await post.open(FAULT)
        await eventually(lambda: post.meter.get(DELIVERIES, "webhook", "delivered"))
    async with post_office(tmp_path, webhook=hook.config) as post:
        assert post.outbox.cause_of(incident(symptom("wrong_answer"))) == "tool_parser"
        await post.close(FAULT)
        await eventually(lambda: len(hook.events) == 2)
    assert story(hook) == [("opened", "a1"), ("closed", "a1")]


@pytest.mark.parametrize("status", [400, 307])
async def test_a_refused_page_is_logged_counted_and_tried_again(tmp_path, pagerduty, hook, status):
    pagerduty.script = [(status, {"Location": hook.url}, f"bad key {ROUTING_KEY}")]
    with capture_logs() as logs:
        async with post_office(tmp_path, pagerduty=pagerduty.config) as post:
            await post.open(FAULT)
            await eventually(lambda: post.meter.get(DELIVERIES, "pagerduty", "refused"))
            await post.open(OTHER)
            await eventually(lambda: len(pagerduty.triggers) == 2)
    assert [event["payload"]["source"] for event in pagerduty.events] == ["fireworks", "together"]
    assert f"HTTP {status} bad key [redacted]" in str(logs)
    assert not hook.attempts


async def test_an_escalation_is_a_second_alert_or_message_and_every_alert_is_resolved(
    tmp_path, pagerduty, hook
):
    worse = replace(FAULT, escalation=Escalation.WORSE)
    async with post_office(tmp_path, pagerduty=pagerduty.config, webhook=hook.config) as post:
        await post.open(FAULT)
        await eventually(lambda: pagerduty.open_alerts and hook.events)
        await post.announce(Change.UPDATED, worse)
        await eventually(lambda: len(pagerduty.triggers) == 3 and len(hook.events) == 2)
        await post.announce(Change.UPDATED, worse)
    async with post_office(tmp_path, pagerduty=pagerduty.config, webhook=hook.config) as post:
        assert len(pagerduty.open_alerts) == 2
        await post.close(worse)
        await eventually(lambda: not pagerduty.open_alerts and hook.events[-1]["event"] == "closed")
    assert [(each["event"], each["escalated"], each["ending"]) for each in hook.events] == [
        ("opened", False, None),
        ("opened", True, None),
        ("closed", True, "recovered"),
    ]
    assert ["much worse" in each["payload"]["summary"] for each in pagerduty.triggers] == [False, True, True]


async def test_an_escalation_is_a_further_alert_in_alertmanager(tmp_path, hook):
    async with post_office(tmp_path, alertmanager=hook.config) as post:
        await post.open(FAULT)
        await eventually(lambda: hook.events)
        await post.announce(Change.UPDATED, replace(FAULT, escalation=Escalation.WORSE))
        await eventually(
            lambda: sum("much worse" in alert["annotations"]["summary"] for [alert] in hook.events) > 1
        )
    assert {alert["labels"].get("escalated") for [alert] in hook.events[1:]} == {None, "true"}


async def test_a_stuck_receiver_holds_up_neither_another_nor_shutdown(tmp_path, pagerduty, hook):
    hook.answering.clear()
    async with post_office(tmp_path, slack=hook.config, pagerduty=pagerduty.config) as post:
        await post.open(FAULT)
        await post.close(FAULT)
        await eventually(lambda: pagerduty.resolves and hook.attempts)
    assert not hook.events
    with opened(tmp_path) as db:
        assert [receiver for receiver, _ in outbox.waiting(db)] == ["slack"]


async def test_paging_goes_on_while_the_database_cannot_be_written(tmp_path, hook):
    async with post_office(tmp_path, webhook=hook.config) as post:
        await post.store.run(lambda db: db.execute("PRAGMA query_only = true"))
        await post.open(FAULT)
        await post.close(FAULT)
        await eventually(lambda: len(hook.events) == 2)
        assert post.store.failing


async def test_a_silence_holds_a_page_until_it_has_expired_and_the_fault_shows_again(tmp_path, hook):
    async with post_office(tmp_path, webhook=hook.config) as post:
        silence(tmp_path, "together")
        passing = incident(id="c3", target="together/fp8")
        await post.open(FAULT)
        await post.open(passing)
        await post.close(passing)
        await post.open(OTHER)
        await eventually(lambda: hook.events)
        assert story(hook) == [("opened", "b2")]
        silence(tmp_path, "together", seconds=0)
        await post.open(notice("model changed", id="n"))
        await eventually(lambda: len(hook.events) == 2)
        assert story(hook)[1] == ("opened", "n")
        for seen_at in (1, 2):
            post.outbox.confirm([replace(FAULT, last_seen_at=seen_at)])
        await eventually(lambda: len(hook.events) == 3)
        silence(tmp_path, "*")
        await post.close(FAULT)
        await eventually(lambda: len(hook.events) == 4)
    assert story(hook)[2:] == [("opened", "a1"), ("closed", "a1")]


async def test_alertmanager_is_told_again_and_again_with_the_same_labels(tmp_path, hook):
    config = {"url": hook.url, "labels": {"team": "ml"}}

    def has_ended():
        return datetime.fromisoformat(hook.events[-1][0]["endsAt"]).timestamp() <= time.time()

    async with post_office(tmp_path, alertmanager=config) as post:
        await post.open(FAULT)
        await eventually(lambda: len(hook.events) >= 2)
    before_restart = len(hook.events)
    async with post_office(tmp_path, alertmanager=config) as post:
        await eventually(lambda: len(hook.events) > before_restart + 1)
        assert not has_ended()
        await post.close(FAULT)
        await eventually(has_ended)
    own = {"alertname": "KvvProbeRegression", "target": "together", "severity": "critical", "incident": "a1"}
    assert all(alert["labels"] == own | {"team": "ml"} for [alert] in hook.events)
    assert set(hook.paths) == {"/hook/api/v2/alerts"}


async def test_a_reload_redirects_what_waits_and_drops_a_removed_receiver(tmp_path, hook, pagerduty):
    pagerduty.down = True
    async with post_office(tmp_path, pagerduty=pagerduty.config, webhook={"url": pagerduty.url}) as post:
        await post.open(FAULT)
        await eventually(lambda: post.meter.get(DELIVERIES, "webhook", "failed"))
        await post.outbox.configure(settings(alerting={"webhook": hook.config}))
        await eventually(lambda: hook.events)
    with opened(tmp_path) as db:
        assert [receiver for receiver, _ in outbox.waiting(db)] == ["webhook"]


async def test_each_heartbeat_needs_a_pulse(tmp_path, hook, pagerduty):
    pagerduty.down = True  # Its retries mark the passing of several intervals.
    async with post_office(tmp_path, heartbeat=hook.config, pagerduty=pagerduty.config) as post:
        post.outbox.pulse()
        await eventually(lambda: hook.events)
        await post.open(FAULT)
        await eventually(lambda: pagerduty.attempts >= 4)
        assert len(hook.events) == 1
        post.outbox.pulse()
        await eventually(lambda: len(hook.events) == 2)


async def test_no_page_leaves_before_its_incident_is_committed(tmp_path, hook, monkeypatch):
    stored_on_arrival, take = [], hook.take

    def look_and_take(path, body):
        with opened(tmp_path) as db:
            stored_on_arrival.append(bool(incidents.find(db, FAULT.id)))
        return take(path, body)

    monkeypatch.setattr(hook, "take", look_and_take)
    async with post_office(tmp_path, webhook=hook.config) as post:
        # The queue finds the page on one of its own rounds, before the worker has flushed.
        post.store.later(object(), lambda db: incidents.save(db, FAULT))
        post.outbox.enqueue(IncidentEvent(Change.OPENED, FAULT))
        await eventually(lambda: hook.events)
    assert stored_on_arrival == [True]
