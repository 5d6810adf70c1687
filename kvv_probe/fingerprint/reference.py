"""How far an endpoint is from the reference endpoint.

If both have the same recipe, their latest batches are compared at no cost. Otherwise the endpoint answers
one batch a day by the reference's recipe: a host with logprobs can be held against one without.
"""

from dataclasses import dataclass

from kvv_probe.catalog.target import Target
from kvv_probe.fingerprint.comparison import Comparison
from kvv_probe.fingerprint.methods import Method
from kvv_probe.fingerprint.survey import Survey
from kvv_probe.fingerprint.tracker import MISSES_WHILE_LEARNING, is_answer
from kvv_probe.vocabulary import Json
from kvv_probe.wire.exchange import Exchange

ECHO_INTERVALS = 1440


@dataclass(slots=True)
class Likeness:
    """Its field names are part of the stored format."""

    distance: float | None = None
    method: Method | None = None
    echo: Survey | None = None  # Under way, by the reference's recipe.
    echoed_at: float | None = None

    def request(
        self, own: Survey, reference: Survey, target: Target, now: float, interval: float
    ) -> Json | None:
        """The request that the comparison needs next, if any."""
        if own.recipe == reference.recipe:
            self.echo = None
        elif not reference.recipe.suits(target):
            self.distance = self.method = self.echo = None
        elif self.echo is None or self.echo.recipe != reference.recipe:
            due = self.echoed_at is None or abs(now - self.echoed_at) >= ECHO_INTERVALS * interval
            self.echo = Survey(reference.recipe, reference.size) if due else None
        return self.echo.request(target) if self.echo else None

    def observe(self, exchange: Exchange, reference: Survey, now: float) -> None:
        if (echo := self.echo) is None or not is_answer(exchange):
            return
        echo.add(exchange.reply)
        if echo.complete or echo.misses >= MISSES_WHILE_LEARNING:
            self.distance = self.method = self.echo = None
            self.echoed_at = now
            self.compare(echo, reference)

    def compare(self, own: Survey, reference: Survey) -> None:
        if own.complete and own.recipe == reference.recipe:
            self.distance, self.method = (
                Comparison(own.replies, reference.replies).distance,
                own.recipe.method,
            )
