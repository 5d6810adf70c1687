import json

import pytest

from kvv_probe.benchmarks.score import UNANSWERED, Mark, Marked
from kvv_probe.config.settings import Settings
from kvv_probe.store import database, scores
from kvv_probe.views.scoreboard import scoreboard
from tests.support.probing import endpoint

DAY = 86400


@pytest.fixture
def settings(tmp_path):
    endpoints = [
        endpoint(name="maker"),
        endpoint(name="our_host"),
        endpoint(name="k2", profile="kimi-k2-0905"),
    ]
    return Settings(endpoints=endpoints, state_dir=tmp_path / "state", reference="maker")


def sample(db, target, benchmark, points):
    for position, each in enumerate(points):
        mark = UNANSWERED if each is None else Mark(each)
        scores.record_sample(db, target, benchmark, position, Marked(str(position), mark, position))


def test_with_no_database_it_shows_the_published_rows_and_makes_none(settings):
    page = scoreboard(settings, as_json=False)
    assert "No endpoint has a score yet" in page
    assert "| Moonshot | published for kimi-k3 | 67.50% |  |  |  | 2026-09-25 |" in page
    assert not settings.state_dir.exists()


def test_endpoints_stand_beside_the_published_rows_and_are_paired_with_the_reference(settings):
    with database.opened(settings.state_dir, create=True) as db:
        sample(db, "maker", "ocrbench", [1] * 29 + [0])
        sample(db, "our_host", "ocrbench", [None] + [0] * 14 + [1] * 25)
        sample(db, "our_host", "generated_ocr", [1] * 30)
        sample(db, "retired", "ocrbench", [1])
        scores.record_run(db, "k2", "replay_schema_accuracy", 0.5, 10, DAY)
        scores.record_run(db, "k2", "replay_schema_accuracy", 1007 / 1325, 1325, 2 * DAY)
    page = scoreboard(settings, as_json=False)
    assert (
        "| our\\_host | sampled | 64.10% | 48.4% to 77.3% | 39 | 1 unanswered | 1970-01-01 | below "
        "| better on 1, worse on 14 of 29 |"
    ) in page
    assert "| k2 | run | 76.00% | 73.6% to 78.2% | 1,325 |  | 1970-01-03 | within |" in page
    assert "| vLLM | published for kimi-k2-0905 | 76.00% |" in page
    assert "retired" not in page
    generated = json.loads(scoreboard(settings, as_json=True))["benchmarks"][-1]
    assert (generated["published"], generated["scores"][0]["against_published"]) == ([], None)


def test_pruning_spares_what_the_scores_rest_on(settings):
    with database.opened(settings.state_dir, create=True) as db:
        sample(db, "maker", "ocrbench", [0] * 50 + [1] * scores.ROLLING_ITEMS)
        for day in (1, 2):
            scores.record_run(db, "maker", "deepswe", day / 10, 113, day * DAY)
        before = scores.standings(db, "maker")
        scores.prune(db, 100 * DAY)
        assert scores.standings(db, "maker") == before
        assert [standing.score.value for standing in before] == [0.2, 1]
        assert scores.last_sample(db, "maker", "ocrbench") == (249, 249)
        counts = "SELECT (SELECT count(*) FROM benchmark_samples), (SELECT count(*) FROM benchmark_runs)"
        assert db.execute(counts).fetchone() == (scores.ROLLING_ITEMS, 1)
