import os

import pytest

from kvv_probe.benchmarks.external import read_results
from kvv_probe.config.benchmarks import BenchmarkName
from kvv_probe.errors import InputError
from tests.benchmarks.rig import swebench_report, write_lines, write_pier_job

DEEPSWE, SWEBENCH = BenchmarkName.DEEPSWE, BenchmarkName.SWEBENCH


def test_errored_missing_and_malformed_trials_count_as_zero(tmp_path):
    job = write_pier_job(tmp_path, [1, 1, 0, None, 1], n_total_trials=8)
    (job / "task-4__x/result.json").write_text('{"task_name": ')
    score, notes = read_results(DEEPSWE, job)
    assert (score.value, score.items, score.unparsed, score.at) == (0.25, 8, 5, 1790856000)
    assert "task-4__x/result.json: not valid JSON" in notes[0]
    assert read_results(DEEPSWE, job / "result.json")[0] == score


@pytest.mark.parametrize("error", ["AgentTimeoutError", "NonZeroAgentExitCodeError"])
def test_a_verified_trial_is_scored_whatever_befell_its_agent(tmp_path, error):
    job = write_pier_job(tmp_path, [None, None])
    for number, reward in enumerate([1, 0]):
        trial = {
            "verifier_result": {"rewards": {"reward": reward}},
            "exception_info": {"exception_type": error},
        }
        write_lines(job / f"task-{number}__x/result.json", [trial | {"task_name": f"task-{number}"}])
    score, notes = read_results(DEEPSWE, job)
    assert (score.value, score.unparsed, notes) == (0.5, 0, [])


def test_the_latest_job_of_a_folder_is_taken(tmp_path):
    write_pier_job(tmp_path / "a-new", [1, 0])
    os.utime(write_pier_job(tmp_path / "z-old", [1, 1]) / "result.json", (0, 0))
    assert read_results(DEEPSWE, tmp_path)[0].value == 0.5


@pytest.mark.parametrize(
    ("rewards", "job", "message"),
    [
        ([1], {"finished_at": None}, "has not finished"),
        ([1], {"stats": {"evals": {"one": {}, "another": {}}}}, "mixes 2 models"),
        ([], {"n_total_trials": 3}, "import the whole job folder"),
        ([1], {"n_total_trials": "many"}, "n_total_trials"),
    ],
)
def test_a_job_that_gives_no_fair_score_is_refused(tmp_path, rewards, job, message):
    with pytest.raises(InputError, match=message):
        read_results(DEEPSWE, write_pier_job(tmp_path, rewards, **job))


def test_a_swebench_report_is_scored_over_all_its_instances(tmp_path):
    report = swebench_report(300, 500, submitted=490, unresolved=180)
    (tmp_path / "kimi.run.json").write_text(report, encoding="utf-8-sig")
    (tmp_path / "predictions.json").write_text("[]")
    score, [note] = read_results(SWEBENCH, tmp_path)
    assert (score.value, score.items, score.unparsed) == (0.6, 500, 20)
    assert "10 of 500 instances were not submitted" in note


def test_an_impossible_report_is_refused(tmp_path):
    (tmp_path / "report.json").write_text(swebench_report(9, 5, unresolved=0))
    with pytest.raises(InputError, match="more results than instances"):
        read_results(SWEBENCH, tmp_path / "report.json")
