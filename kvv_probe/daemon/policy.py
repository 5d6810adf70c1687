"""When one endpoint is probed. The daemon drives it on the real clock, and rehearsals on a virtual one."""

from random import Random
from typing import NamedTuple

from kvv_probe.daemon.budget import Wallet
from kvv_probe.drift.chooser import Chooser
from kvv_probe.drift.monitor import Monitor, Turn
from kvv_probe.runner.result import Result

EXTRA_GAP = 0.1  # Of the interval, from the end of one probe to the start of an extra one.


class Choice(NamedTuple):
    turn: Turn
    routine: bool


class _Wait(NamedTuple):
    began: float
    seconds: float

    def left(self, now: float) -> float:
        # By distance, so that a clock set back does not stretch the wait.
        left = self.seconds - abs(now - self.began)
        return left if left > 1e-6 else 0


class Policy:
    def __init__(self, monitor: Monitor, wallet: Wallet, rng: Random) -> None:
        self.monitor, self.wallet = monitor, wallet
        self.turns_over_budget = self.starved_for = 0
        self._chooser = Chooser(monitor, rng)
        self._due = False
        self._retry_after = _Wait(0, 0)
        self._gap: _Wait | None = None  # None until the first probe, which waits for its staggered tick.

    def tick(self) -> None:
        """A routine probe is due. Ticks that pass while one is waiting or in flight are not made up."""
        self._due = True

    def hold(self, seconds: float, now: float) -> None:
        self._retry_after = _Wait(now, seconds)

    def choose(self, now: float) -> Choice | None:
        if self.held_for(now):
            return None
        if self._due:
            self._due = False
            if self.wallet.allows_routine(now):
                self.starved_for = 0
                return Choice(self._chooser.routine(), routine=True)
            self.turns_over_budget += 1
            self.starved_for += 1
        if not self._gap or self._gap.left(now) or not self.wallet.allows_extra(now):
            return None
        turn = self._chooser.extra()
        return Choice(turn, routine=False) if turn else None

    def finish(self, choice: Choice, result: Result, now: float) -> Result:
        self._gap = _Wait(now, EXTRA_GAP * self.monitor.how.interval)
        return self.monitor.observe(choice.turn, result, now)

    def held_for(self, now: float) -> float:
        """What remains of the endpoint's Retry-After."""
        return self._retry_after.left(now)

    def pause(self, now: float) -> float:
        """How long until it is worth choosing again; 0 if only a tick will bring work."""
        return max(self.held_for(now), self._gap.left(now) if self._gap else 0)
