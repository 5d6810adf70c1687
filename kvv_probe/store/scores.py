"""Benchmark history: the items that the daemon sampled, and whole runs from wherever they came."""

import sqlite3
from dataclasses import astuple
from typing import Literal, NamedTuple

from kvv_probe.benchmarks.score import Mark, Marked, MarkOutcome, Score
from kvv_probe.detect.tally import wilson_interval

ROLLING_ITEMS = 200


class LatestScore(NamedTuple):
    benchmark: str
    source: Literal["sampled", "run"]
    score: Score


class Pairing(NamedTuple):
    """Of the items that both an endpoint and the reference answered."""

    items: int
    better: int
    worse: int


def record_sample(db: sqlite3.Connection, target: str, benchmark: str, position: int, marked: Marked) -> None:
    db.execute(
        "INSERT OR REPLACE INTO benchmark_samples VALUES (?, ?, ?, ?, ?, ?, ?)",
        (target, benchmark, position, marked.item, *marked.mark, marked.at),
    )


def last_sample(db: sqlite3.Connection, target: str, benchmark: str) -> tuple[int, float] | None:
    """The position and time of the last item sampled."""
    position, at = db.execute(
        "SELECT max(position), at FROM benchmark_samples WHERE target = ? AND benchmark = ?",
        (target, benchmark),
    ).fetchone()
    return None if position is None else (position, at)


def record_score(db: sqlite3.Connection, target: str, benchmark: str, score: Score) -> None:
    """A whole run. Recording it again changes nothing."""
    db.execute(
        "INSERT OR REPLACE INTO benchmark_runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (target, benchmark, *astuple(score)),
    )


def record_run(
    db: sqlite3.Connection,
    target: str,
    benchmark: str,
    score: float,
    items: int,
    finished_at: float,
    *,
    interval: tuple[float, float] | None = None,
) -> None:
    """Without an `interval`, the score is taken as a share of independent items."""
    low, high = interval or wilson_interval(score * items, items)
    record_score(db, target, benchmark, Score(score, low, high, items, finished_at))


def standings(db: sqlite3.Connection, target: str) -> list[LatestScore]:
    """For each benchmark, the latest run and the rolling score of the samples."""
    runs = db.execute(
        """SELECT benchmark, score, low, high, items, max(finished_at), unparsed, truncated, unanswered
        FROM benchmark_runs WHERE target = ? GROUP BY benchmark""",
        (target,),
    )
    found = [LatestScore(benchmark, "run", Score(*fields)) for benchmark, *fields in runs]
    sampled = db.execute("SELECT DISTINCT benchmark FROM benchmark_samples WHERE target = ?", (target,))
    for (benchmark,) in sampled.fetchall():
        if score := Score.of(_latest_samples(db, target, benchmark)):
            found.append(LatestScore(benchmark, "sampled", score))
    return found


def pairing(db: sqlite3.Connection, target: str, reference: str, benchmark: str) -> Pairing:
    own, theirs = (
        {
            each.item: each.mark.points
            for each in reversed(_latest_samples(db, name, benchmark))
            if each.mark.outcome is not MarkOutcome.UNANSWERED
        }
        for name in (target, reference)
    )
    gaps = [own[item] - theirs[item] for item in own.keys() & theirs.keys()]
    return Pairing(len(gaps), sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps))


def scored_targets(db: sqlite3.Connection) -> list[str]:
    rows = db.execute("SELECT target FROM benchmark_runs UNION SELECT target FROM benchmark_samples")
    return sorted(target for (target,) in rows)


def prune(db: sqlite3.Connection, before: float) -> None:
    """Rows behind the current scores are kept at any age: they are small, and were costly to get."""
    db.execute(
        """DELETE FROM benchmark_samples AS old WHERE at < ? AND position <= (
            SELECT max(position) - ? FROM benchmark_samples
            WHERE target = old.target AND benchmark = old.benchmark)""",
        (before, ROLLING_ITEMS),
    )
    db.execute(
        """DELETE FROM benchmark_runs AS old WHERE finished_at < ? AND finished_at < (
            SELECT max(finished_at) FROM benchmark_runs
            WHERE target = old.target AND benchmark = old.benchmark)""",
        (before,),
    )


def _latest_samples(db: sqlite3.Connection, target: str, benchmark: str) -> list[Marked]:
    rows = db.execute(
        """SELECT item, points, outcome, at FROM benchmark_samples
        WHERE target = ? AND benchmark = ? ORDER BY position DESC LIMIT ?""",
        (target, benchmark, ROLLING_ITEMS),
    )
    return [Marked(item, Mark(points, MarkOutcome(outcome)), at) for item, points, outcome, at in rows]
