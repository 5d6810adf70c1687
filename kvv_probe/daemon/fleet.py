"""All the endpoints being watched, kept in step with the config."""

import asyncio
import time
from functools import partial

import structlog
from pydantic import ValidationError

from kvv_probe.catalog.providers import Listings, expand_providers
from kvv_probe.catalog.target import Target
from kvv_probe.config.endpoint import EVERY_PROVIDER
from kvv_probe.config.settings import Settings
from kvv_probe.daemon.crew import Crew
from kvv_probe.daemon.journal import announce
from kvv_probe.daemon.schedule import Schedule
from kvv_probe.daemon.services import Services
from kvv_probe.daemon.setup import Setup
from kvv_probe.daemon.status import EndpointStatus
from kvv_probe.daemon.watcher import Watcher, open_account
from kvv_probe.drift.incident import Ending, Ledger
from kvv_probe.errors import InputError
from kvv_probe.store import requests, state
from kvv_probe.telemetry.meter import Meter

log = structlog.get_logger()


class Fleet:
    def __init__(self, services: Services, setup: Setup) -> None:
        self.services, self.setup = services, setup
        self.schedule = Schedule(services.scheduler)
        self.unlisted: list[str] = []  # Entries for every provider, whose list could not be had.
        self._listings: Listings = {}
        self._crews: dict[str, Crew] = {}
        self._retired: set[str] = set()

    async def apply(self, setup: Setup) -> None:
        """Starts, replaces and stops watchers. Those whose config is the same are not disturbed."""
        self.setup = setup
        targets = {target.name: target for target in await self._expand(setup.targets)}
        for name in self._crews.keys() - targets.keys():
            await self._crews.pop(name).stop()
            del self.services.watchers[name]
        await self._retire_all_but(set(targets))
        for name, target in targets.items():
            old = self._crews.get(name)
            if old and _is_unchanged(old.watcher, target, setup.settings):
                old.watcher.settings = setup.settings
                await self._pin(old.watcher)
                continue
            if old:
                await old.stop()
                await self.services.store.flush()
            watcher = self.services.watchers[name] = await self._watch(target, old.watcher if old else None)
            if old and not watcher.monitor.is_new:
                watcher.policy.hold(old.watcher.policy.held_for(time.time()), time.time())
            await self._pin(watcher)
            self._crews[name] = Crew(watcher)
        self.schedule.spread({name: partial(self._tick, name) for name in targets}, setup.settings.interval)

    async def serve_requests(self) -> None:
        for name in await self.services.store.run(requests.waiting_accepts):
            self.services.store.later((name, "accepted"), partial(requests.finish_accept, target=name))
            if crew := self._crews.get(name):
                log.info("accepting the present behaviour as the baseline", target=name)
                await crew.accept()
            await self.services.store.flush()

    async def status(self) -> list[EndpointStatus]:
        statuses = []
        for watcher in list(self.services.watchers.values()):
            statuses.append(watcher.status())
            await asyncio.sleep(0)  # With many endpoints, probes must get their turn in between.
        return statuses

    async def stop(self, drain_seconds: float) -> None:
        await asyncio.gather(*(crew.stop(drain_seconds) for crew in self._crews.values()))
        for account in self.services.accounts.values():
            account.save()

    def _tick(self, name: str, due_at: float) -> None:
        if watcher := self.services.watchers.get(name):
            watcher.tick(due_at)

    async def _expand(self, entries: list[Target]) -> list[Target]:
        expanded = await expand_providers(entries, self.services.clients, self._listings)
        self.unlisted = [target.name for target in expanded if target.endpoint.provider == EVERY_PROVIDER]
        for name in self.unlisted:
            log.warning("cannot list the gateway's providers; trying again soon", target=name)
        return [target for target in expanded if target.name not in self.unlisted]

    async def _watch(self, target: Target, old: Watcher | None) -> Watcher:
        services = self.services
        for warning in target.warnings:
            log.warning(warning)
        documents = await services.store.run(partial(state.documents, target=target.name))
        try:
            account = await open_account(services, target)
            meter = old.meter if old else Meter(target.name)
            return Watcher(target, self.setup.settings, services, account, documents, meter)
        except ValidationError:
            folder = self.setup.settings.state_dir
            raise InputError(
                f"{folder}: what is stored of {target.name} is damaged; restore or move the folder"
            ) from None

    async def _pin(self, watcher: Watcher) -> None:
        """Pinned baselines start an endpoint off. What it has learned or accepted outranks them."""
        monitor, endpoint = watcher.monitor, watcher.target.endpoint
        if self.setup.pinned and not monitor.state.armed and not monitor.state.accepted:
            monitor.pin(self.setup.pinned.records_for(endpoint.name, endpoint.model), time.time())
            matched = len(monitor.state.records) - len(monitor.trials)
            if monitor.state.armed:
                watcher.log.info("judging by the pinned baselines", probes=matched)
            else:
                watcher.log.warning("no pinned baseline fits this model and these probes; learning anew")
        await watcher.journal.commit()

    async def _retire_all_but(self, names: set[str]) -> None:
        """Resolves the pages of endpoints that left the config. Baselines stay, should they return."""
        store = self.services.store
        await store.flush()
        self._retired -= names
        for name in set(await store.run(state.targets)) - names - self._retired:
            if name.partition("/")[0] in self.unlisted:
                continue
            self._retired.add(name)
            if remembered := state.load_monitor(await store.run(partial(state.documents, target=name))):
                ledger = Ledger(name, remembered.incidents, self.setup.settings.detection.severity, "")
                for incident in list(ledger.incidents):
                    ledger.close(incident, time.time(), Ending.RECONFIGURED)
                for news in ledger.news:
                    announce(self.services, news, None)
                document = state.dump_monitor(remembered)
                store.later(
                    (name, state.MONITOR_KEY),
                    partial(state.put, target=name, key=state.MONITOR_KEY, value=document),
                )
        await store.flush()
        self.services.outbox.release()


def _is_unchanged(watcher: Watcher, target: Target, settings: Settings) -> bool:
    def essence(target: Target, settings: Settings) -> object:
        probes = [(probe.id, probe.digest, probe.lane) for probe in target.probes]
        return (
            target.endpoint,
            target.profile,
            target.catalog.engines,
            probes,
            settings.interval,
            settings.detection,
            settings.reference,
        )

    # A CA bundle's content is not in the settings, so it is read again to be safe.
    return not target.endpoint.ca_file and essence(watcher.target, watcher.settings) == essence(
        target, settings
    )
