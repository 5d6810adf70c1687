"""What every endpoint's watcher shares."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from kvv_probe.alerts.outbox import Outbox
from kvv_probe.catalog.clients import Clients
from kvv_probe.daemon.account import Account
from kvv_probe.store.store import Store
from kvv_probe.telemetry.meter import Meter
from kvv_probe.telemetry.traces import Tracing

if TYPE_CHECKING:
    from kvv_probe.daemon.watcher import Watcher


@dataclass(frozen=True)
class Services:
    store: Store
    outbox: Outbox
    clients: Clients
    scheduler: AsyncIOScheduler
    tracing: Tracing
    meter: Meter  # The prober's own.
    instance: str
    watchers: dict[str, "Watcher"] = field(default_factory=dict)
    accounts: dict[tuple[str, str], Account] = field(default_factory=dict)  # By owner and purpose.
