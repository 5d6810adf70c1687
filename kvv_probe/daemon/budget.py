"""A hard daily cap, paced so that it lasts the day. Time is passed in."""

from dataclasses import dataclass

from kvv_probe.catalog.format import DEFAULT_MAX_TOKENS
from kvv_probe.config.endpoint import Budget, Prices
from kvv_probe.vocabulary import Json
from kvv_probe.wire.request import TEMPLATE_TOKENS, estimate_prompt_tokens, output_cap

DAY = 86400
# All as shares of the cap.
ROUTINE_PACE = 0.9  # Of what is left; the rest is the reserve for confirmation.
BURST = 0.15
KEPT_FROM_EXTRAS = 0.4  # For each day still to run, so that confirmation cannot leave us blind.
PROMPT_MARGIN = 1.25


@dataclass(slots=True)
class Spend:
    day: int = 0  # Since the epoch, in UTC.
    tokens: float = 0
    cost: float = 0
    allowance: float = BURST  # What routine probes may spend before they must wait.
    refilled_at: float = 0


class Wallet:
    def __init__(self, budget: Budget, prices: Prices | None, spend: Spend) -> None:
        self.budget, self.prices, self.spend = budget, prices, spend

    def used(self, now: float) -> float:
        """The share of today's cap that is spent or reserved."""
        return self._share(self.spend.tokens, self.spend.cost) if self.spend.day >= now // DAY else 0

    def share_of(self, tokens: tuple[float, float]) -> float:
        """The share of the cap that so many prompt and completion tokens take."""
        return self._share(sum(tokens), self._cost(tokens))

    def is_spent(self, now: float) -> bool:
        """Whether an ordinary request no longer fits."""
        return self.used(now) + self.share_of((TEMPLATE_TOKENS, DEFAULT_MAX_TOKENS)) > 1

    def allows_routine(self, now: float) -> bool:
        self.advance(now)
        return self.spend.allowance > 0

    def allows_extra(self, now: float) -> bool:
        return not self.is_spent(now) and self.used(now) < 1 - KEPT_FROM_EXTRAS * (1 - now % DAY / DAY)

    def reserve(self, tokens: tuple[float, float], now: float, prices: Prices | None = None) -> bool:
        """Sets prompt and completion tokens aside, if they fit. Those who share a cap differ in price."""
        self.advance(now)
        if self._share(self.spend.tokens + sum(tokens), self.spend.cost + self._cost(tokens, prices)) > 1:
            return False
        self._add(tokens, prices, +1)
        return True

    def settle(
        self,
        reserved: tuple[float, float],
        used: tuple[float, float],
        prices: Prices | None = None,
        *,
        paced: bool,
    ) -> None:
        self._add(reserved, prices, -1)
        self._add(used, prices, +1)
        if paced:
            self.spend.allowance -= self._share(sum(used), self._cost(used, prices))

    def _add(self, tokens: tuple[float, float], prices: Prices | None, sign: int) -> None:
        # A reservation made before midnight may be settled after it.
        self.spend.tokens = max(0, self.spend.tokens + sign * sum(tokens))
        self.spend.cost = max(0, self.spend.cost + sign * self._cost(tokens, prices))

    def advance(self, now: float) -> None:
        spend = self.spend
        if (
            now // DAY != spend.day and not 0 < spend.day - now // DAY <= 1
        ):  # A clock set back buys no new day.
            spend.day, spend.tokens, spend.cost = int(now // DAY), 0, 0
        unspoken_for = max(0, 1 - self.used(now) - max(spend.allowance, 0))
        elapsed = max(0, now - spend.refilled_at)
        refill = ROUTINE_PACE * unspoken_for * elapsed / (DAY - now % DAY + elapsed)
        spend.allowance, spend.refilled_at = min(spend.allowance + refill, BURST), now

    def _cost(self, tokens: tuple[float, float], prices: Prices | None = None) -> float:
        prices = prices or self.prices
        return prices.cost(*tokens) if prices else 0

    def _share(self, tokens: float, cost: float) -> float:
        token_cap, cost_cap = self.budget.token_cap, self.budget.cost_per_day
        return max(tokens / token_cap if token_cap else 0, cost / cost_cap if cost_cap else 0)


def worst_case(request: Json) -> tuple[float, float]:
    choices = request["n"] if isinstance(request.get("n"), int) else 1
    return estimate_prompt_tokens(request) * PROMPT_MARGIN, output_cap(request) * max(choices, 1)
