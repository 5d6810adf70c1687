"""Judges one endpoint: results in, incidents out."""

from collections import Counter, deque
from collections.abc import Collection, Mapping
from copy import deepcopy
from typing import NamedTuple

from kvv_probe.catalog.probe import Probe
from kvv_probe.catalog.target import Target
from kvv_probe.config.settings import Settings
from kvv_probe.drift.gauge import Gauge, Scope, Sensitivity, Trip, gauge_key
from kvv_probe.drift.incident import Ending, Kind, Ledger, Symptom
from kvv_probe.drift.pools import POOLED_SCOPES, mode_of, pool_scopes, seeded_pools
from kvv_probe.drift.record import ProbeRecord, Standing
from kvv_probe.drift.rotation import rotation_of
from kvv_probe.drift.state import EndpointState, Identity, deployment_of
from kvv_probe.drift.tally import Tally
from kvv_probe.drift.usual import Usual
from kvv_probe.runner.result import Result
from kvv_probe.vocabulary import WARNING_SIGNALS, Blame, Reason, Signal

# A tool-call probe feeds its own gauge, a floor and seven pools, but they mostly fail together, and most
# stand far below their ceilings. The false-page budget is split this many ways.
GAUGES_PER_PROBE = 6
DOWN_AFTER = 2  # Failures to answer, in a row.
OUTAGE_CEILING = 0.05
UNUSUAL_CEILING = 0.25
IDENTITIES_KEPT = 16
ANNOUNCE_EVERY_INTERVALS = 60
EVERY_SIGNAL = frozenset(Signal)
_KINDS = {Scope.OUTAGE: Kind.UNAVAILABLE, Scope.ACCOUNT: Kind.ACCOUNT}


class Turn(NamedTuple):
    probe: Probe
    # Pools assume the rotation's mix. A probe picked for any other reason must stay out of them,
    # or repeating a hard one would look like a regression.
    fair_sample_of: Collection[Signal] = EVERY_SIGNAL


class _Sighting(NamedTuple):
    at: float
    mode: Scope
    observations: Mapping[Signal, bool]


class Monitor:
    def __init__(
        self, target: Target, settings: Settings, state: EndpointState, now: float, salt: str = ""
    ) -> None:
        self.target = target
        self.state = state
        self.rotation = rotation_of(target.selection)
        self.ledger = Ledger(target.name, state.incidents, settings.detection.severity, salt)
        self.how = Sensitivity(settings.interval, settings.detection.probes_per_false_page * GAUGES_PER_PROBE)
        self.changed_records: set[str] = set()
        self.trials: deque[Probe] = deque()
        self.alerted: dict[str, ProbeRecord] = {}  # Those with evidence against them, or tripped.
        self.nonconforming: dict[str, Reason] = {}
        self._failures_to_answer = 0
        self._grace_ends = now + settings.startup_grace
        self._sightings: deque[_Sighting] = deque(maxlen=60)
        self.is_new = (state.model, state.address) != deployment_of(target.endpoint)
        if self.is_new:
            self._forget(now, Ending.RECONFIGURED)
        self._adopt_config(now)

    def observe(self, turn: Turn, result: Result, now: float) -> Result:
        """Returns the result, failed if only the baseline could show it to be wrong."""
        probe, record = turn.probe, self.state.records[turn.probe.id]
        self._observe_answer(turn, result, now)
        observations = result.observations
        if result.counts:
            result, steady = record.compare_counts(result, self._backends(record, result))
            observations = observations | {Signal.PROMPT_TOKENS: steady}
        frozen = bool(self.ledger.incidents and self.ledger.of_kind(Kind.REGRESSION))
        if probe.signal in observations:
            self._sightings.append(_Sighting(now, mode_of(probe), observations))
            self._observe_signals(turn, result, observations, now, frozen)
            self._observe_probe(record, result, observations[probe.signal], now, frozen)
        elif record.on_trial and result.observations and self._has_come_up and not self.is_down:
            record.inconclusive_tries += 1
        self.changed_records.add(probe.id)
        self._advance_trials(probe, record, now)
        return result

    def observe_sample(self, signal: Signal, subject: str, good: bool, now: float) -> None:
        """For a slow series, such as one benchmark's items. It learns a baseline, and warns on a fall."""
        self._feed(self._gauge(signal, Scope.SAMPLE, subject), good, None, now)

    def warn(self, signal: Signal, subject: str, note: str, now: float) -> None:
        """For a change that another test has already established."""
        symptom = Symptom(signal, Scope.SHIFT, subject, since=now, note=note)
        if not self.ledger.holds(symptom.key):
            self.ledger.open(Kind.SHIFT, now, symptom)

    def clear(self, signal: Signal, subject: str, now: float) -> None:
        self.ledger.recover(gauge_key(signal, Scope.SHIFT, subject), now)

    def note_identity(self, what: str, value: str, now: float) -> None:
        """Announces a value never seen before, but not every one from a host that makes them up."""
        identity = self.state.identities.setdefault(what, Identity())
        if value in identity.values:
            return
        quiet_for = ANNOUNCE_EVERY_INTERVALS * self.how.interval
        if identity.values and (
            identity.announced_at is None or abs(now - identity.announced_at) >= quiet_for
        ):
            identity.announced_at = now
            self.ledger.open(Kind.CHANGE, now, note=f"{what} changed from {identity.values[-1]} to {value}")
        identity.values = [*identity.values, value][-IDENTITIES_KEPT:]

    def accept(self, now: float) -> None:
        """Learns the endpoint anew. A floor that it is under stays quiet until it has been above it again."""
        floors = [
            gauge for gauge in self.state.gauges.values() if gauge.scope is Scope.FLOOR and gauge.progress
        ]
        self._forget(now, Ending.ACCEPTED)
        for floor in floors:
            floor.trip = floor.trip or Trip(now, floor.recent, {})
            floor.dismiss()
            self.state.gauges[floor.key] = floor
        self._adopt_config(now)

    def pin(self, records: Mapping[str, ProbeRecord], now: float) -> None:
        """Starts from another deployment's baselines, for the probes that are the same."""
        for probe in self.rotation.probes:
            if (pinned := records.get(probe.id)) and pinned.digest == probe.digest:
                self.state.records[probe.id] = deepcopy(pinned)
                self.changed_records.add(probe.id)
                self.state.armed = self.state.pools_stale = True
        self._adopt_config(now)

    @property
    def _has_come_up(self) -> bool:
        availability = self.state.pool(Signal.AVAILABILITY)
        return bool(availability and availability.last_good_at)

    @property
    def is_down(self) -> bool:
        return self._failures_to_answer > DOWN_AFTER

    def _observe_answer(self, turn: Turn, result: Result, now: float) -> None:
        if (answered := result.observations.get(Signal.AVAILABILITY)) is None:
            return
        self._failures_to_answer = 0 if answered else self._failures_to_answer + 1
        reason = None if answered else result.findings[-1].reason
        for scope, blame in ((Scope.OUTAGE, Blame.OUTAGE), (Scope.ACCOUNT, Blame.ACCOUNT)):
            in_grace = scope is Scope.OUTAGE and not self._has_come_up and now < self._grace_ends
            if answered or (reason and reason.blame is blame and not in_grace):
                self._feed(
                    self._gauge(Signal.AVAILABILITY, scope, ceiling=OUTAGE_CEILING), answered, reason, now
                )
        if turn.fair_sample_of is EVERY_SIGNAL:
            self._observe_manner(result, now)

    def _observe_manner(self, result: Result, now: float) -> None:
        if (finished := result.observations.get(Signal.REASONING_CAP)) is not None:
            gauge = self._gauge(Signal.REASONING_CAP, Scope.SHIFT, ceiling=OUTAGE_CEILING)
            self._feed(gauge, finished, Reason.REASONING_USED_CAP, now)
        # Single tool calls are alike enough for their lengths and times to be compared.
        if (
            result.probe.signal is not Signal.TOOL_CALL_ACCURACY
            or result.findings
            or len(result.exchanges) != 1
        ):
            return
        exchange = result.exchanges[0]
        thought = len(exchange.reply.reasoning) if exchange.reply else 0
        measures = (
            (Signal.LATENCY, exchange.seconds, 0.5, "s"),
            (Signal.REASONING_LENGTH, thought, 10, "characters"),
        )
        for signal, value, slack, unit in measures:
            usual = self.state.usual.setdefault(signal, Usual())
            held = usual.holds(value, slack, low_is_fine=signal is Signal.LATENCY)
            if held is not None and usual.deciles:
                note = "" if held else f"now about {value:.4g} {unit}, usually {usual.deciles[1]:.4g}"
                self._feed(
                    self._gauge(signal, Scope.SHIFT, ceiling=UNUSUAL_CEILING), held, None, now, note=note
                )

    def _observe_signals(
        self, turn: Turn, result: Result, observations: Mapping[Signal, bool], now: float, frozen: bool
    ) -> None:
        record = self.state.records[turn.probe.id]
        pooled = self.state.armed and record.standing is Standing.WATCHED and not record.gauge.trip
        for signal, good in observations.items():
            if (
                signal not in turn.fair_sample_of
                or signal in WARNING_SIGNALS
                or signal is Signal.AVAILABILITY
            ):
                continue
            for scope in pool_scopes(signal, turn.probe) if pooled else ():
                self._feed(self._gauge(signal, scope), good, result.reason, now, frozen)
            if floor := self.state.gauges.get(gauge_key(signal, Scope.FLOOR)):
                self._feed(floor, result.observations[signal], result.reason, now)

    def _observe_probe(
        self, record: ProbeRecord, result: Result, good: bool, now: float, frozen: bool
    ) -> None:
        gauge = record.gauge
        record.note(result, learning=not frozen and record.standing is not Standing.SET_ASIDE)
        if record.standing is not Standing.WATCHED:
            record.try_out(good, counted=bool(result.counts))
        elif not self.state.armed:
            gauge.learn(Tally().seeing(good))
        elif good or gauge.trip or not self._accounted_for(gauge.signal, result.reason):
            pool = self.state.pool(gauge.signal)
            self._feed(gauge, good, result.reason, now, frozen or bool(pool and pool.suspect))
        else:
            gauge.dismiss()
        if gauge.progress:
            self.alerted[gauge.subject] = record
        else:
            self.alerted.pop(gauge.subject, None)
        if record.nonconforming:
            self.nonconforming[gauge.subject] = record.nonconforming
        elif self.nonconforming.pop(gauge.subject, None) and not self.nonconforming:
            self._review_conformance(now)

    def _accounted_for(self, signal: Signal, reason: Reason | None) -> bool:
        """Whether an open incident already says that this whole signal fails this way."""
        return any(
            incident.explains(reason)
            and any(s.signal is signal and s.scope is not Scope.PROBE for s in incident.active)
            for incident in self.ledger.of_kind(Kind.REGRESSION)
        )

    def _backends(self, record: ProbeRecord, result: Result) -> int:
        if result.counts in record.counts:
            return 1
        return max(1, *(len(each.counts) for each in self.state.records.values()))

    def _gauge(self, signal: Signal, scope: Scope, subject: str = "", ceiling: float | None = None) -> Gauge:
        key = gauge_key(signal, scope, subject)
        if key not in self.state.gauges:
            gauge = self.state.gauges[key] = Gauge(signal, scope, subject)
            gauge.learn(Tally())
            gauge.baseline.ceiling = ceiling or gauge.baseline.ceiling
        return self.state.gauges[key]

    def _feed(
        self,
        gauge: Gauge,
        good: bool,
        reason: Reason | None,
        now: float,
        frozen: bool = False,
        note: str = "",
    ) -> None:
        if not gauge.observe(good, reason, now, self.how, frozen=frozen):
            return
        if not (trip := gauge.trip):
            self.ledger.recover(gauge.key, now)
            return
        symptom = Symptom(
            signal=gauge.signal,
            scope=gauge.scope,
            subject=gauge.subject,
            since=trip.since,
            before=gauge.baseline.tally,
            after=trip.failing,
            floor=self.target.floors.get(gauge.signal) if gauge.scope is Scope.FLOOR else None,
            reasons=dict(trip.reasons),
            only=self._only_mode(gauge, trip),
            note=note,
        )
        kind = Kind.SHIFT if gauge.signal in WARNING_SIGNALS else _KINDS.get(gauge.scope, Kind.REGRESSION)
        # A probe's turn may come rarely, so it is its signal's last good look that counts.
        last_good_at = (
            (self.state.pool(gauge.signal) or gauge).last_good_at
            if gauge.scope is Scope.PROBE
            else gauge.last_good_at
        )
        for incident in self.ledger.of_kind(Kind.REGRESSION) if kind is Kind.REGRESSION else ():
            if incident.takes(symptom, last_good_at, self.how.interval):
                self.ledger.join(incident, symptom)
                return
        self.ledger.open(kind, now, symptom)

    def _only_mode(self, gauge: Gauge, trip: Trip) -> Scope | None:
        if gauge.scope not in (*POOLED_SCOPES, Scope.FLOOR):
            return None
        tallies = {Scope.STREAMED: Tally(), Scope.UNSTREAMED: Tally()}
        for at, mode, observations in self._sightings:
            if at >= trip.since and gauge.signal in observations:
                tallies[mode] = tallies[mode].seeing(observations[gauge.signal])
        (_, spared), (mode, hit) = sorted(tallies.items(), key=lambda item: item[1].failure_rate)
        # If both modes failed alike, how often would every failure fall in one of them?
        by_chance = (hit.total / (hit.total + spared.total)) ** hit.bad if hit.bad else 1
        unspoiled = (1 - hit.failure_rate) ** spared.total
        return mode if not spared.bad and spared.total >= 3 and min(by_chance, unspoiled) < 0.03 else None

    def _advance_trials(self, probe: Probe, record: ProbeRecord, now: float) -> None:
        if self.trials and self.trials[0] is probe:
            self.trials.popleft()
        if record.on_trial and probe not in self.trials:
            self.trials.append(probe)
        while self.trials and not self.state.records[self.trials[0].id].on_trial:
            self.trials.popleft()
        if not self.trials and self.state.pools_stale:
            self._finish_sweep(now)

    def _finish_sweep(self, now: float) -> None:
        self._seed_pools()
        self.state.armed, self.state.pools_stale = True, False
        self._review_conformance(now)

    def _seed_pools(self) -> None:
        kept = {key: g for key, g in self.state.gauges.items() if g.scope not in POOLED_SCOPES or g.trip}
        self.state.gauges = {
            pool.key: pool for pool in seeded_pools(self.rotation, self.state.records)
        } | kept

    def _review_conformance(self, now: float) -> None:
        announced = self.ledger.of_kind(Kind.NONCONFORMING)
        if announced and not self.nonconforming:
            self.ledger.close(announced[0], now, Ending.RECOVERED)
        elif self.nonconforming and not announced:
            reasons = ", ".join(
                f"{reason} ({n})" for reason, n in Counter(self.nonconforming.values()).most_common(5)
            )
            share = f"{len(self.nonconforming)} of {len(self.state.records)} probes"
            self.ledger.open(Kind.NONCONFORMING, now, note=f"{share} have never met the profile: {reasons}")

    def _forget(self, now: float, ending: Ending) -> None:
        state = self.state
        # An outage cannot be accepted away.
        outages = {
            key: g for key, g in state.gauges.items() if g.scope in _KINDS and ending is Ending.ACCEPTED
        }
        for incident in list(state.incidents):
            if not any(symptom.key in outages for symptom in incident.active):
                self.ledger.close(incident, now, ending)
        self.changed_records.update(state.records)
        state.model, state.address = deployment_of(self.target.endpoint)
        state.armed, state.pools_stale, state.accepted = False, True, ending is Ending.ACCEPTED
        state.gauges, state.records, state.usual, state.identities = outages, {}, {}, {}

    def _adopt_config(self, now: float) -> None:
        state, probes = self.state, self.rotation.by_id
        outdated = [
            key
            for key, record in state.records.items()
            if key not in probes or record.digest != probes[key].digest
        ]
        for key in outdated:
            del state.records[key]
            self.ledger.recover(key, now, Ending.RECONFIGURED)
        added = {key: ProbeRecord.new(probe) for key, probe in probes.items() if key not in state.records}
        state.records |= added
        state.pools_stale |= bool(outdated or added)
        self.changed_records.update(outdated)
        self.trials = deque(probe for probe in self.rotation.probes if state.records[probe.id].on_trial)
        self.alerted = {key: record for key, record in state.records.items() if record.gauge.progress}
        self.nonconforming = {
            key: why for key, record in state.records.items() if (why := record.nonconforming)
        }
        self._adopt_floors(now)
        for gauge in (*state.gauges.values(), *(record.gauge for record in self.alerted.values())):
            # Its incident was closed when the endpoint left the config. If it still fails, it pages again.
            if (
                gauge.trip
                and not self.ledger.holds(gauge.key)
                and not (gauge.scope is Scope.FLOOR and state.accepted)
            ):
                gauge.trip = None
        if state.pools_stale and not self.trials:
            self._finish_sweep(now)
        elif state.pools_stale and state.armed:
            self._seed_pools()

    def _adopt_floors(self, now: float) -> None:
        ceilings = {signal: 1 - floor for signal, floor in self.target.floors.items()}
        for key, gauge in list(self.state.gauges.items()):
            unfed = gauge.scope in (*POOLED_SCOPES, Scope.FLOOR) and not self.rotation.members(gauge.signal)
            if unfed or (gauge.scope is Scope.FLOOR and gauge.baseline.ceiling != ceilings.get(gauge.signal)):
                del self.state.gauges[key]
                self.ledger.recover(key, now, Ending.RECONFIGURED)
        for signal, ceiling in ceilings.items():
            if self.rotation.members(signal):
                self._gauge(signal, Scope.FLOOR, ceiling=ceiling)
