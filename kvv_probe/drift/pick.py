"""A probe together with why it was chosen, which decides what its result may count for."""

from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from kvv_probe.catalog.probe import Probe
from kvv_probe.vocabulary import Signal


class Purpose(Enum):
    ROUTINE = auto()  # Its turn in the rotation, or its first run of all.
    CONFIRM = auto()  # Drawn from a suspect signal's probes, as the rotation would draw them.
    REPEAT = auto()  # This very probe, because it failed or is on trial.


class Pick(NamedTuple):
    probe: Probe
    purpose: Purpose = Purpose.ROUTINE
    confirms: Collection[Signal] = ()

    def is_fair_sample_of(self, signal: Signal) -> bool:
        """Pools assume the rotation's mix of probes. Repeats of one hard probe would trip them falsely."""
        return self.purpose is Purpose.ROUTINE or signal in self.confirms
