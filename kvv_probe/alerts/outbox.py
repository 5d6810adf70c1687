"""Carries each incident's news to the receivers. It works from memory, with the database as its mirror."""

import asyncio
import sqlite3
from collections.abc import Sequence
from functools import partial

import structlog

from kvv_probe.alerts import heartbeat, receivers
from kvv_probe.alerts.cause import Cause, probable_cause
from kvv_probe.alerts.courier import NOTICE, Courier, Notice
from kvv_probe.alerts.mirror import Mirror
from kvv_probe.alerts.page import write_page
from kvv_probe.config.settings import Settings
from kvv_probe.drift.incident import Incident, Kind, News, Phase
from kvv_probe.drift.monitor import Monitor
from kvv_probe.errors import InputError
from kvv_probe.store import outbox
from kvv_probe.store.store import Store
from kvv_probe.telemetry.meter import Meter
from kvv_probe.vocabulary import CauseName
from kvv_probe.wire.client import open_session

STOP_SECONDS = 1.5

log = structlog.get_logger()


class Outbox:
    _settings: Settings

    def __init__(self, store: Store, meter: Meter, instance: str) -> None:
        self._store, self._meter, self._mirror = store, meter, Mirror(store)
        self._log = log.bind(instance=instance)
        self._couriers: dict[str, Courier] = {}
        self._causes: dict[str, Cause] = {}  # Of the open incidents.
        self._left_over: dict[str, list[Notice]] = {}
        self._pulse = asyncio.Event()
        self._heartbeat: asyncio.Task[None] | None = None

    async def start(self, settings: Settings) -> None:
        """Takes up what an earlier run left undelivered."""
        try:
            for receiver, body in await self._store.run(outbox.waiting):
                self._left_over.setdefault(receiver, []).append(NOTICE.validate_json(body))
            for incident_id, name, text in await self._store.run(outbox.open_causes):
                self._causes[incident_id] = Cause(CauseName(name), text)
        except (sqlite3.Error, ValueError):
            raise InputError(
                f"{settings.state_dir}: the stored notifications are damaged; restore or move the folder"
            ) from None
        self._session = open_session()
        await self.configure(settings)
        for receiver, notices in self._left_over.items():
            self._log.warning("the receiver was removed; its notifications are dropped", receiver=receiver)
            for notice in notices:
                self._mirror.put(receiver, notice.trigger.id, None)
        self._left_over.clear()

    async def configure(self, settings: Settings) -> None:
        """Adopts a reloaded config."""
        self._settings = settings
        wanted = {receiver.name: receiver for receiver in receivers.configured(settings.alerting)}
        for name, receiver in wanted.items():
            if name in self._couriers:
                self._couriers[name].adopt(receiver, settings)
            else:
                notices = self._left_over.pop(name, [])
                self._couriers[name] = Courier(
                    receiver, settings, self._session, self._mirror, self._meter, notices
                )
        for name in self._couriers.keys() - wanted.keys():
            courier = self._couriers.pop(name)
            await courier.stop(patience=0)
            courier.abandon()
        if self._heartbeat:
            self._heartbeat.cancel()
        if switch := settings.alerting.heartbeat:
            every = switch.every or settings.interval
            self._heartbeat = asyncio.create_task(
                heartbeat.beat(self._session, self._meter, switch, every, self._pulse)
            )

    def enqueue(self, news: News, monitor: Monitor | None, fleet: Sequence[Monitor]) -> None:
        """Adds the notifications to the store's next flush, which also holds the incident.

        `monitor` is None for an endpoint that has left the config. `fleet` is every endpoint's monitor.
        """
        phase, incident = news
        if incident.id not in self._causes:
            name, text = self._causes[incident.id] = probable_cause(incident, monitor, fleet)
            self._store.later(
                object(), partial(outbox.save_cause, incident_id=incident.id, name=name, text=text)
            )
        page = write_page(incident, self._causes[incident.id], self._settings)
        if incident.closed_at:
            del self._causes[incident.id]
        (self._log.info if phase is Phase.UPDATED else self._log.warning)(
            f"incident {phase}",
            summary=page.summary,
            target=page.target,
            incident=page.id,
            kind=page.kind,
            severity=page.severity,
            cause=page.cause,
        )
        for courier in self._couriers.values():
            (courier.open if phase is Phase.OPENED else courier.update)(page)

    def release(self) -> None:
        """Starts delivering what was enqueued. Called once that flush is over, whether or not it worked."""
        for courier in self._couriers.values():
            courier.wake()

    def pulse(self) -> None:
        """A probe has completed, or its turn was given up on purpose."""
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
        await asyncio.gather(*(courier.stop(STOP_SECONDS) for courier in self._couriers.values()))
        await self._session.close()
