"""Brings what was learned into line with the config, and closes the incidents that no longer apply."""

from collections.abc import Mapping

from kvv_probe.drift.baseline import Baseline
from kvv_probe.drift.gauge import Gauge, Scope, Trip
from kvv_probe.drift.incident import Ending, Ledger
from kvv_probe.drift.panel import ANSWER_KINDS
from kvv_probe.drift.record import ProbeRecord
from kvv_probe.drift.rotation import Rotation
from kvv_probe.drift.state import EndpointState
from kvv_probe.vocabulary import Signal


def forget(state: EndpointState, ledger: Ledger, now: float, ending: Ending) -> None:
    """Drops every baseline. An outage cannot be accepted away, so its gauges and incident outlast that."""
    state.accepted = ending is Ending.ACCEPTED
    kept = {key: g for key, g in state.gauges.items() if state.accepted and g.scope in ANSWER_KINDS}
    for incident in list(state.incidents):
        if not any(symptom.key in kept for symptom in incident.active):
            ledger.close(incident, now, ending)
    for key, floor in state.gauges.items():
        # Tripped with no incident, an accepted floor stays quiet until the signal has been above it again.
        if state.accepted and floor.scope is Scope.FLOOR and floor.progress:
            floor.trip = floor.trip or Trip(now, floor.recent, {})
            floor.dismiss()
            kept[key] = floor
    state.armed, state.pools_stale = False, True
    state.gauges, state.records, state.usual, state.identities = kept, {}, {}, {}


def match_probes(state: EndpointState, ledger: Ledger, rotation: Rotation, now: float) -> None:
    """A probe that is new, or whose definition has changed, starts on trial."""
    digests = {probe.id: probe.digest for probe in rotation.probes}
    for key in [key for key, record in state.records.items() if record.digest != digests.get(key)]:
        del state.records[key]
        ledger.recover(key, now, Ending.RECONFIGURED)
        state.pools_stale = True
    for probe in rotation.probes:
        if probe.id not in state.records:
            state.records[probe.id] = ProbeRecord.new(probe)
            state.pools_stale = True


def match_gauges(
    state: EndpointState, ledger: Ledger, rotation: Rotation, floors: Mapping[Signal, float], now: float
) -> None:
    ceilings = {signal: 1 - floor for signal, floor in floors.items() if rotation.members(signal)}
    for key, gauge in list(state.gauges.items()):
        unfed = gauge.scope is Scope.REASON and not rotation.members(gauge.signal)
        if unfed or (gauge.scope is Scope.FLOOR and gauge.baseline.ceiling != ceilings.get(gauge.signal)):
            del state.gauges[key]
            ledger.recover(key, now, Ending.RECONFIGURED)
    for signal, ceiling in ceilings.items():
        floor = Gauge(signal, Scope.FLOOR, baseline=Baseline(ceiling=ceiling))
        state.gauges.setdefault(floor.key, floor)
    for gauge in (*state.gauges.values(), *(record.gauge for record in state.records.values())):
        # Its incident was closed when the endpoint left the config. If it still fails, it pages again.
        if gauge.trip and not ledger.holds(gauge.key) and not (state.accepted and gauge.scope is Scope.FLOOR):
            gauge.trip = None
