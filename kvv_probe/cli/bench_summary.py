"""What `bench` prints."""

import signal
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import click

from kvv_probe.benchmarks.run import BenchmarkRun
from kvv_probe.benchmarks.score import MIN_ITEMS_TO_PLACE, Score, band, published_scores
from kvv_probe.benchmarks.workflow import BenchDisplay
from kvv_probe.catalog.target import Target
from kvv_probe.cli.common import errors, say, warn
from kvv_probe.cli.spending import describe_estimate, run_with_progress
from kvv_probe.config.benchmarks import GENERATED
from kvv_probe.runner.sweep import Sweep
from kvv_probe.vocabulary import Verdict

MOST_WARNINGS = 20


def show_problems(problems: Sequence[str]) -> None:
    for problem in problems[:MOST_WARNINGS]:
        warn(problem)
    if rest := problems[MOST_WARNINGS:]:
        warn(f"and {len(rest)} more")


def show_estimate(run: BenchmarkRun) -> None:
    evaluator, cost, total = run.evaluator, run.estimate(), run.items * run.epochs
    say(f"{evaluator.name} on {evaluator.target.name}: {cost.requests:,} of {total:,} answers still to get.")
    if not cost.requests:
        say("This run is finished; --restart makes a new one.")
        return
    at_cap = replace(cost, completion_tokens=cost.requests * evaluator.max_tokens)
    judge = "; the judge's come on top" if evaluator.send_to_judge else ""
    say(f"Estimate: {describe_estimate(cost, at_cap, evaluator.target.endpoint.prices)}{judge}.")


def show_preflight(sweep: Sweep) -> None:
    tried = [result for result in sweep.results if result.verdict is not Verdict.SKIPPED]
    if reasons := Counter(result.reason for result in tried if result.reason):
        counts = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
        advice = "The score may show that rather than the model; `kvv-probe check` says more"
        warn(f"pre-flight is failing: {reasons.total()} of {len(tried)} probes ({counts}). {advice}")


def confirm() -> None:
    if sys.stdin.isatty():
        # asyncio's handler would not end the prompt.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        click.confirm("Go on?", default=True, abort=True, err=True)


def show_score(benchmark: str, target: Target, score: Score) -> None:
    say(
        f"{benchmark} on {target.name}: {score.value:.1%} of {score.items:,} "
        f"(95% interval {score.low:.1%} to {score.high:.1%}); "
        f"{score.unparsed} unparsed and {score.truncated} truncated count as wrong."
    )
    if published := published_scores(target.profile, benchmark):
        low, high = band(published)
        side = score.against(published)
        place = {
            None: f"It takes {MIN_ITEMS_TO_PLACE} items to compare",
            "within": "The interval reaches that band",
        }.get(side, f"The whole interval is {side} that band")
        say(f"Published as of {published.as_of}: {low:.1%} to {high:.1%}. {place}.")
    elif benchmark in GENERATED:
        say("These items are kvv-probe's own, so no published score compares.")


def show_ending(run: BenchmarkRun) -> None:
    if left := len(run.waiting):
        if run.failures:
            warn(f"{len(run.failures)} got no reply; the last: {run.failures[-1]}")
        warn(f"{left:,} answers are left, and in no score; run again to resume, without --restart")
    say(f"Answers are in {run.log.path}")


DISPLAY = BenchDisplay(
    errors.status, show_problems, show_estimate, show_preflight, confirm, run_with_progress
)
