"""What the evidence of an incident, and what went on around it, comes down to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kvv_probe.alerts.text import clock, one_line
from kvv_probe.drift.gauge import Gauge, Scope
from kvv_probe.drift.incident import MAIN_SHARE, TOGETHER_INTERVALS, Incident, Kind, Symptom
from kvv_probe.drift.monitor import Monitor
from kvv_probe.vocabulary import WARNING_SIGNALS, Reason, Signal

FEWEST_TO_BLAME_US = 3
PARTIAL_RATE = 0.75


@dataclass(frozen=True)
class Clues:
    kind: Kind
    signals: set[Signal]
    reasons: Counter[Reason]
    streamed_only: bool = False
    calls_damaged: bool = False
    counts_moved: bool = False
    counts_mixed: bool = False
    fingerprint_moved: bool = False
    everywhere: bool = False
    change: str = ""

    def show(self, *reasons: Reason) -> bool:
        return sum(self.reasons[reason] for reason in reasons) >= MAIN_SHARE * self.reasons.total() > 0


def gather_clues(incident: Incident, monitor: Monitor | None, fleet: Sequence[Monitor]) -> Clues:
    return _in_context(_own(incident), incident, monitor, fleet) if monitor else _own(incident)


def _own(incident: Incident) -> Clues:
    symptoms = incident.symptoms
    shifted = [
        s for s in symptoms if s.signal is Signal.PROMPT_TOKENS and Reason.PROMPT_TOKENS_SHIFTED in s.reasons
    ]
    return Clues(
        kind=incident.kind,
        signals={symptom.signal for symptom in symptoms},
        reasons=incident.reason_counts,
        streamed_only=symptoms[0].only is Scope.STREAMED,
        counts_moved=bool(shifted),
        counts_mixed=bool(shifted) and all(map(_is_partial, shifted)),
        fingerprint_moved=any(symptom.signal is Signal.FINGERPRINT for symptom in symptoms),
    )


def _is_partial(symptom: Symptom) -> bool:
    return symptom.after.failure_rate < (1 if symptom.scope is Scope.PROBE else PARTIAL_RATE)


def _in_context(clues: Clues, incident: Incident, monitor: Monitor, fleet: Sequence[Monitor]) -> Clues:
    lately = incident.since - TOGETHER_INTERVALS * monitor.how.interval
    recounted = [
        record.gauge
        for record in monitor.state.records.values()
        if record.last_failure is Reason.PROMPT_TOKENS_SHIFTED and record.gauge.recent.bad
    ]
    shifts = [symptom for shift in monitor.ledger.of_kind(Kind.SHIFT) for symptom in shift.active]
    is_regression = incident.kind is Kind.REGRESSION
    swaps = [symptom for symptom in shifts if symptom.signal is Signal.FINGERPRINT and is_regression]
    changes = [
        *_changes(monitor, lately),
        *(f"the model fingerprint moved at {clock(s.since)}" for s in swaps),
    ]
    return replace(
        clues,
        counts_moved=clues.counts_moved or (is_regression and any(gauge.evidence for gauge in recounted)),
        # A partial rate also comes of a template that changes only some prompts. A mix goes both ways on one.
        counts_mixed=clues.counts_moved and any(gauge.last_good_at > incident.since for gauge in recounted),
        fingerprint_moved=clues.fingerprint_moved or bool(swaps),
        everywhere=incident.kind in (Kind.REGRESSION, Kind.UNAVAILABLE)
        and len(fleet) >= FEWEST_TO_BLAME_US
        and len({other.target.endpoint.host for other in fleet}) > 1
        and all(_is_troubled(other, incident.kind, lately) for other in fleet),
        change="; ".join(changes),
    )


def _is_troubled(monitor: Monitor, kind: Kind, since: float) -> bool:
    def is_alike(gauge: Gauge) -> bool:
        if kind is Kind.UNAVAILABLE:
            return gauge.scope is Scope.OUTAGE
        return gauge.signal not in (*WARNING_SIGNALS, Signal.AVAILABILITY)

    gauges = [*monitor.state.gauges.values(), *(record.gauge for record in monitor.alerted.values())]
    return any(incident.since >= since for incident in monitor.ledger.of_kind(kind)) or any(
        gauge.suspect and is_alike(gauge) for gauge in gauges
    )


def _changes(monitor: Monitor, since: float) -> list[str]:
    return [
        f"the {what} changed to {one_line(identity.values[-1], 80)} at {clock(identity.announced_at)}"
        for what, identity in monitor.state.identities.items()
        if identity.announced_at and identity.announced_at >= since
    ]
