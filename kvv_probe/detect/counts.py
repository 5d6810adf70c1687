"""Compares a fixed prompt's token counts with its earlier ones, whether those were right or wrong."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

KnownCounts = tuple[tuple[int, ...], ...]  # For each step of a probe, the counts seen while healthy.


class CountShift(NamedTuple):
    step: int  # From 1.
    usual: int
    now: int


def compare_counts(
    known: KnownCounts, counts: Sequence[int], most_per_step: Callable[[], float]
) -> tuple[KnownCounts, CountShift | None]:
    """What is known now, and the first count that moved.

    A step learns a further count while it has fewer than `most_per_step`, since mixed backends differ.
    """
    steps = [*known, *((count,) for count in counts[len(known) :])]
    shift = None
    for step, count in enumerate(counts):
        if count in steps[step]:
            continue
        if len(steps[step]) < most_per_step():
            steps[step] += (count,)
        else:
            shift = shift or CountShift(step + 1, steps[step][0], count)
    return tuple(steps), shift
