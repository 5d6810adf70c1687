"""Tells the receivers when a spent budget leaves the endpoint unwatched."""

from kvv_probe.incidents.incident import Ending, Kind
from kvv_probe.incidents.tracker import IncidentTracker

DAY = 86400
SPENT_AFTER_TURNS = 10  # Until then, it may be only reserved for requests in flight.
NOT_WORTH_TELLING_INTERVALS = 30  # Before the day ends. A budget is paced to run out just then.
URGENT_SECONDS_LEFT = 6 * 3600


class SpentBudget:
    def __init__(self, incidents: IncidentTracker, interval: float) -> None:
        self._incidents, self._interval = incidents, interval
        self._turns = 0

    @property
    def is_spent(self) -> bool:
        return self._turns > 0

    def observe(self, spent: bool, now: float) -> None:
        self._turns = self._turns + 1 if spent else 0
        told, left = self._incidents.of_kind(Kind.BUDGET_SPENT), DAY - now % DAY
        if told and not spent:
            self._incidents.close(told[0], now, Ending.RECOVERED)
        elif (
            not told
            and self._turns >= SPENT_AFTER_TURNS
            and left > NOT_WORTH_TELLING_INTERVALS * self._interval
        ):
            note = "today's budget is spent, so it is not watched until 00:00 UTC"
            self._incidents.open(Kind.BUDGET_SPENT, now, note=note, urgent=left > URGENT_SECONDS_LEFT)
