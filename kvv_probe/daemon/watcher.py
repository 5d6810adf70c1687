"""Watches one endpoint. It has its own task, so a slow or dead endpoint delays no other."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from functools import partial
from random import Random

import structlog

from kvv_probe.catalog.lookup import served_context
from kvv_probe.catalog.probe import Probe
from kvv_probe.catalog.stack import recognised_stack
from kvv_probe.catalog.target import Target
from kvv_probe.config.endpoint import Budget
from kvv_probe.config.secrets import redact
from kvv_probe.config.settings import Settings
from kvv_probe.daemon.account import PROBES, Account, stored_spend
from kvv_probe.daemon.budget import Wallet
from kvv_probe.daemon.journal import Journal
from kvv_probe.daemon.policy import Choice, Policy
from kvv_probe.daemon.services import Services
from kvv_probe.daemon.status import EndpointStatus, endpoint_status
from kvv_probe.drift.monitor import Monitor
from kvv_probe.drift.state import EndpointState
from kvv_probe.runner.prober import Prober
from kvv_probe.runner.result import Result, unsent
from kvv_probe.store import state
from kvv_probe.telemetry import metrics
from kvv_probe.telemetry.meter import Meter
from kvv_probe.vocabulary import Json, Reason, Signal
from kvv_probe.wire.exchange import Exchange, Send

# Probes need fresh values, not private ones, and a generator's state is large.
_RNG = Random()
STARVED_AFTER = 10  # Routine turns given up in a row.


class Watcher:
    """Side jobs, such as benchmarks, get one of these. They may use:

    - `target`, `settings`, `client`, `log`, and `services` (the store, the scheduler, the other watchers);
    - `until_armed()`, then `send()` or `probe()`, or a sender with a budget of its own from `own_sender()`;
    - `meter`, for the families that they declare;
    - `journal.notes` and `journal.remember()`, which `accept` and a changed model or URL clear
      (a note whose key starts with `status/` is shown in the endpoint's status);
    - `monitor.observe_sample()`, `warn()`, `clear()` and `note_identity()`, then `journal.commit()`.
    """

    def __init__(
        self,
        target: Target,
        settings: Settings,
        services: Services,
        account: Account,
        documents: Mapping[str, bytes],
        meter: Meter,
    ) -> None:
        self.target, self.settings, self.services, self.meter = target, settings, services, meter
        self.log = structlog.get_logger(target=target.name)
        self.client = services.clients.of(target)
        remembered = state.load_monitor(documents) or EndpointState()
        stored_incidents = deepcopy(remembered.incidents)
        self.monitor = Monitor(target, settings, remembered, time.time(), salt=services.instance)
        self.journal = Journal(services, self.monitor, meter, documents)
        self.journal.show(stored_incidents)
        if self.monitor.is_new:
            self.journal.forget_notes()
        self.policy = Policy(self.monitor, account.wallet, _RNG)
        self._account = account
        ask_context = partial(served_context, self.client)
        self._prober = Prober(self._send_probe_request, target.standard, _RNG, ask_context=ask_context)
        self._slot = asyncio.Lock()  # One request in flight.
        self._wake = asyncio.Event()
        self._armed = asyncio.Event()
        self._due_at = 0.0
        self._paced = self._draining = False
        metrics.start_at_zero(meter, target)
        meter.set(metrics.LAST_PROBE, value=meter.get(metrics.LAST_PROBE) or time.time())

    def tick(self, due_at: float) -> None:
        self._due_at = due_at
        self.policy.tick()
        self._wake.set()

    def drain(self) -> None:
        """Makes `run` return once the probe in flight is done."""
        self._draining = True
        self._wake.set()

    async def run(self) -> None:
        while not self._draining:
            self._wake.clear()
            if self.monitor.state.armed:
                self._armed.set()
            now = time.time()
            if choice := self.policy.choose(now):
                await self._take_turn(choice)
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(self.policy.pause(now) or None):
                        await self._wake.wait()
            self.services.outbox.pulse()
            if self.policy.starved_for == STARVED_AFTER:
                self.policy.starved_for += 1
                self.log.warning("the budget cannot pay for this interval, so faults will be found late")

    async def until_armed(self) -> None:
        await self._armed.wait()

    async def send(self, body: Json) -> Exchange:
        """One request, in the endpoint's one slot and from its budget."""
        async with self._slot:
            await self._sit_out_retry_after()
            return await self._send(self._account, None, body, paced=True)

    async def probe(self, probe: Probe, *, paced: bool = False) -> Result:
        async with self._slot:
            await self._sit_out_retry_after()
            self._paced = paced
            try:
                return await self.services.tracing.probe(self.target.name, probe, self._prober.run)
            except Exception:  # A bug of ours is no evidence against the endpoint.
                self.log.exception("probe crashed", probe=probe.id)
                self.services.meter.add(metrics.INTERNAL_ERRORS)
                return unsent(probe, Reason.CHECK_CRASHED)

    async def own_sender(self, purpose: str, budget: Budget, timeout: float) -> Send:
        """For slow work: outside the slot, and under a daily cap of its own that survives restarts."""
        account = await open_account(self.services, self.target, purpose, budget)

        async def send(body: Json) -> Exchange:
            await self._sit_out_retry_after()
            return await self._send(account, timeout, body)

        return send

    async def accept(self) -> None:
        self.monitor.accept(time.time())
        self.journal.forget_notes()
        self._armed.clear()
        await self.journal.commit()

    def status(self) -> EndpointStatus:
        journal, wallet = self.journal, self.policy.wallet
        return endpoint_status(
            self.target.name, self.monitor.state, journal.shown, wallet, journal.notes, time.time()
        )

    def refresh_meter(self, now: float) -> None:
        metrics.show_drift(self.meter, self.monitor)
        self.meter.set(metrics.BUDGET_USED, value=self.policy.wallet.used(now))
        self.meter.set(metrics.BUDGET_EXHAUSTED, value=self.policy.wallet.is_spent(now))
        self.meter.add(metrics.PACED_OUT, amount=self.policy.turns_over_budget)
        self.policy.turns_over_budget = 0
        metrics.drop_old_reasons(self.meter)

    async def _take_turn(self, choice: Choice) -> None:
        if choice.routine:
            self.services.meter.time(metrics.LATENESS, max(0, time.time() - self._due_at))
        result = await self.probe(choice.turn.probe, paced=choice.routine)
        now = time.time()
        result = self.policy.finish(choice, result, now)
        if result.reason is Reason.OUT_OF_BUDGET:
            self.policy.turns_over_budget += 1
            return
        self._note_identity(result, now)
        self.journal.record(result, now)
        why = {"reason": result.reason, "detail": str(result.findings[0])} if result.findings else {}
        self.log.info("probe", probe=result.probe.id, verdict=result.verdict, trace_id=result.trace_id, **why)
        await self.journal.commit()

    def _note_identity(self, result: Result, now: float) -> None:
        if (
            result.exchanges
            and (reply := result.exchanges[0].reply)
            and result.observations.get(Signal.AVAILABILITY)
        ):
            if not self.monitor.stack.engine:
                engines = self.target.catalog.engines
                self.monitor.stack = recognised_stack(self.monitor.stack, engines, result.exchanges[0])
            named = {
                "model": reply.model,
                "system_fingerprint": reply.system_fingerprint,
                "provider": reply.provider,
            }
            for what, value in named.items():
                if value:
                    self.monitor.note_identity(what, redact(value), now)

    async def _sit_out_retry_after(self) -> None:
        if wait := self.policy.held_for(time.time()):
            await asyncio.sleep(wait)

    async def _send_probe_request(self, body: Json) -> Exchange:
        return await self._send(self._account, None, body, paced=self._paced, timed=True)

    async def _send(
        self, account: Account, timeout: float | None, body: Json, *, paced: bool = False, timed: bool = False
    ) -> Exchange:
        chat = partial(self.services.tracing.chat, self.client, body, timeout)
        exchange = await account.pay_for(body, chat, self.target.endpoint.prices, paced=paced)
        metrics.count_exchange(self.meter, exchange, self.target.endpoint.prices, timed=timed)
        if exchange.trouble and exchange.retry_after:
            self.policy.hold(exchange.retry_after, time.time())
        return exchange


async def open_account(
    services: Services, target: Target, purpose: str = PROBES, budget: Budget | None = None
) -> Account:
    """Endpoints expanded from one config entry share its accounts."""
    owner, endpoint = target.budget_owner or target.name, target.endpoint
    if (owner, purpose) not in services.accounts:
        spend = stored_spend(await services.store.run(partial(state.documents, target=owner)), purpose)
        account = Account(services.store, owner, purpose, Wallet(endpoint.budget, endpoint.prices, spend))
        services.accounts.setdefault((owner, purpose), account)
    services.accounts[owner, purpose].adopt(budget or endpoint.budget, endpoint.prices)
    return services.accounts[owner, purpose]
