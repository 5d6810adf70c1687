"""The status of endpoints, in the one shape that the API, the status page and `kvv-probe status` share."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum, auto
from typing import Annotated, Any

from pydantic import BaseModel, PlainSerializer

from kvv_probe.drift.state import EndpointState
from kvv_probe.incidents.incident import Incident, Kind
from kvv_probe.schedule.budget import DailyBudget
from kvv_probe.views.incident import incident_json
from kvv_probe.vocabulary import PAGING_SIGNALS, Reason, Signal


class Health(StrEnum):
    """Worst first."""

    REGRESSED = auto()
    UNAVAILABLE = auto()
    SUSPECT = auto()
    LEARNING = auto()
    NONCONFORMING = auto()
    HEALTHY = auto()


class SignalStatus(BaseModel):
    health: Health
    baseline: float | None  # Good shares.
    current: float | None
    evidence: float
    nonconforming_probes: int


class BudgetStatus(BaseModel):
    tokens_today: int
    used: float
    exhausted: bool


class EndpointStatus(BaseModel):
    name: str
    model: str
    health: Health
    armed: bool
    probes: int
    probes_learned: int
    signals: dict[Signal, SignalStatus]
    nonconforming: dict[str, Reason]
    incidents: list[Annotated[Incident, PlainSerializer(incident_json)]]
    budget: BudgetStatus
    notes: dict[str, Any]


def endpoint_status(
    name: str,
    state: EndpointState,
    incidents: list[Incident],
    budget: DailyBudget,
    notes: dict[str, Any],
    now: float,
) -> EndpointStatus:
    records = state.records.values()
    nonconforming = {record.detector.subject: why for record in records if (why := record.nonconforming)}
    never_passed = Counter(state.records[probe].detector.signal for probe in nonconforming)
    watched = {record.detector.signal for record in records} | {
        detector.signal for detector in state.detectors.values()
    }
    signals = {
        signal: _signal_status(signal, state, incidents, never_passed[signal])
        for signal in PAGING_SIGNALS
        if signal in watched
    }
    used = budget.used(now)
    return EndpointStatus(
        name=name,
        model=state.model,
        health=_worst(each.health for each in signals.values()),
        armed=state.armed,
        probes=len(records),
        probes_learned=sum(not record.on_trial for record in records),
        signals=signals,
        nonconforming=nonconforming,
        incidents=incidents,
        budget=BudgetStatus(
            tokens_today=round(budget.spend.tokens) if used else 0, used=used, exhausted=budget.is_spent(now)
        ),
        notes=notes,
    )


def _signal_status(
    signal: Signal, state: EndpointState, incidents: list[Incident], never_passed: int
) -> SignalStatus:
    pool = state.pool(signal)
    detectors = [detector for detector in state.detectors.values() if detector.signal is signal]
    kinds = {each.kind for each in incidents if any(symptom.signal is signal for symptom in each.active)}
    applies = {
        Health.REGRESSED: Kind.REGRESSION in kinds,
        Health.UNAVAILABLE: bool(kinds & {Kind.UNAVAILABLE, Kind.ACCOUNT}),
        Health.SUSPECT: any(detector.suspect for detector in detectors),
        Health.LEARNING: not state.armed,
        Health.NONCONFORMING: never_passed > 0,
    }
    return SignalStatus(
        health=_worst(health for health, holds in applies.items() if holds),
        baseline=pool.baseline.tally.good_share if pool else None,
        current=pool.recent.good_share if pool else None,
        evidence=1
        if applies[Health.REGRESSED]
        else max((detector.progress for detector in detectors), default=0),
        nonconforming_probes=never_passed,
    )


def _worst(healths: Iterable[Health]) -> Health:
    return min(healths, key=list(Health).index, default=Health.HEALTHY)
