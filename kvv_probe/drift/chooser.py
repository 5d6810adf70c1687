"""Which probe runs next: the rotation's, or an extra one that settles an open question."""

from collections import Counter, deque
from random import Random

from kvv_probe.catalog.format import Lane
from kvv_probe.drift.gauge import Gauge, Scope
from kvv_probe.drift.incident import Kind, commonest
from kvv_probe.drift.monitor import EVERY_SIGNAL, Monitor, Turn
from kvv_probe.drift.pools import POOLED_SCOPES
from kvv_probe.drift.record import Standing
from kvv_probe.vocabulary import Signal

RECHECK_EVERY = 3
SAMPLE_TRIES = 100
# A suspicion that these many extra probes have not settled is left to the routine ones.
EXTRAS_PER_SUSPICION, EXTRAS_IF_EXPLAINED = 400, 30
FREQUENT_LANES = (Lane.SENTINEL, Lane.TOKENS, Lane.PARAMS)
# Past this share of its threshold, a pool is worth more than a second look at a single failure.
POOL_FIRST_AT = 0.4
# The same probes feed these, so a fair sample of one is a fair sample of the other.
_TWINS = (Signal.TOOL_CALL_ACCURACY, Signal.EMPTY_TOOL_CALLS)


class Chooser:
    def __init__(self, monitor: Monitor, rng: Random) -> None:
        self._monitor = monitor
        self._rng = rng
        self._ticks = 0
        self._counts_in_doubt = False
        self._questions = deque(
            [self._possible_repair, self._suspect_probe, self._suspect_pool, self._errand]
        )
        self._spent_on: Counter[str] = Counter()
        self._survey: deque[Turn] = deque()
        self._surveyed_for: set[tuple[str, int]] = set()

    def routine(self) -> Turn:
        monitor = self._monitor
        self._ticks += 1
        if not monitor.state.armed and monitor.trials and self._ticks % 2:
            return self._trial()  # So that the sweep ends even when the budget allows no extra probes.
        if self._ticks % RECHECK_EVERY == 0 and (tripped := self._tripped()):
            gauge = tripped[self._ticks // RECHECK_EVERY % len(tripped)]
            if turn := self._look_at(gauge):
                return turn
        return self._rotate()

    def extra(self) -> Turn | None:
        """The open questions take turns, so that a lingering one starves no other."""
        if self._monitor.is_down:
            return None  # It is not pressed.
        for _ in range(len(self._questions)):
            self._questions.rotate(-1)
            if turn := self._questions[-1]():
                return turn
        return None

    def _possible_repair(self) -> Turn | None:
        """When counts move, a probe that always miscounted can tell whether they moved to the right place."""
        state = self._monitor.state
        pool, already_asked = state.pool(Signal.PROMPT_TOKENS), self._counts_in_doubt
        self._counts_in_doubt = bool(pool and pool.evidence)
        if already_asked or not self._counts_in_doubt:
            return None
        wrong = (record for record in state.records.values() if record.counts and not record.counted_rightly)
        return next((self._look_at(record.gauge) for record in wrong), None)

    def _suspect_probe(self) -> Turn | None:
        pool_first = any(pool.progress > POOL_FIRST_AT for pool in self._suspect_pools())
        # The low bits are the latest runs: look again after one failure, or two if a pool is pressing.
        streak = 0b11 if pool_first else 0b1
        gauges = [r.gauge for r in self._monitor.alerted.values() if r.worth_repeating and not r.gauge.trip]
        suspects = [gauge for gauge in gauges if gauge.suspect or gauge.recent_bits & streak == streak]
        return self._look_at(max(suspects, key=lambda gauge: gauge.progress)) if suspects else None

    def _suspect_pool(self) -> Turn | None:
        if not (suspects := self._suspect_pools()):
            return None
        pool = max(suspects, key=lambda gauge: gauge.progress)
        self._spent_on[pool.key] += 1
        return self._look_at(pool)

    def _suspect_pools(self) -> list[Gauge]:
        scopes = (*POOLED_SCOPES, Scope.REASON, Scope.FLOOR)
        suspects = {
            key: g for key, g in self._monitor.state.gauges.items() if g.suspect and g.scope in scopes
        }
        for cleared in self._spent_on.keys() - suspects.keys():
            del self._spent_on[cleared]
        return [gauge for key, gauge in suspects.items() if self._spent_on[key] < self._patience(gauge)]

    def _patience(self, gauge: Gauge) -> int:
        explained = gauge.evidence and self._monitor.ledger.explains(commonest(gauge.evidence.reasons))
        return EXTRAS_IF_EXPLAINED if explained else EXTRAS_PER_SUSPICION

    def _errand(self) -> Turn | None:
        self._plan_survey()
        if self._survey:
            return self._survey.popleft()
        stuck = [key for key, record in self._monitor.alerted.items() if not record.worth_repeating]
        if recovering := [gauge for gauge in self._tripped() if gauge.recovering and gauge.key not in stuck]:
            return self._look_at(self._rng.choice(recovering))
        return self._trial() if self._monitor.trials else None

    def _plan_survey(self) -> None:
        """Looks around when a regression opens, and at the rest of it when a part recovers."""
        regressions = self._monitor.ledger.of_kind(Kind.REGRESSION)
        stages = {(each.id, len(each.symptoms) - len(each.active)) for each in regressions}
        for _, recovered in stages - self._surveyed_for:
            self._survey = deque(
                filter(None, map(self._look_at, self._tripped() if recovered else self._untouched()))
            )
        self._surveyed_for = stages

    def _untouched(self) -> list[Gauge]:
        """Every quiet signal, then their frequent probes. What passes now and fails later is a new fault."""
        state = self._monitor.state
        pools = [
            pool for signal in sorted(EVERY_SIGNAL) if (pool := state.pool(signal)) and not pool.progress
        ]
        quiet = {pool.signal for pool in pools}
        probes = [p for p in self._monitor.rotation.probes if p.lane in FREQUENT_LANES and p.signal in quiet]
        return pools + [
            record.gauge for p in probes if (record := state.records[p.id]).standing is Standing.WATCHED
        ]

    def _tripped(self) -> list[Gauge]:
        monitor = self._monitor
        keys = [
            s.key for each in monitor.ledger.incidents if each.kind is not Kind.SHIFT for s in each.active
        ]
        return [monitor.state.gauges.get(key) or monitor.state.records[key].gauge for key in keys]

    def _look_at(self, gauge: Gauge) -> Turn | None:
        monitor = self._monitor
        if gauge.scope is Scope.PROBE:
            return Turn(monitor.rotation.by_id[gauge.subject], fair_sample_of=())
        if gauge.signal is Signal.AVAILABILITY:
            return self._rotate()
        for _ in range(SAMPLE_TRIES if monitor.rotation.members(gauge.signal) else 0):
            probe = monitor.rotation.sample(gauge.signal, self._rng)
            record = monitor.state.records[probe.id]
            if gauge.scope is Scope.FLOOR or (record.standing is Standing.WATCHED and not record.gauge.trip):
                return Turn(probe, _TWINS if gauge.signal in _TWINS else (gauge.signal,))
        return None

    def _trial(self) -> Turn:
        probe = self._monitor.trials[0]
        first_run = not self._monitor.state.records[probe.id].gauge.baseline.tally.total
        return Turn(probe, EVERY_SIGNAL if first_run and not self._monitor.state.armed else ())

    def _rotate(self) -> Turn:
        state = self._monitor.state
        state.position += 1
        return Turn(self._monitor.rotation.at(state.position - 1))
