"""What `replay` prints, and its report.json. Only `quote` shows any of the traffic or of a reply."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rich.table import Table

from kvv_probe.catalog.target import Target
from kvv_probe.cli.common import console, printable, say, warn
from kvv_probe.cli.spending import describe_estimate
from kvv_probe.replay.comparison import Comparison, Figure, Standing
from kvv_probe.replay.run import GIVE_UP_AFTER
from kvv_probe.replay.traffic import Traffic
from kvv_probe.runner.estimate import Cost
from kvv_probe.runner.result import Trigger
from kvv_probe.vocabulary import Json, Reason

# By the name of the property of Comparison, which is also the key in report.json.
FIGURES = {
    "schema_accuracy": "Schema accuracy",
    "empty_tool_calls": "Empty tool_calls",
    "trigger_precision": "Trigger precision",
    "trigger_recall": "Trigger recall",
    "trigger_f1": "Trigger F1",
    "prompt_tokens_equal": "Prompt tokens equal",
    "prompt_token_difference": "Mean token difference",
}


class Outcome(NamedTuple):
    """How one endpoint came out."""

    name: str
    seen: Comparison
    pass_mark: float | None
    unanswered: int
    gave_up: Reason | None

    @property
    def figures(self) -> dict[str, Figure | None]:
        return {key: getattr(self.seen, key) for key in FIGURES}

    @property
    def standing(self) -> Standing | None:
        f1 = self.seen.trigger_f1
        return f1.against(self.pass_mark) if f1 and self.pass_mark is not None else None


def exit_code(outcomes: Sequence[Outcome]) -> int:
    if any(outcome.standing == "below" for outcome in outcomes):
        return 1
    return 3 if any(outcome.unanswered for outcome in outcomes) else 0


def show_traffic(traffic: Traffic) -> None:
    skipped = f"; unusable lines skipped: {traffic.malformed:,}" if traffic.malformed else ""
    say(f"{traffic.path}: {traffic.count:,} requests{skipped}")


def quote(name: str, line: int, note: str) -> None:
    warn(f"{name}, line {line}: {note}")


def show_estimate(target: Target, typical: Cost, at_cap: Cost) -> None:
    for warning in target.warnings:
        warn(warning)
    costs = f", {describe_estimate(typical, at_cap, target.endpoint.prices)}"
    say(f"{target.name}: {typical.requests:,.0f} to send{costs if typical.requests else ''}")


def show(outcomes: Sequence[Outcome], reference: str | None, output: Path) -> None:
    for outcome in outcomes:
        role = " (reference)" if outcome.name == reference else ""
        say(f"\n{outcome.name}{role}: {outcome.seen.finishes.total():,} answered", style="bold")
        if any(outcome.figures.values()):
            console.print(_table(outcome))
        compared = reference not in (None, outcome.name)
        for note in [*(_comparison_notes(outcome) if compared else ()), *_notes(outcome)]:
            say(f"  {note}")
    say("")
    if not reference:
        say("For trigger F1 and prompt tokens, pass --reference NAME or --reference-results FILE.")
    if any(outcome.unanswered for outcome in outcomes):
        say("Run the command again to send what is unanswered. With --quote, it shows the endpoint's errors.")
    say(f"Results are in {output}")


def as_json(outcomes: Sequence[Outcome], reference: str | None, traffic: Traffic) -> Json:
    return {
        "traffic": {
            "path": printable(str(traffic.path)),
            "requests": traffic.count,
            "skipped": traffic.malformed,
        },
        "reference": reference and printable(reference),
        "endpoints": {
            outcome.name: {
                "answered": outcome.seen.finishes.total(),
                "unanswered": outcome.unanswered,
                **{key: figure and figure._asdict() for key, figure in outcome.figures.items()},
                "pass_mark": outcome.pass_mark,
                "standing": outcome.standing,
                "triggers": {each: outcome.seen.triggers[each] for each in Trigger},
                "finish_reasons": outcome.seen.finishes,
                "faults": outcome.seen.faults,
                "failures": outcome.seen.failures,
            }
            for outcome in outcomes
        },
    }


def _table(outcome: Outcome) -> Table:
    table = Table("", box=None, padding=(0, 0, 0, 2))
    for heading in ("value", "95% interval", "of"):
        table.add_column(heading, justify="right")
    for key, figure in outcome.figures.items():
        if figure:
            style = "+.2f" if key == "prompt_token_difference" else ".2%"
            interval = f"{figure.low:{style}} to {figure.high:{style}}"
            table.add_row(FIGURES[key], f"{figure.value:{style}}", interval, f"{figure.items:,}")
    return table


def _comparison_notes(outcome: Outcome) -> list[str]:
    seen, notes = outcome.seen, []
    if outcome.standing:
        notes.append(f"Trigger F1 against the pass mark of {outcome.pass_mark:.0%}: {outcome.standing}")
    elif seen.trigger_f1:
        notes.append("The profile has no pass mark for trigger F1; --pass-mark sets one")
    elif seen.triggers:
        notes.append("No trigger F1: neither it nor the reference made a call")
    if unpaired := seen.finishes.total() - seen.triggers.total():
        notes.append(f"Not compared, for want of the reference's reply: {unpaired:,}")
    return notes


def _notes(outcome: Outcome) -> list[str]:
    seen, notes = outcome.seen, []
    faults = seen.faults.copy()
    if unusable := faults.pop(Reason.CHECK_CRASHED, 0):
        line = seen.first_lines[Reason.CHECK_CRASHED]
        notes.append(f"Not judged, as the tool's own schema is unusable: {unusable:,}, first at line {line}")
    if faults:
        notes.append(f"Faulty calls: {_counted(faults, seen)}")
    if cut := seen.finishes["length"]:
        notes.append(f"Cut by the token cap, which counts as no call: {cut:,}")
    if seen.failures:
        notes.append(f"Failed: {_counted(seen.failures, seen)}")
    if outcome.gave_up:
        notes.append(f"Gave up after {GIVE_UP_AFTER} failures in a row: {outcome.gave_up.meaning}")
    if outcome.unanswered:
        notes.append(f"Unanswered: {outcome.unanswered:,}")
    return notes


def _counted(reasons: Counter[Reason], seen: Comparison) -> str:
    return ", ".join(
        f"{reason} ({count:,}, first at line {seen.first_lines[reason]})"
        for reason, count in reasons.most_common()
    )
