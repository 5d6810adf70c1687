"""Compares a fixed prompt's token counts with its earlier ones, whether those were right or wrong."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

KnownCounts = tuple[tuple[int, ...], ...]  # For each step of a probe, the counts seen while healthy.

SMALL_SHIFT = 3  # As much as two engine versions, or two dates in a template, usually differ.


class CountShift(NamedTuple):
    step: int  # From 1.
    usual: int
    now: int

    @property
    def by(self) -> int:
        return self.now - self.usual


def compare_counts(
    known: KnownCounts, counts: Sequence[int], leeway: float
) -> tuple[KnownCounts, CountShift | None]:
    """What is known now, and the count that moved furthest.

    A step learns a further count if all of its counts then still lie within `leeway` of each other.
    """
    steps = [*known, *((count,) for count in counts[len(known) :])]
    shifts = []
    for step, count in enumerate(counts):
        if count in steps[step]:
            continue
        if max(count, *steps[step]) - min(count, *steps[step]) <= leeway:
            steps[step] += (count,)
        else:
            nearest = min(steps[step], key=lambda usual: abs(usual - count))
            shifts.append(CountShift(step + 1, nearest, count))
    return tuple(steps), max(shifts, key=lambda shift: abs(shift.by), default=None)


def leeway_for(prompts: Iterable[KnownCounts]) -> int:
    """How far one prompt's counts may differ, given those of every prompt. 0 unless backends are mixed.

    One prompt with two counts may be an accident, so it takes two to show a mix.
    """
    gaps = sorted(max((max(step) - min(step) for step in known), default=0) for known in prompts)
    return gaps[-2] + SMALL_SHIFT if len(gaps) > 1 and gaps[-2] else 0
