"""Delivers to one receiver, in a task of its own, so that a stuck receiver holds up no other.

An incident has one pending notification for each receiver, and that is what keeps its messages in order:

    new --first attempt--> tried --trigger delivered--> told --resolve delivered--> gone

Only a new one is held by a silence: a tried one may have arrived, and must then get its resolve.
"""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress

import aiohttp
import structlog

from kvv_probe.alerts.delivery import DELIVERIES, PENDING, Attempt, Delivery, attempt, start_at_zero
from kvv_probe.alerts.outbox_store import OutboxStore
from kvv_probe.alerts.receivers.receiver import Receiver
from kvv_probe.config.settings import Settings
from kvv_probe.incidents.notification import Page, PendingNotification, Stage
from kvv_probe.telemetry.meter import Meter
from kvv_probe.telemetry.metrics import INTERNAL_ERRORS

LONGEST_WAIT = 60
LOOK_EVERY_SECONDS = 1


class DeliveryQueue:
    def __init__(
        self,
        receiver: Receiver,
        settings: Settings,
        session: aiohttp.ClientSession,
        stored: OutboxStore,
        meter: Meter,
        waiting: Iterable[PendingNotification] = (),
    ) -> None:
        self._receiver, self._settings = receiver, settings
        self._session, self._stored, self._meter = session, stored, meter
        self._log = structlog.get_logger(receiver=receiver.name)
        self._waiting = {pending.trigger.id: pending for pending in waiting}
        self._backoff = 0.0
        self._stopping = False
        self._wake = asyncio.Event()
        start_at_zero(meter, receiver.name)
        self._task = asyncio.create_task(self._run())

    def adopt(self, receiver: Receiver, settings: Settings) -> None:
        self._receiver, self._settings = receiver, settings
        self.wake()

    def open(self, page: Page) -> None:
        if page.severity.reaches(self._receiver.min_severity):
            self._waiting[page.id] = PendingNotification(page)
            self._save(page.id)

    def update(self, page: Page) -> None:
        """Rewords what has yet to be sent, or adds the resolve. It never makes a second trigger."""
        if pending := self._waiting.get(page.id):
            if page.event == "closed":
                pending.resolve = page
            else:
                pending.trigger = page
            self._save(page.id)

    def wake(self) -> None:
        self._wake.set()

    async def stop(self, patience: float) -> None:
        self._stopping = True
        self.wake()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._task, patience)
        self._meter.set(PENDING, self._receiver.name, value=None)

    def abandon(self) -> None:
        """Drops the pending notifications of a receiver that has left the config."""
        if self._waiting:
            self._log.warning(
                "the receiver was removed; it hears no more of these", incidents=list(self._waiting)
            )
        for incident_id in list(self._waiting):
            self._drop(incident_id)

    async def _run(self) -> None:
        while True:
            self._wake.clear()
            try:
                failure = await self._deliver_all()
            except Exception:
                self._log.exception("delivery crashed")
                self._meter.add(INTERNAL_ERRORS)
                failure = Attempt(Delivery.FAILED)
            if self._stopping:
                return
            await self._rest(failure)

    async def _rest(self, failure: Attempt | None) -> None:
        """Waits between rounds. A new notification ends a backoff early, but not a Retry-After wait."""
        first = min(self._settings.interval, LOOK_EVERY_SECONDS)
        self._backoff = min(max(self._backoff * 2, first), LONGEST_WAIT) if failure else 0
        asked = min(failure.retry_after or 0, LONGEST_WAIT) if failure else 0
        await asyncio.sleep(asked)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._backoff - asked if failure else LOOK_EVERY_SECONDS):
                await self._wake.wait()

    async def _deliver_all(self) -> Attempt | None:
        """Delivers until nothing is due, or until the first failure."""
        while due := await self._due():
            # Notifications that keep failing go last, and first deliveries go before repeats.
            pending = min(
                due, key=lambda each: (each.failures, not self._is_news(each), each.trigger.opened_at)
            )
            sent = await self._deliver(pending)
            if sent.outcome is Delivery.FAILED:
                return sent
        return None

    async def _due(self) -> list[PendingNotification]:
        if any(pending.stage is Stage.NEW for pending in self._waiting.values()):
            await self._stored.read_silences()
        due = []
        for incident_id, pending in list(self._waiting.items()):
            held = pending.stage is Stage.NEW and self._stored.is_silenced(pending.trigger.target)
            closed_at = (pending.resolve or pending.trigger).closed_at
            if closed_at and (held or time.time() - closed_at > self._settings.retention.max_age):
                self._log.info(
                    "notification dropped", incident=incident_id, why="silenced" if held else "too old"
                )
                self._drop(incident_id)
            elif not held and (self._is_news(pending) or self._is_fading(pending)):
                due.append(pending)
        self._meter.set(PENDING, self._receiver.name, value=len(due))
        return due

    def _is_news(self, pending: PendingNotification) -> bool:
        return pending.stage is not Stage.TOLD or bool(pending.resolve)

    def _is_fading(self, pending: PendingNotification) -> bool:
        return self._receiver.forgets and time.monotonic() >= pending.repeat_at

    async def _deliver(self, pending: PendingNotification) -> Attempt:
        page, is_news = pending.next_page, self._is_news(pending)
        if pending.stage is Stage.NEW:
            pending.stage = Stage.TRIED
            self._save(page.id)
        if is_news:
            await self._stored.commit()  # The incident is committed before its page is sent.
        sent = await attempt(self._session, self._receiver.connection, *self._receiver.post(page))
        self._meter.add(DELIVERIES, self._receiver.name, sent.outcome)
        log = self._log.bind(incident=page.id, about=page.event)
        if sent.outcome is Delivery.FAILED:
            pending.failures += 1
            log.warning("notification failed; it will be tried again", problem=sent.problem)
            return sent
        if sent.outcome is Delivery.REFUSED:
            log.error("notification refused for good", problem=sent.problem)
        elif is_news:
            log.info("notification delivered")
        pending.failures = 0
        pending.repeat_at = time.monotonic() + min(
            max(self._settings.interval, LOOK_EVERY_SECONDS), LONGEST_WAIT
        )
        if is_news:
            pending.stage = Stage.TOLD
            if page.closed_at or sent.outcome is Delivery.REFUSED:
                self._drop(page.id)
            else:
                self._save(page.id)
            await self._stored.commit()
        return sent

    def _drop(self, incident_id: str) -> None:
        del self._waiting[incident_id]
        self._stored.put(self._receiver.name, incident_id, None)

    def _save(self, incident_id: str) -> None:
        self._stored.put(self._receiver.name, incident_id, self._waiting[incident_id])
