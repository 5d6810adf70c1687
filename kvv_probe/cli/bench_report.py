"""What `bench` prints."""

from collections import Counter
from collections.abc import Sequence

from kvv_probe.benchmarks.run import Run
from kvv_probe.benchmarks.score import MIN_ITEMS_TO_PLACE, Score, band, published_scores
from kvv_probe.catalog.target import Target
from kvv_probe.cli.common import console, errors, printable
from kvv_probe.config.benchmarks import GENERATED
from kvv_probe.runner.sweep import Sweep
from kvv_probe.vocabulary import Verdict

MOST_WARNINGS = 20


def say(line: str) -> None:
    console.print(printable(line), soft_wrap=True)


def warn(problems: Sequence[str]) -> None:
    more = [f"and {len(problems) - MOST_WARNINGS} more"] if problems[MOST_WARNINGS:] else []
    for problem in (*problems[:MOST_WARNINGS], *more):
        errors.print(printable(f"Warning: {problem}"), style="yellow", soft_wrap=True)


def show_estimate(run: Run) -> None:
    examiner, cost, total = run.examiner, run.estimate(), run.items * run.epochs
    say(f"{examiner.name} on {examiner.target.name}: {cost.requests:,} of {total:,} answers still to get.")
    if not cost.requests:
        say("This run is finished; --restart makes a new one.")
        return
    prices = examiner.target.endpoint.prices

    def amount(completion: float) -> str:
        money = f" ({prices.cost(cost.prompt_tokens, completion):,.2f} at its prices)" if prices else ""
        return f"{cost.prompt_tokens + completion:,.0f} tokens{money}"

    judge = ", and the judge's" if examiner.send_to_judge else ""
    say(
        f"Estimate: about {amount(cost.completion_tokens)}, or "
        f"{amount(cost.requests * examiner.max_tokens)} if every reply reaches the cap{judge}."
    )


def show_preflight(sweep: Sweep) -> None:
    tried = [result for result in sweep.results if result.verdict is not Verdict.SKIPPED]
    if reasons := Counter(result.reason for result in tried if result.reason):
        counts = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
        advice = "The score may show that rather than the model; `kvv-probe check` says more"
        warn([f"pre-flight is failing: {reasons.total()} of {len(tried)} probes ({counts}). {advice}"])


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


def show_unfinished(run: Run) -> None:
    if left := len(run.waiting):
        last = [f"{len(run.failures)} got no reply; the last: {run.failures[-1]}"] if run.failures else []
        warn([*last, f"{left:,} answers are left, and in no score; run again to resume, without --restart"])
