"""Delivers to one receiver, in a task of its own, so that a stuck receiver holds up no other.

An incident has one notice for each receiver, and that is what keeps its messages in order:

    new --first attempt--> tried --trigger delivered--> told --resolve delivered--> gone

Only a new notice is held by a silence: a tried one may have arrived, and must then get its resolve.
"""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum, auto

import aiohttp
import structlog
from pydantic import TypeAdapter

from kvv_probe.alerts.delivery import DELIVERIES, PENDING, Attempt, Outcome, attempt, start_at_zero
from kvv_probe.alerts.mirror import Mirror
from kvv_probe.alerts.page import Page
from kvv_probe.alerts.receivers.receiver import Receiver
from kvv_probe.config.settings import Settings
from kvv_probe.telemetry.meter import Meter
from kvv_probe.telemetry.metrics import INTERNAL_ERRORS

LONGEST_WAIT = 60
LOOK_EVERY_SECONDS = 1


class Stage(StrEnum):
    NEW = auto()
    TRIED = auto()
    TOLD = auto()


@dataclass
class Notice:
    trigger: Page
    resolve: Page | None = None
    stage: Stage = Stage.NEW
    failures: int = 0
    repeat_at: float = 0  # On the monotonic clock.

    @property
    def next_page(self) -> Page:
        return self.resolve if self.resolve and self.stage is Stage.TOLD else self.trigger


NOTICE = TypeAdapter(Notice)


class Courier:
    def __init__(
        self,
        receiver: Receiver,
        settings: Settings,
        session: aiohttp.ClientSession,
        mirror: Mirror,
        meter: Meter,
        notices: Iterable[Notice] = (),
    ) -> None:
        self._receiver, self._settings = receiver, settings
        self._session, self._mirror, self._meter = session, mirror, meter
        self._log = structlog.get_logger(receiver=receiver.name)
        self._notices = {notice.trigger.id: notice for notice in notices}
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
            self._notices[page.id] = Notice(page)
            self._save(page.id)

    def update(self, page: Page) -> None:
        """Rewords what has yet to be sent, or adds the resolve. It never makes a second trigger."""
        if notice := self._notices.get(page.id):
            if page.event == "closed":
                notice.resolve = page
            else:
                notice.trigger = page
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
        """For a receiver that has left the config."""
        if self._notices:
            self._log.warning(
                "the receiver was removed; it hears no more of these", incidents=list(self._notices)
            )
        for incident_id in list(self._notices):
            self._drop(incident_id)

    async def _run(self) -> None:
        while True:
            self._wake.clear()
            try:
                failure = await self._deliver_all()
            except Exception:
                self._log.exception("delivery crashed")
                self._meter.add(INTERNAL_ERRORS)
                failure = Attempt(Outcome.FAILED)
            if self._stopping:
                return
            await self._rest(failure)

    async def _rest(self, failure: Attempt | None) -> None:
        """News cuts a backoff short, but not a wait that the receiver asked for."""
        first = min(self._settings.interval, LOOK_EVERY_SECONDS)
        self._backoff = min(max(self._backoff * 2, first), LONGEST_WAIT) if failure else 0
        asked = min(failure.retry_after or 0, LONGEST_WAIT) if failure else 0
        await asyncio.sleep(asked)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._backoff - asked if failure else LOOK_EVERY_SECONDS):
                await self._wake.wait()

    async def _deliver_all(self) -> Attempt | None:
        """Until nothing is due, or the first failure."""
        while due := await self._due():
            # Those that keep failing go last, and repeats after news.
            notice = min(
                due, key=lambda each: (each.failures, not self._is_news(each), each.trigger.opened_at)
            )
            sent = await self._deliver(notice)
            if sent.outcome is Outcome.FAILED:
                return sent
        return None

    async def _due(self) -> list[Notice]:
        if any(notice.stage is Stage.NEW for notice in self._notices.values()):
            await self._mirror.read_silences()
        due = []
        for incident_id, notice in list(self._notices.items()):
            held = notice.stage is Stage.NEW and self._mirror.is_silenced(notice.trigger.target)
            closed_at = (notice.resolve or notice.trigger).closed_at
            if closed_at and (held or time.time() - closed_at > self._settings.retention.max_age):
                self._log.info(
                    "notification dropped", incident=incident_id, why="silenced" if held else "too old"
                )
                self._drop(incident_id)
            elif not held and (self._is_news(notice) or self._is_fading(notice)):
                due.append(notice)
        self._meter.set(PENDING, self._receiver.name, value=len(due))
        return due

    def _is_news(self, notice: Notice) -> bool:
        return notice.stage is not Stage.TOLD or bool(notice.resolve)

    def _is_fading(self, notice: Notice) -> bool:
        return self._receiver.forgets and time.monotonic() >= notice.repeat_at

    async def _deliver(self, notice: Notice) -> Attempt:
        page, is_news = notice.next_page, self._is_news(notice)
        if notice.stage is Stage.NEW:
            notice.stage = Stage.TRIED
            self._save(page.id)
        if is_news:
            await self._mirror.commit()  # No page leaves ahead of its incident's commit.
        sent = await attempt(self._session, self._receiver.connection, *self._receiver.post(page))
        self._meter.add(DELIVERIES, self._receiver.name, sent.outcome)
        log = self._log.bind(incident=page.id, about=page.event)
        if sent.outcome is Outcome.FAILED:
            notice.failures += 1
            log.warning("notification failed; it will be tried again", problem=sent.problem)
            return sent
        if sent.outcome is Outcome.REFUSED:
            log.error("notification refused for good", problem=sent.problem)
        elif is_news:
            log.info("notification delivered")
        notice.failures = 0
        notice.repeat_at = time.monotonic() + min(
            max(self._settings.interval, LOOK_EVERY_SECONDS), LONGEST_WAIT
        )
        if is_news:
            notice.stage = Stage.TOLD
            if page.closed_at or sent.outcome is Outcome.REFUSED:
                self._drop(page.id)
            else:
                self._save(page.id)
            await self._mirror.commit()
        return sent

    def _drop(self, incident_id: str) -> None:
        del self._notices[incident_id]
        self._mirror.put(self._receiver.name, incident_id, None)

    def _save(self, incident_id: str) -> None:
        body = NOTICE.dump_json(self._notices[incident_id], exclude={"failures", "repeat_at"})
        self._mirror.put(self._receiver.name, incident_id, body)
