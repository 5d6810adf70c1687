"""What `replay` prints, and its report.json. Only `quote` shows any of the traffic or of a reply."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rich.table import Table

from kvv_probe.catalog.target import Target
from kvv_probe.cli.common import console, errors, printable
from kvv_probe.replay.comparison import Comparison, Figure, Standing
from kvv_probe.replay.run import PATIENCE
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


class Column(NamedTuple):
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


def exit_code(columns: Sequence[Column]) -> int:
    if any(column.standing == "below" for column in columns):
        return 1
    return 3 if any(column.unanswered for column in columns) else 0


def warn(problem: str) -> None:
    errors.print(printable(problem), soft_wrap=True)


def show_traffic(traffic: Traffic) -> None:
    skipped = f"; unusable lines skipped: {traffic.malformed:,}" if traffic.malformed else ""
    _say(f"{traffic.path}: {traffic.count:,} requests{skipped}")


def quote(name: str, line: int, note: str) -> None:
    warn(f"{name}, line {line}: {note}")


def show_estimate(target: Target, typical: Cost, at_cap: Cost) -> None:
    def spend(cost: Cost) -> str:
        prices = target.endpoint.prices
        money = f" (cost {prices.cost(cost.prompt_tokens, cost.completion_tokens):,.2f})" if prices else ""
        return f"{cost.tokens:,.0f} tokens{money}"

    for warning in target.warnings:
        warn(warning)
    costs = f", about {spend(typical)}, or {spend(at_cap)} if every reply reaches its cap"
    _say(f"{target.name}: {typical.requests:,.0f} to send{costs if typical.requests else ''}")


def show(columns: Sequence[Column], reference: str | None, output: Path) -> None:
    for column in columns:
        role = " (reference)" if column.name == reference else ""
        _say(f"\n{column.name}{role}: {column.seen.finishes.total():,} answered", style="bold")
        if any(column.figures.values()):
            console.print(_table(column))
        compared = reference not in (None, column.name)
        for note in [*(_comparison_notes(column) if compared else ()), *_notes(column)]:
            _say(f"  {note}")
    _say("")
    if not reference:
        _say("For trigger F1 and prompt tokens, pass --reference NAME or --reference-results FILE.")
    if any(column.unanswered for column in columns):
        _say(
            "Run the command again to send what is unanswered. With --quote, it shows the endpoint's errors."
        )
    _say(f"Results are in {output}")


def as_json(columns: Sequence[Column], reference: str | None, traffic: Traffic) -> Json:
    return {
        "traffic": {
            "path": printable(str(traffic.path)),
            "requests": traffic.count,
            "skipped": traffic.malformed,
        },
        "reference": reference and printable(reference),
        "endpoints": {
            column.name: {
                "answered": column.seen.finishes.total(),
                "unanswered": column.unanswered,
                **{key: figure and figure._asdict() for key, figure in column.figures.items()},
                "pass_mark": column.pass_mark,
                "standing": column.standing,
                "triggers": {each: column.seen.triggers[each] for each in Trigger},
                "finish_reasons": column.seen.finishes,
                "faults": column.seen.faults,
                "failures": column.seen.failures,
            }
            for column in columns
        },
    }


def _table(column: Column) -> Table:
    table = Table("", box=None, padding=(0, 0, 0, 2))
    for heading in ("value", "95% interval", "of"):
        table.add_column(heading, justify="right")
    for key, figure in column.figures.items():
        if figure:
            style = "+.2f" if key == "prompt_token_difference" else ".2%"
            interval = f"{figure.low:{style}} to {figure.high:{style}}"
            table.add_row(FIGURES[key], f"{figure.value:{style}}", interval, f"{figure.items:,}")
    return table


def _comparison_notes(column: Column) -> list[str]:
    seen, notes = column.seen, []
    if column.standing:
        notes.append(f"Trigger F1 against the pass mark of {column.pass_mark:.0%}: {column.standing}")
    elif seen.trigger_f1:
        notes.append("The profile has no pass mark for trigger F1; --pass-mark sets one")
    elif seen.triggers:
        notes.append("No trigger F1: neither it nor the reference made a call")
    if unpaired := seen.finishes.total() - seen.triggers.total():
        notes.append(f"Not compared, for want of the reference's reply: {unpaired:,}")
    return notes


def _notes(column: Column) -> list[str]:
    seen, notes = column.seen, []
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
    if column.gave_up:
        notes.append(f"Gave up after {PATIENCE} failures in a row: {column.gave_up.meaning}")
    if column.unanswered:
        notes.append(f"Unanswered: {column.unanswered:,}")
    return notes


def _counted(reasons: Counter[Reason], seen: Comparison) -> str:
    return ", ".join(
        f"{reason} ({count:,}, first at line {seen.first_lines[reason]})"
        for reason, count in reasons.most_common()
    )


def _say(text: str, style: str | None = None) -> None:
    console.print(printable(text), style=style, soft_wrap=True)
