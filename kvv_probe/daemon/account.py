"""A wallet that survives `kill -9`: spending is written down a little ahead of itself."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from sqlite3 import Connection

from pydantic import TypeAdapter

from kvv_probe.config.endpoint import Budget, Prices
from kvv_probe.daemon.budget import Spend, Wallet, worst_case
from kvv_probe.store import state
from kvv_probe.store.store import Store
from kvv_probe.vocabulary import Json, Reason
from kvv_probe.wire.exchange import Exchange

PROBES = "probes"
# The share of the cap that a crash can forfeit. It spares most requests a wait for the disk.
WRITTEN_AHEAD = 0.005

_SPEND = TypeAdapter(Spend)


def stored_spend(documents: Mapping[str, bytes], purpose: str = PROBES) -> Spend:
    return _SPEND.validate_json(documents.get(f"spend/{purpose}", b"{}"))


class Account:
    def __init__(self, store: Store, owner: str, purpose: str, wallet: Wallet) -> None:
        self.wallet = wallet
        self._store, self._owner, self._key = store, owner, f"spend/{purpose}"
        self._written = replace(wallet.spend)

    def adopt(self, budget: Budget, prices: Prices | None) -> None:
        self.wallet.budget, self.wallet.prices = budget, prices
        self.wallet.advance(time.time())
        self.save(ahead=WRITTEN_AHEAD)

    async def pay_for(
        self, body: Json, send: Callable[[], Awaitable[Exchange]], prices: Prices | None, *, paced: bool
    ) -> Exchange:
        """Sends only if the worst case fits under the cap. If cancelled, all of that stays charged."""
        reserved = worst_case(body)
        if not self.wallet.reserve(reserved, time.time(), prices):
            return Exchange(body, trouble=Reason.OUT_OF_BUDGET, detail="today's budget is spent")
        if not self._is_written(ahead=0):
            self.save(ahead=WRITTEN_AHEAD)
            await self._store.flush()
        exchange = await send()
        self.wallet.settle(reserved, exchange.tokens, prices, paced=paced)
        if not self._is_written(ahead=WRITTEN_AHEAD / 2):
            self.save(ahead=WRITTEN_AHEAD)  # In good time, so that the next request need not wait.
        return exchange

    def save(self, ahead: float = 0) -> None:
        spend = self._spend_plus(ahead)

        def write(db: Connection) -> None:
            state.put(db, self._owner, self._key, _SPEND.dump_json(spend))
            self._written = spend

        self._store.later((self._owner, self._key), write)

    def _is_written(self, ahead: float) -> bool:
        spend, written, budget = self._spend_plus(ahead), self._written, self.wallet.budget
        tokens_fit = not budget.token_cap or spend.tokens <= written.tokens
        return (
            spend.day == written.day
            and tokens_fit
            and (not budget.cost_per_day or spend.cost <= written.cost)
        )

    def _spend_plus(self, share: float) -> Spend:
        spend, budget = self.wallet.spend, self.wallet.budget
        tokens, cost = share * (budget.token_cap or 0), share * (budget.cost_per_day or 0)
        return replace(spend, tokens=spend.tokens + tokens, cost=spend.cost + cost)
