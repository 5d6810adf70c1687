"""What is known of one probe on one endpoint.

A new probe goes on trial, and runs until its passes lead its failures (then it is watched) or trail them by
three (then it is set aside, so that it can neither page nor mask the others). A probe that was set aside
and then passes gets a longer trial, which is how an improvement is adopted.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from kvv_probe.catalog.probe import Probe
from kvv_probe.checks.finding import Finding
from kvv_probe.drift.baseline import Baseline
from kvv_probe.drift.gauge import Gauge, Scope
from kvv_probe.drift.tally import Tally
from kvv_probe.runner.result import Result
from kvv_probe.vocabulary import Reason, Signal, Verdict

SET_ASIDE_AT = -3
RETRIAL_LEAD = 6
# Fixed prompts are counted several times, to tell one backend from a mix.
COUNTING_LEAD = 3
MOST_INCONCLUSIVE_TRIES = 3


class Standing(StrEnum):
    NEW = auto()
    WATCHED = auto()
    SET_ASIDE = auto()
    RETRIAL = auto()


@dataclass(slots=True)
class ProbeRecord:
    digest: str
    gauge: Gauge
    standing: Standing = Standing.NEW
    lead: int = 0
    inconclusive_tries: int = 0  # In a row.
    has_passed: bool = False
    last_failure: Reason | None = None
    counts: tuple[tuple[int, ...], ...] = ()  # For each step, the prompt-token counts seen while healthy.
    counted_rightly: bool = False
    side_faults: tuple[Signal, ...] = ()  # One entry for each time it spoiled a signal other than its own.

    @classmethod
    def new(cls, probe: Probe) -> "ProbeRecord":
        return cls(probe.digest, Gauge(probe.signal, Scope.PROBE, probe.id))

    @property
    def on_trial(self) -> bool:
        return self.standing in (Standing.NEW, Standing.RETRIAL) and self.worth_repeating

    @property
    def worth_repeating(self) -> bool:
        return self.inconclusive_tries < MOST_INCONCLUSIVE_TRIES

    @property
    def can_pass(self) -> bool:
        tally = self.gauge.baseline.tally
        return self.standing is not Standing.NEW and tally.bad < tally.total

    @property
    def nonconforming(self) -> Reason | None:
        if self._has_mixed_backends:
            return Reason.MIXED_BACKENDS
        return None if self.has_passed or self.standing is Standing.NEW else self.last_failure

    def tally_for(self, signal: Signal) -> Tally:
        own = self.gauge.baseline.tally
        return (
            own
            if signal is self.gauge.signal
            else Tally(min(self.side_faults.count(signal), own.total), own.total)
        )

    def note(self, result: Result, *, learning: bool) -> None:
        self.has_passed |= result.verdict is Verdict.PASS
        if result.verdict is Verdict.FAIL:
            self.last_failure = Reason.KNOWN_DEFECT if result.known_defect else result.reason
            if learning and not self.gauge.baseline.complete:
                spoiled = result.probe.signals - {result.probe.signal}
                self.side_faults += tuple(
                    signal for signal in spoiled if result.observations.get(signal) is False
                )

    def try_out(self, good: bool, counted: bool) -> None:
        if self.standing is Standing.SET_ASIDE:
            if not good:
                return
            self.standing, self.lead = Standing.RETRIAL, 0
            self.gauge.baseline, self.side_faults = Baseline(), ()
        self.gauge.learn(Tally().seeing(good))
        self.lead += 1 if good else -1
        is_new = self.standing is Standing.NEW
        if self.lead >= ((COUNTING_LEAD if counted else 1) if is_new else RETRIAL_LEAD):
            self.standing = Standing.WATCHED
        elif self.lead <= (SET_ASIDE_AT if is_new else 0):
            self.standing = Standing.SET_ASIDE

    def has_come_right(self, result: Result) -> bool:
        """Whether a count that was always wrong is right at last."""
        return (
            self.standing is Standing.WATCHED
            and result.observations[Signal.PROMPT_TOKENS]
            and not self.counted_rightly
        )

    def compare_counts(self, result: Result, backends: Callable[[], int]) -> tuple[Result, bool]:
        """Holds a fixed prompt to its own past counts, right or wrong. Returns whether they still hold."""
        right = result.observations[Signal.PROMPT_TOKENS]
        if right and not self.counted_rightly:
            # The first right count is the baseline, whatever came before.
            self.counts, self.counted_rightly = (), True
        known = [*self.counts, *((count,) for count in result.counts[len(self.counts) :])]
        shifted = None
        for step, count in enumerate(result.counts):
            if count in known[step]:
                continue
            if self.standing is Standing.NEW or len(known[step]) < backends():
                known[step] += (count,)
            else:
                usual = known[step][0]
                expected = f"{usual} prompt tokens at step {step + 1}, as before"
                shifted = shifted or Finding(
                    Reason.PROMPT_TOKENS_SHIFTED, expected, f"{count} ({count - usual:+})"
                )
        self.counts = tuple(known)
        if shifted is None:
            # The same counts and yet a new failure: something else went wrong.
            return result, right or not self.counted_rightly or self._has_mixed_backends
        # A finding that names the cause stays first.
        named = not right and result.reason is not Reason.PROMPT_TOKENS_WRONG
        findings = (*result.findings, shifted) if named else (shifted, *result.findings)
        observations = result.observations | {Signal.PROMPT_TOKENS: False}
        return replace(result, findings=findings, observations=observations), False

    @property
    def _has_mixed_backends(self) -> bool:
        return any(len(step) > 1 for step in self.counts)
