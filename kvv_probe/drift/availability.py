"""Watches what is not reply quality: availability, latency and reasoning length."""

from kvv_probe.detect.detector import Scope
from kvv_probe.detect.quantiles import QuantileBand
from kvv_probe.drift.detector_set import DetectorSet
from kvv_probe.drift.state import EndpointState
from kvv_probe.runner.result import Result
from kvv_probe.vocabulary import Blame, Reason, Signal

DOWN_AFTER = 2  # Failures to answer, in a row.
NO_ANSWER_CEILING = 0.05
UNUSUAL_CEILING = 0.25
# Differences too small to matter.
LATENCY_SLACK_SECONDS = 0.5
REASONING_SLACK_CHARACTERS = 10


class AvailabilityAndLatency:
    def __init__(self, state: EndpointState, detectors: DetectorSet, grace_ends: float) -> None:
        self._state, self._detectors, self._grace_ends = state, detectors, grace_ends
        self._failures_to_answer = 0

    @property
    def has_come_up(self) -> bool:
        availability = self._state.pool(Signal.AVAILABILITY)
        return bool(availability and availability.last_good_at)

    @property
    def is_down(self) -> bool:
        return self._failures_to_answer > DOWN_AFTER

    def observe_answer(self, result: Result, now: float, *, is_repeat: bool) -> None:
        if (answered := result.observations.get(Signal.AVAILABILITY)) is None:
            return
        self._failures_to_answer = 0 if answered else self._failures_to_answer + 1
        if is_repeat and not answered:
            return  # One probe that always times out is no outage, however often we try it.
        reason = None if answered else result.findings[-1].reason
        if reason is None:
            scopes = [Scope.OUTAGE, Scope.ACCOUNT]
        elif reason.blame is Blame.ACCOUNT:
            scopes = [Scope.ACCOUNT]
        else:
            scopes = [Scope.OUTAGE] if self.has_come_up or now >= self._grace_ends else []
        for scope in scopes:
            detector = self._detectors.detector(Signal.AVAILABILITY, scope, ceiling=NO_ANSWER_CEILING)
            self._detectors.feed(detector, answered, reason, now)

    def observe_timing(self, result: Result, now: float) -> None:
        if (finished := result.observations.get(Signal.REASONING_CAP)) is not None:
            detector = self._detectors.detector(Signal.REASONING_CAP, Scope.SHIFT, ceiling=NO_ANSWER_CEILING)
            self._detectors.feed(detector, finished, Reason.REASONING_USED_CAP, now)
        # Single tool calls that passed are alike enough for their times and lengths to be compared.
        comparable = result.probe.signal is Signal.TOOL_CALL_ACCURACY and not result.findings
        if comparable and len(result.exchanges) == 1 and (reply := result.exchanges[0].reply):
            self._measure(Signal.LATENCY, result.exchanges[0].seconds, LATENCY_SLACK_SECONDS, "s", now)
            self._measure(
                Signal.REASONING_LENGTH, len(reply.reasoning), REASONING_SLACK_CHARACTERS, "characters", now
            )

    def _measure(self, signal: Signal, value: float, slack: float, unit: str, now: float) -> None:
        usual = self._state.bands.setdefault(signal, QuantileBand())
        held = usual.holds(value, slack, low_is_fine=signal is Signal.LATENCY)
        if held is not None and usual.deciles:
            note = "" if held else f"now about {value:.4g} {unit}, usually {usual.deciles[1]:.4g}"
            detector = self._detectors.detector(signal, Scope.SHIFT, ceiling=UNUSUAL_CEILING)
            self._detectors.feed(detector, held, None, now, note=note)
