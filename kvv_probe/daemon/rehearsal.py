"""The real policy, budget and detectors on a virtual clock, against an imagined endpoint."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from random import Random

from kvv_probe.catalog.probe import Probe
from kvv_probe.catalog.target import Target
from kvv_probe.checks.finding import Finding
from kvv_probe.config.settings import Settings
from kvv_probe.daemon.budget import Spend, Wallet
from kvv_probe.daemon.policy import Policy
from kvv_probe.drift.incident import Incident, Kind, Phase
from kvv_probe.drift.monitor import Monitor
from kvv_probe.drift.state import EndpointState
from kvv_probe.runner.estimate import TYPICAL_REPLY_TOKENS, estimate
from kvv_probe.runner.observe import LOST_CALLS
from kvv_probe.runner.result import Result, unsent
from kvv_probe.vocabulary import Blame, Reason, Signal
from kvv_probe.wire.pace import gap_for

SECONDS_PER_REPLY = 10  # For one of the typical length.
SECONDS_PER_REQUEST_AT_LEAST = 1

# How the imagined endpoint answers a probe at a time.
World = Callable[[Probe, float], Result]


def imagined(probe: Probe, reason: Reason | None = None, count: int = 100) -> Result:
    """The result of a pass, or of the trouble named."""
    findings = (Finding(reason, "a pass", reason.meaning),) if reason else ()
    if reason and reason.blame is not Blame.QUALITY:
        return Result(probe, findings, {Signal.AVAILABILITY: reason.blame is Blame.UNCLEAR})
    observations = {probe.signal: not reason, Signal.AVAILABILITY: True}
    for signal in sorted(probe.signals - {probe.signal}):
        observations[signal] = reason not in LOST_CALLS or signal is Signal.REPLY_INTEGRITY
    return Result(probe, findings, observations, counts=(count,) if probe.counts_tokens else ())


class Rehearsal:
    def __init__(
        self,
        target: Target,
        settings: Settings,
        rng: Random,
        start: float = 0,
        state: EndpointState | None = None,
    ) -> None:
        self.now = self._next_tick = start
        self.requests = self.tokens = 0.0
        self.monitor = Monitor(target, settings, state or EndpointState(), start)
        self.policy = Policy(
            self.monitor, Wallet(target.endpoint.budget, target.endpoint.prices, Spend()), rng
        )
        self._settings = settings

    def fork(self, rng: Random) -> "Rehearsal":
        """A copy that goes on from here, as after a restart, with its counts at zero."""
        twin = Rehearsal(self.monitor.target, self._settings, rng, self.now, deepcopy(self.monitor.state))
        twin._next_tick = self._next_tick
        twin.policy.wallet.spend = deepcopy(self.policy.wallet.spend)
        return twin

    def run(self, world: World, seconds: float) -> list[Incident]:
        return list(self.incidents(world, seconds))

    def first_regression(self, world: World, seconds: float) -> Incident | None:
        return next((each for each in self.incidents(world, seconds) if each.kind is Kind.REGRESSION), None)

    def incidents(self, world: World, seconds: float) -> Iterator[Incident]:
        """Yields each as it opens."""
        end, news = self.now + seconds, self.monitor.ledger.news
        while self.now < end:
            self._step(world, end)
            while news:
                phase, incident = news.pop(0)
                if phase is Phase.OPENED:
                    yield incident

    def _step(self, world: World, end: float) -> None:
        policy, interval = self.policy, self._settings.interval
        if self.now >= self._next_tick:
            policy.tick()
            self._next_tick += interval * ((self.now - self._next_tick) // interval + 1)
        if not (choice := policy.choose(self.now)):
            self.now = min(self._next_tick, self.now + (policy.pause(self.now) or interval), end)
            return
        probe = choice.turn.probe
        cost = estimate(probe)
        tokens = (cost.prompt_tokens, cost.completion_tokens)
        if not policy.wallet.reserve(tokens, self.now):
            policy.finish(choice, unsent(probe, Reason.OUT_OF_BUDGET), self.now)
            return
        result = world(probe, self.now)
        policy.wallet.settle(tokens, tokens, paced=choice.routine)
        generating = SECONDS_PER_REPLY * cost.completion_tokens / TYPICAL_REPLY_TOKENS
        spacing = gap_for(self.monitor.target.endpoint.requests_per_minute)
        self.now += max(generating, max(SECONDS_PER_REQUEST_AT_LEAST, spacing) * cost.requests)
        self.requests += cost.requests
        self.tokens += cost.tokens
        policy.finish(choice, result, self.now)
