"""Benchmark history: the items that the daemon sampled, and whole runs from wherever they came."""

import sqlite3
from typing import Literal, NamedTuple

from kvv_probe.benchmarks.score import Mark, Outcome, Score
from kvv_probe.drift.tally import wilson_interval

ROLLING_ITEMS = 200

SCHEMA = """
CREATE TABLE IF NOT EXISTS benchmark_samples (
    target TEXT NOT NULL,
    benchmark TEXT NOT NULL,
    position INTEGER NOT NULL,  -- In the order of drawing, which all endpoints share.
    points REAL NOT NULL,
    outcome TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (target, benchmark, position)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS benchmark_runs (
    target TEXT NOT NULL,
    benchmark TEXT NOT NULL,
    finished_at REAL NOT NULL,
    score REAL NOT NULL,
    items INTEGER NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    unparsed INTEGER NOT NULL,
    truncated INTEGER NOT NULL,
    PRIMARY KEY (target, benchmark, finished_at)
) WITHOUT ROWID;
"""


class Standing(NamedTuple):
    target: str
    benchmark: str
    source: Literal["sampled", "run"]
    score: Score


def record_sample(
    db: sqlite3.Connection, target: str, benchmark: str, position: int, mark: Mark, at: float
) -> None:
    db.execute(
        "INSERT OR REPLACE INTO benchmark_samples VALUES (?, ?, ?, ?, ?, ?)",
        (target, benchmark, position, *mark, at),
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
    unparsed: int = 0,
    truncated: int = 0,
) -> None:
    """Without an `interval`, the score is taken as a share of independent items."""
    low, high = interval or wilson_interval(score * items, items)
    db.execute(
        "INSERT OR REPLACE INTO benchmark_runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (target, benchmark, finished_at, score, items, low, high, unparsed, truncated),
    )


def prune(db: sqlite3.Connection, before: float) -> None:
    """What today's scores rest on is kept at any age: it is small, and was costly to get."""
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
