"""The mark of one item, and the score of many."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple, Self

from kvv_probe.drift.tally import wilson_interval


class Outcome(StrEnum):
    """All but `graded` score nothing, and are counted apart from plainly wrong answers."""

    GRADED = auto()
    UNPARSED = auto()  # The reply holds no answer, or the judge's no verdict.
    TRUNCATED = auto()  # The token cap cut the reply before it gave the right answer.


class Mark(NamedTuple):
    points: float  # From 0 to 1.
    outcome: Outcome = Outcome.GRADED


UNPARSED = Mark(0, Outcome.UNPARSED)


@dataclass(frozen=True, slots=True)
class Score:
    value: float
    items: int
    at: float
    interval: tuple[float, float]
    unparsed: int = 0
    truncated: int = 0

    @classmethod
    def of(cls, marks: Sequence[Mark], at: float, *, distinct: int | None = None) -> Self:
        """Repeats of one item are not independent, so the interval rests on the `distinct` ones."""
        value = sum(mark.points for mark in marks) / len(marks)
        size = distinct or len(marks)
        outcomes = [mark.outcome for mark in marks]
        return cls(
            value,
            len(marks),
            at,
            wilson_interval(value * size, size),
            outcomes.count(Outcome.UNPARSED),
            outcomes.count(Outcome.TRUNCATED),
        )
