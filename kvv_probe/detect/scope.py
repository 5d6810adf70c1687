"""The kinds of detector, and how each is tuned."""

from enum import StrEnum, auto
from typing import NamedTuple

from kvv_probe.detect.baseline import Learning


class Scope(StrEnum):
    """Which observations of a signal a detector takes, and what it compares them with."""

    ALL = auto()
    STREAMED = auto()
    UNSTREAMED = auto()
    PROBE = auto()
    REASON = auto()  # One further way of failing, while the whole signal is tripped for another.
    FLOOR = auto()
    START = auto()  # Every probe of a signal that was often wrong in the warm-up, set aside or not.
    BLIND = auto()  # Whether a signal's answered probes gave a verdict.
    OUTAGE = auto()
    ACCOUNT = auto()
    SHIFT = auto()
    SAMPLE = auto()


class Tuning(NamedTuple):
    drops: tuple[float, ...]
    learning: Learning | None = None  # If None, the ceiling is fixed and not learned.
    recovery_drop: float = 0.3  # Recovery must be shown against a fault no worse than this.
    quiet_observations: float | None = None  # Replaces the false-page budget, for slow warnings.
    recovered_at: float = 9  # A log-likelihood ratio.
    wanders: bool = False  # It learns the endpoint's spread, and a drop within that is minor.
    by_majority: bool = False  # It trips only when most observations are bad.


# The shares of good observations that a fault might spoil.
FINE, COARSE = (0.04, 0.12, 0.3, 0.6, 0.97), (0.3, 0.6, 0.97)
_POOLED = Tuning(FINE, Learning(settled_at=500, window=4000, z_settled=1.64), wanders=True)
TUNING = {
    Scope.ALL: _POOLED,
    Scope.STREAMED: _POOLED,
    Scope.UNSTREAMED: _POOLED,
    # Among hundreds of probes some start on a lucky streak, so each settles late.
    Scope.PROBE: Tuning(COARSE, Learning(settled_at=100, window=200, z_settled=2.6, assumed_passes=8), 0.6),
    Scope.REASON: _POOLED._replace(wanders=False),
    Scope.FLOOR: Tuning(FINE),
    # It may stay tripped for years, and a false recovery would lead to a false page.
    Scope.START: _POOLED._replace(recovered_at=16),
    Scope.BLIND: Tuning(COARSE, by_majority=True),
    Scope.OUTAGE: Tuning(COARSE, by_majority=True),
    Scope.ACCOUNT: Tuning(COARSE),
    Scope.SHIFT: Tuning(COARSE),
    Scope.SAMPLE: Tuning(
        FINE[1:], Learning(settled_at=100, window=1000, z_settled=2), quiet_observations=10_000
    ),
}
