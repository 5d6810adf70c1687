"""The order in which routine probes come round."""

import zlib
from collections import defaultdict
from functools import lru_cache
from itertools import accumulate
from random import Random

from kvv_probe.catalog.format import Lane
from kvv_probe.catalog.probe import Probe
from kvv_probe.catalog.target import Selection
from kvv_probe.vocabulary import Signal

# Turns in each cycle. An empty lane gives its turns up.
TURNS = {Lane.SENTINEL: 8, Lane.TOOLS: 6, Lane.TOKENS: 2, Lane.PARAMS: 2, Lane.CUSTOM: 2, Lane.REST: 2}


class Rotation:
    def __init__(self, selection: Selection) -> None:
        # In a fixed but scattered order, any stretch of turns is a fair sample.
        self.probes = sorted(
            (p for p in selection.probes if p.lane in TURNS), key=lambda p: zlib.crc32(p.id.encode())
        )
        self.by_id = {probe.id: probe for probe in self.probes}
        self._lanes = {
            lane: members for lane in TURNS if (members := [p for p in self.probes if p.lane is lane])
        }
        spread = sorted(
            ((turn + 0.5) / TURNS[lane], lane, turn) for lane in self._lanes for turn in range(TURNS[lane])
        )
        self._cycle = [(lane, turn) for _, lane, turn in spread]
        self._members = {signal: [p for p in self.probes if signal in p.signals] for signal in Signal}
        self._odds = {
            signal: list(accumulate(map(self.share, members))) for signal, members in self._members.items()
        }
        turns: dict[Signal, float] = defaultdict(float)
        for probe in self.probes:
            turns[probe.signal] += self.share(probe)
        self.main_signal = max(turns, key=turns.__getitem__, default=None)  # The one with most turns.

    def at(self, position: int) -> Probe:
        cycles, step = divmod(position, len(self._cycle))
        lane, turn = self._cycle[step]
        members = self._lanes[lane]
        return members[(cycles * TURNS[lane] + turn) % len(members)]

    def share(self, probe: Probe) -> float:
        """The probe's share of all routine turns."""
        return TURNS[probe.lane] / len(self._cycle) / len(self._lanes[probe.lane])

    def members(self, signal: Signal) -> list[Probe]:
        return self._members[signal]

    def sample(self, signal: Signal, rng: Random) -> Probe:
        """One of a signal's probes, as often as the rotation would pick it."""
        return rng.choices(self._members[signal], cum_weights=self._odds[signal])[0]


@lru_cache(maxsize=64)
def rotation_of(selection: Selection) -> Rotation:
    return Rotation(selection)
