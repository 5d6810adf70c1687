"""Carries each incident's news to the receivers."""

from collections.abc import Sequence

import structlog

from kvv_probe.config.settings import Settings
from kvv_probe.drift.incident import Incident, News
from kvv_probe.drift.monitor import Monitor
from kvv_probe.store.store import Store
from kvv_probe.telemetry.meter import Meter

log = structlog.get_logger()


class Outbox:
    def __init__(self, store: Store, meter: Meter, instance: str) -> None:
        self._store = store

    async def start(self, settings: Settings) -> None:
        """Takes up what an earlier run left undelivered."""

    async def configure(self, settings: Settings) -> None:
        """Adopts a reloaded config."""

    def enqueue(self, news: News, monitor: Monitor | None, fleet: Sequence[Monitor]) -> None:
        """Adds the notifications to the store's next flush, which also holds the incident.

        `monitor` is None for an endpoint that has left the config. `fleet` is every endpoint's monitor.
        """
        incident = news.incident
        log.warning(
            f"incident {news.phase}", target=incident.target, incident=incident.id, kind=incident.kind
        )

    def release(self) -> None:
        """Starts delivering what was enqueued. Called once that flush is over, whether or not it worked."""

    def cause_of(self, incident: Incident) -> str | None:
        """The name of an open regression's probable cause, from a closed list."""
        return None

    async def stop(self) -> None:
        """Gives deliveries under way a moment to finish."""
