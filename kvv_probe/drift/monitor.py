"""Judges one endpoint: results in, incidents out."""

import statistics
from collections import Counter, deque
from collections.abc import Collection, Mapping
from copy import deepcopy
from typing import NamedTuple

from kvv_probe.catalog.probe import Probe
from kvv_probe.catalog.target import Target
from kvv_probe.config.settings import Settings
from kvv_probe.drift import reconcile
from kvv_probe.drift.gauge import Scope, Sensitivity, gauge_key
from kvv_probe.drift.incident import Ending, Incident, Kind, Ledger, Symptom, commonest, kindred
from kvv_probe.drift.panel import Panel, Sighting
from kvv_probe.drift.pools import POOLED_SCOPES, mode_of, pool_scopes, seeded_pools
from kvv_probe.drift.record import ProbeRecord, Standing
from kvv_probe.drift.rotation import rotation_of
from kvv_probe.drift.state import EndpointState, Identity, deployment_of
from kvv_probe.drift.tally import Tally
from kvv_probe.drift.vitals import Vitals
from kvv_probe.runner.result import Result
from kvv_probe.vocabulary import PAGING_SIGNALS, Reason, Signal

# A tool-call probe feeds its own gauge, a floor and seven pools, but they mostly fail together, and most
# stand far below their ceilings. The false-page budget is split this many ways.
GAUGES_PER_PROBE = 6
FLAKY = 0.2
EVERY_SIGNAL = frozenset(PAGING_SIGNALS) - {Signal.AVAILABILITY}


class Turn(NamedTuple):
    probe: Probe
    # Pools assume the rotation's mix. A probe picked for any other reason must stay out of them,
    # or repeating a hard one would look like a regression.
    fair_sample_of: Collection[Signal] = EVERY_SIGNAL


class Monitor:
    def __init__(
        self, target: Target, settings: Settings, state: EndpointState, now: float, salt: str = ""
    ) -> None:
        self.target, self.state = target, state
        self.stack = target.stack  # With what its replies give away, so that a page can name a flag.
        self.rotation = rotation_of(target.selection)
        self.ledger = Ledger(target.name, state.incidents, settings.detection.severity, salt)
        self.how = Sensitivity(settings.interval, settings.detection.probes_per_false_page * GAUGES_PER_PROBE)
        self._panel = Panel(state, self.ledger, self.how)
        self._vitals = Vitals(state, self._panel, grace_ends=now + settings.startup_grace)
        self.changed_records: set[str] = set()
        # Three views of the records, kept up to date so that no turn has to read them all.
        self.trials: deque[Probe] = deque()
        self.alerted: dict[str, ProbeRecord] = {}  # Those with evidence against them, or tripped.
        self.nonconforming: dict[str, Reason] = {}
        self.is_new = (state.model, state.address) != deployment_of(target.endpoint)
        state.model, state.address = deployment_of(target.endpoint)
        self._reconcile(now, Ending.RECONFIGURED if self.is_new else None)

    @property
    def unexplained(self) -> Counter[Reason]:
        """Why probes have never passed, apart from the engine's known defects."""
        return Counter(reason for reason in self.nonconforming.values() if reason is not Reason.KNOWN_DEFECT)

    @property
    def is_down(self) -> bool:
        return self._vitals.is_down

    def observe(self, turn: Turn, result: Result, now: float) -> Result:
        """Returns the result, failed if only the baseline could show it to be wrong."""
        probe, record = turn.probe, self.state.records[turn.probe.id]
        self._vitals.observe_answer(result, now, is_repeat=not turn.fair_sample_of)
        if turn.fair_sample_of is EVERY_SIGNAL:
            self._vitals.observe_manner(result, now)
        observations = result.observations
        if result.counts:
            if record.has_come_right(result):
                self._relearn_counts()
            result, steady = record.compare_counts(result, self._backends)
            observations = observations | {Signal.PROMPT_TOKENS: steady}
        if probe.signal in observations:
            record.inconclusive_tries = 0
            regressions = self.ledger.of_kind(Kind.REGRESSION)
            frozen = bool(regressions)
            self._panel.sightings.append(Sighting.of(now, mode_of(probe), observations))
            self._observe_signals(turn, result, observations, now, frozen)
            self._observe_probe(record, result, observations[probe.signal], now, frozen)
            for incident in (each for each in regressions if each.closed_at):
                self._drop_evidence_of(incident)
        elif observations and self._vitals.has_come_up and not self.is_down:
            record.inconclusive_tries += 1
        self.changed_records.add(probe.id)
        self._update_views(probe, record, now)
        return result

    def observe_sample(self, signal: Signal, subject: str, good: bool, now: float) -> None:
        """For a slow series, such as one benchmark's items. It learns a baseline, and warns on a fall."""
        self._panel.feed(self._panel.gauge(signal, Scope.SAMPLE, subject), good, None, now)

    def warn(self, signal: Signal, subject: str, note: str, now: float) -> None:
        """For a change that another test has already established."""
        symptom = Symptom(signal, Scope.SHIFT, subject, since=now, note=note)
        if not self.ledger.holds(symptom.key):
            self.ledger.open(Kind.SHIFT, now, symptom)

    def clear(self, signal: Signal, subject: str, now: float) -> None:
        self.ledger.recover(gauge_key(signal, Scope.SHIFT, subject), now)

    def note_identity(self, what: str, value: str, now: float) -> None:
        if before := self.state.identities.setdefault(what, Identity()).see(value, now, self.how.interval):
            self.ledger.open(Kind.CHANGE, now, note=f"{what} changed from {before} to {value}")

    def accept(self, now: float) -> None:
        self._reconcile(now, Ending.ACCEPTED)

    def pin(self, records: Mapping[str, ProbeRecord], now: float) -> None:
        """Starts from another deployment's baselines, for the probes that are the same."""
        for probe in self.rotation.probes:
            if (pinned := records.get(probe.id)) and pinned.digest == probe.digest:
                self.state.records[probe.id] = deepcopy(pinned)
                self.changed_records.add(probe.id)
                self.state.armed = self.state.pools_stale = True
        self._reconcile(now)

    def _observe_signals(
        self, turn: Turn, result: Result, observations: Mapping[Signal, bool], now: float, frozen: bool
    ) -> None:
        record, panel, reason = self.state.records[turn.probe.id], self._panel, result.reason
        pooled = self.state.armed and record.standing is Standing.WATCHED and not record.gauge.trip
        for signal, good in observations.items():
            if signal in turn.fair_sample_of:
                if pooled and frozen:
                    panel.feed_by_reason(panel.gauge(signal, Scope.ALL), good, reason, now)
                for scope in pool_scopes(signal, turn.probe) if pooled else ():
                    panel.feed(panel.gauge(signal, scope), good, reason, now, frozen=frozen)
                # A floor asks whether a reply is right, not whether it is as before.
                if floor := self.state.gauges.get(gauge_key(signal, Scope.FLOOR)):
                    panel.feed(floor, result.observations[signal], reason, now)

    def _observe_probe(
        self, record: ProbeRecord, result: Result, good: bool, now: float, frozen: bool
    ) -> None:
        gauge = record.gauge
        record.note(result, learning=not frozen and record.standing is not Standing.SET_ASIDE)
        if record.standing is not Standing.WATCHED:
            record.try_out(good, counted=bool(result.counts))
        elif not self.state.armed:
            gauge.learn(Tally().seeing(good))
        elif good or gauge.trip or not self.ledger.accounts_for(gauge.signal, result.reason):
            pool = self.state.pool(gauge.signal)
            if pool and pool.baseline.tally.failure_rate > FLAKY and not gauge.baseline.complete:
                # Where failing is common, a probe's few lucky passes prove little.
                gauge.baseline.ceiling = max(gauge.baseline.ceiling, pool.baseline.ceiling)
            self._panel.feed(gauge, good, result.reason, now, frozen=frozen or bool(pool and pool.suspect))
        else:
            gauge.dismiss()

    def _drop_evidence_of(self, mended: Incident) -> None:
        """What it left on rarely probed signals would otherwise be put down to the next fault."""
        reasons = {each for reason in mended.reasons for each in kindred(reason)}
        for gauge in (*self.state.gauges.values(), *(record.gauge for record in self.alerted.values())):
            if gauge.evidence and commonest(gauge.evidence.reasons) in reasons:
                gauge.dismiss()
        self.changed_records.update(self.alerted)
        self.alerted = {key: record for key, record in self.alerted.items() if record.gauge.progress}

    def _relearn_counts(self) -> None:
        """A miscount has been mended, which moves every fixed prompt's count. That is no regression."""
        for key, record in self.state.records.items():
            if record.counts:
                record.counts = ()
                record.gauge.dismiss()
                self.changed_records.add(key)
        if pool := self.state.pool(Signal.PROMPT_TOKENS):
            pool.dismiss()

    def _backends(self) -> int:
        """How many counts most fixed prompts have shown."""
        seen = [len(step) for record in self.state.records.values() for step in record.counts]
        return statistics.median_high(seen)

    def _update_views(self, probe: Probe, record: ProbeRecord, now: float) -> None:
        if record.gauge.progress:
            self.alerted[probe.id] = record
        else:
            self.alerted.pop(probe.id, None)
        if (before := self.nonconforming.get(probe.id)) is not record.nonconforming:
            self._note_conformance(probe, before, record.nonconforming, now)
        if self.trials and self.trials[0] is probe:
            self.trials.popleft()
        if record.on_trial and probe not in self.trials:
            self.trials.append(probe)
        while self.trials and not self.state.records[self.trials[0].id].on_trial:
            self.trials.popleft()
        if self.state.pools_stale and not self.trials:
            self._seed_pools(now)

    def _note_conformance(
        self, probe: Probe, before: Reason | None, reason: Reason | None, now: float
    ) -> None:
        if reason:
            self.nonconforming[probe.id] = reason
        else:
            del self.nonconforming[probe.id]
        if before is Reason.KNOWN_DEFECT and not reason:
            still_shown = {
                key for failing in self.nonconforming for key in self.rotation.by_id[failing].defects
            }
            for key in probe.defects.keys() - still_shown:
                note = f"the known defect {key} no longer shows: {probe.defects[key].what}"
                self.ledger.open(Kind.CHANGE, now, note=note)
        elif before and not self.unexplained:
            self._review_conformance(now)

    def _reconcile(self, now: float, start_anew: Ending | None = None) -> None:
        state, before = self.state, dict(self.state.records)
        if start_anew:
            reconcile.forget(state, self.ledger, now, start_anew)
        reconcile.match_probes(state, self.ledger, self.rotation, now)
        reconcile.match_gauges(state, self.ledger, self.rotation, self.target.floors, now)
        records = state.records
        self.changed_records.update(key for key, record in before.items() if records.get(key) is not record)
        self.trials = deque(probe for probe in self.rotation.probes if records[probe.id].on_trial)
        self.alerted = {key: record for key, record in records.items() if record.gauge.progress}
        self.nonconforming = {key: why for key, record in records.items() if (why := record.nonconforming)}
        if state.pools_stale and (state.armed or not self.trials):
            self._seed_pools(now)

    def _seed_pools(self, now: float) -> None:
        """With no probe left on trial, this ends the sweep."""
        state = self.state
        seeded = {pool.key: pool for pool in seeded_pools(self.rotation, state.records)}
        for key, gauge in list(state.gauges.items()):
            # A tripped pool stays while any probe could still show that it has recovered.
            if gauge.scope in POOLED_SCOPES and not (gauge.trip and (key in seeded or self.trials)):
                del state.gauges[key]
                self.ledger.recover(key, now, Ending.RECONFIGURED)
        state.gauges = seeded | state.gauges
        if not self.trials:
            state.armed, state.pools_stale = True, False
            self._review_conformance(now)

    def _review_conformance(self, now: float) -> None:
        announced = self.ledger.of_kind(Kind.NONCONFORMING)
        unexplained = self.unexplained
        if announced and not unexplained:
            self.ledger.close(announced[0], now, Ending.RECOVERED)
        elif unexplained and not announced:
            reasons = ", ".join(f"{reason} ({count})" for reason, count in unexplained.most_common(5))
            share = f"{unexplained.total()} of {len(self.state.records)} probes"
            self.ledger.open(Kind.NONCONFORMING, now, note=f"{share} have never met the profile: {reasons}")
