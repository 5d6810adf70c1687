"""Writes down what happens to one endpoint: its state, evidence, incidents and notifications."""

import json
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from kvv_probe.daemon.services import Services
from kvv_probe.drift.incident import Incident, News
from kvv_probe.drift.monitor import Monitor
from kvv_probe.drift.trend import Trend
from kvv_probe.runner.result import Result
from kvv_probe.store import evidence, incidents, state
from kvv_probe.store.store import Write
from kvv_probe.telemetry import metrics
from kvv_probe.telemetry.meter import Meter
from kvv_probe.vocabulary import Verdict

NOTE_PREFIX = "note/"
TREND_KEY = "trend"

_TREND = TypeAdapter(Trend)


def stored_notes(documents: Mapping[str, bytes]) -> dict[str, Any]:
    notes = {key: value for key, value in documents.items() if key.startswith(NOTE_PREFIX)}
    return {key.removeprefix(NOTE_PREFIX): json.loads(value) for key, value in notes.items()}


class Journal:
    def __init__(
        self, services: Services, monitor: Monitor, meter: Meter, documents: Mapping[str, bytes]
    ) -> None:
        self.monitor = monitor
        self.trend = _TREND.validate_json(documents.get(TREND_KEY, b"{}"))
        self.notes = stored_notes(documents)
        self.shown: list[Incident] = []  # The open incidents, as last stored.
        self._services, self._meter, self._name = services, meter, monitor.target.name

    def record(self, result: Result, now: float) -> None:
        metrics.count_result(self._meter, result, now)
        if self.trend.add(result.observations, now, self.monitor.how.interval):
            self.save_trend()
        # Only the last success is wanted, but every failure.
        key = (self._name, result.probe.id, "passed" if result.verdict is Verdict.PASS else now)
        self._services.store.later(
            key, lambda db: evidence.keep(db, self._name, result, now), expendable=True
        )

    def remember(self, key: str, value: Any) -> None:
        """Keeps a JSON value across restarts. None forgets it."""
        if value is None:
            self.notes.pop(key, None)
        else:
            self.notes[key] = value
        self._save(
            NOTE_PREFIX + key, lambda: json.dumps(self.notes[key]).encode() if key in self.notes else None
        )

    def forget_notes(self) -> None:
        for key in list(self.notes):
            self.remember(key, None)

    def save_trend(self) -> None:
        self._save(TREND_KEY, lambda: _TREND.dump_json(self.trend))

    async def commit(self) -> None:
        """Saves the monitor soon, or, if it has news, now and together with the notifications."""
        monitor, services = self.monitor, self._services
        self._save(state.MONITOR_KEY, lambda: state.dump_monitor(monitor.state))
        while monitor.changed_records:
            probe_id = monitor.changed_records.pop()
            self._save(state.RECORD_PREFIX + probe_id, partial(self._dump_record, probe_id))
        if not monitor.ledger.news:
            return
        news, monitor.ledger.news = monitor.ledger.news, []
        for item in news:
            announce(services, item, monitor)
        committed = deepcopy(monitor.ledger.incidents)
        try:
            await services.store.flush()
        finally:
            services.outbox.release()
        self.show(committed)

    def show(self, open_incidents: list[Incident]) -> None:
        self.shown = open_incidents
        causes = filter(None, map(self._services.outbox.cause_of, open_incidents))
        metrics.show_incidents(self._meter, open_incidents, causes)

    def _dump_record(self, probe_id: str) -> bytes | None:
        record = self.monitor.state.records.get(probe_id)
        return state.dump_record(record) if record else None

    def _save(self, key: str, dump: Callable[[], bytes | None]) -> None:
        def take() -> Write:
            return partial(state.put, target=self._name, key=key, value=dump())

        self._services.store.snapshot_later((self._name, key), take)


def announce(services: Services, news: News, monitor: Monitor | None) -> None:
    """Adds an incident, its evidence and its notifications to the next flush."""
    incident = deepcopy(news.incident)  # The store's thread must not see it change.
    always_failing = list(monitor.nonconforming) if monitor else []
    services.store.later(object(), lambda db: incidents.save(db, incident))
    services.store.later(object(), lambda db: evidence.claim(db, incident, always_failing))
    fleet = [watcher.monitor for watcher in services.watchers.values()]
    services.outbox.enqueue(News(news.phase, incident), monitor, fleet)
