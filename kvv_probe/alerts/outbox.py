"""Carries incident events to the receivers. It works from memory, and keeps a copy in the database."""

import asyncio
import sqlite3
from functools import partial

import structlog

from kvv_probe.alerts import heartbeat, receivers
from kvv_probe.alerts.cause import Cause, probable_cause
from kvv_probe.alerts.delivery_queue import DeliveryQueue
from kvv_probe.alerts.outbox_store import OutboxStore
from kvv_probe.alerts.page import write_page
from kvv_probe.config.settings import Settings
from kvv_probe.errors import InputError
from kvv_probe.incidents.event import Change, IncidentEvent
from kvv_probe.incidents.incident import Incident, Kind
from kvv_probe.incidents.notification import PendingNotification
from kvv_probe.store import outbox
from kvv_probe.store.format import NotificationRecord
from kvv_probe.store.store import Store
from kvv_probe.telemetry.meter import Meter
from kvv_probe.vocabulary import CauseName
from kvv_probe.wire.client import open_session

STOP_SECONDS = 1.5

log = structlog.get_logger()


class Outbox:
    _settings: Settings

    def __init__(self, store: Store, meter: Meter, instance: str) -> None:
        self._store, self._meter, self._stored = store, meter, OutboxStore(store)
        self._log = log.bind(instance=instance)
        self._queues: dict[str, DeliveryQueue] = {}
        self._causes: dict[str, Cause] = {}  # Of the open incidents.
        self._left_over: dict[str, list[PendingNotification]] = {}
        self._pulse = asyncio.Event()
        self._heartbeat: asyncio.Task[None] | None = None

    async def start(self, settings: Settings) -> None:
        """Resumes the deliveries that an earlier run left pending."""
        try:
            for receiver, body in await self._store.run(outbox.waiting):
                self._left_over.setdefault(receiver, []).append(NotificationRecord.load(body))
            for incident_id, name, text in await self._store.run(outbox.open_causes):
                self._causes[incident_id] = Cause(CauseName(name), text)
        except (sqlite3.Error, ValueError):
            raise InputError(
                f"{settings.state_dir}: the stored notifications are damaged; restore or move the folder"
            ) from None
        self._session = open_session()
        await self.configure(settings)
        for receiver, waiting in self._left_over.items():
            self._log.warning("the receiver was removed; its notifications are dropped", receiver=receiver)
            for pending in waiting:
                self._stored.put(receiver, pending.trigger.id, None)
        self._left_over.clear()

    async def configure(self, settings: Settings) -> None:
        """Adopts a reloaded config."""
        self._settings = settings
        wanted = {receiver.name: receiver for receiver in receivers.configured(settings.alerting)}
        for name, receiver in wanted.items():
            if name in self._queues:
                self._queues[name].adopt(receiver, settings)
            else:
                waiting = self._left_over.pop(name, [])
                self._queues[name] = DeliveryQueue(
                    receiver, settings, self._session, self._stored, self._meter, waiting
                )
        for name in self._queues.keys() - wanted.keys():
            queue = self._queues.pop(name)
            await queue.stop(patience=0)
            queue.abandon()
        if self._heartbeat:
            self._heartbeat.cancel()
        if switch := settings.alerting.heartbeat:
            every = switch.every or settings.interval
            self._heartbeat = asyncio.create_task(
                heartbeat.beat(self._session, self._meter, switch, every, self._pulse)
            )

    def enqueue(self, event: IncidentEvent, *, everywhere: bool = False) -> None:
        """Adds the notifications to the store's next flush, which also holds the incident."""
        change, incident, around = event
        if incident.id not in self._causes:
            name, text = self._causes[incident.id] = probable_cause(incident, around, everywhere=everywhere)
            self._store.later(
                object(), partial(outbox.save_cause, incident_id=incident.id, name=name, text=text)
            )
        page = write_page(incident, self._causes[incident.id], self._settings)
        if incident.closed_at:
            del self._causes[incident.id]
        (self._log.info if change is Change.UPDATED else self._log.warning)(
            f"incident {change}",
            summary=page.summary,
            target=page.target,
            incident=page.id,
            kind=page.kind,
            severity=page.severity,
            cause=page.cause,
        )
        for queue in self._queues.values():
            (queue.open if change is Change.OPENED else queue.update)(page)

    def release(self) -> None:
        """Starts delivering what was enqueued. Called once that flush is over, whether or not it worked."""
        for queue in self._queues.values():
            queue.wake()

    def pulse(self) -> None:
        """Lets the heartbeat fire: a probe has completed, or was skipped on purpose."""
        self._pulse.set()

    def cause_of(self, incident: Incident) -> str | None:
        """The name of an open regression's probable cause, from a closed list."""
        if incident.kind is not Kind.REGRESSION:
            return None
        return (self._causes.get(incident.id) or probable_cause(incident)).name

    async def stop(self) -> None:
        """Gives deliveries under way a moment to finish."""
        if self._heartbeat:
            self._heartbeat.cancel()
        await asyncio.gather(*(queue.stop(STOP_SECONDS) for queue in self._queues.values()))
        await self._session.close()
