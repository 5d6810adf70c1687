"""A hard daily cap, paced so that it lasts the day. Time is passed in."""

from dataclasses import dataclass

from kvv_probe.catalog.format import DEFAULT_MAX_TOKENS
from kvv_probe.config.endpoint import Budget, Prices
from kvv_probe.wire.request import Request
from kvv_probe.wire.tokens import TEMPLATE_TOKENS, estimate_prompt_tokens

DAY = 86400
# All as shares of the cap.
ROUTINE_PACE = 0.9  # Of what is left; the rest is the reserve for confirmation.
BURST = 0.15
# Of the rest of the day's share, kept so that confirmation cannot starve routine probes.
KEPT_FROM_EXTRAS = 0.4
PROMPT_MARGIN = 1.25


@dataclass(slots=True)
class Spend:
    day: int = 0  # Since the epoch, in UTC.
    tokens: float = 0
    cost: float = 0
    allowance: float = BURST  # What routine probes may spend before they must wait.
    refilled_at: float = 0


class DailyBudget:
    def __init__(self, cap: Budget, prices: Prices | None, spend: Spend) -> None:
        self.cap, self.prices, self.spend = cap, prices, spend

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
        """Reserves prompt and completion tokens if they fit. Endpoints under one cap may differ in price."""
        self.advance(now)
        if self._share(self.spend.tokens + sum(tokens), self.spend.cost + self._cost(tokens, prices)) > 1:
            return False
        self._add(tokens, prices, +1)
        return True

    def settle(
        self, reserved: tuple[float, float], used: tuple[float, float], prices: Prices | None = None
    ) -> None:
        self._add(reserved, prices, -1)
        self._add(used, prices, +1)

    def use_allowance(self, tokens: tuple[float, float], prices: Prices | None = None) -> None:
        """Charges routine work, which is paced over the day. Confirmation draws on the reserve instead."""
        self.spend.allowance -= self._share(sum(tokens), self._cost(tokens, prices))

    def _add(self, tokens: tuple[float, float], prices: Prices | None, sign: int) -> None:
        # A reservation made before midnight may be settled after it.
        self.spend.tokens = max(0, self.spend.tokens + sign * sum(tokens))
        self.spend.cost = max(0, self.spend.cost + sign * self._cost(tokens, prices))

    def advance(self, now: float) -> None:
        spend = self.spend
        if (
            now // DAY != spend.day and not 0 < spend.day - now // DAY <= 1
        ):  # Setting the clock back does not reset the budget.
            spend.day, spend.tokens, spend.cost = int(now // DAY), 0, 0
        unspoken_for = max(0, 1 - self.used(now) - max(spend.allowance, 0))
        elapsed = max(0, now - spend.refilled_at)
        refill = ROUTINE_PACE * unspoken_for * elapsed / (DAY - now % DAY + elapsed)
        spend.allowance, spend.refilled_at = min(spend.allowance + refill, BURST), now

    def _cost(self, tokens: tuple[float, float], prices: Prices | None = None) -> float:
        prices = prices or self.prices
        return prices.cost(*tokens) if prices else 0

    def _share(self, tokens: float, cost: float) -> float:
        token_cap, cost_cap = self.cap.token_cap, self.cap.cost_per_day
        return max(tokens / token_cap if token_cap else 0, cost / cost_cap if cost_cap else 0)


def worst_case(request: Request) -> tuple[float, float]:
    return estimate_prompt_tokens(request) * PROMPT_MARGIN, (request.cap or 0) * max(request.choices or 1, 1)
