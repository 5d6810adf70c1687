"""What `replay` prints, and its report.json. Only `quote` shows any of the traffic or of a reply."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rich.table import Table

from kvv_probe.catalog.target import Target
from kvv_probe.cli.common import console, printable, say, warn
from kvv_probe.cli.spending import describe_estimate, run_with_progress
from kvv_probe.replay.comparison import EndpointReport, Figure, ReplayStats
from kvv_probe.replay.run import GIVE_UP_AFTER
from kvv_probe.replay.traffic import Traffic
from kvv_probe.replay.workflow import ReplayDisplay
from kvv_probe.runner.estimate import Cost
from kvv_probe.runner.result import Trigger
from kvv_probe.vocabulary import Json, Reason

# By the name of the property of ReplayStats, which is also the key in report.json.
FIGURES = {
    "schema_accuracy": "Schema accuracy",
    "empty_tool_calls": "Empty tool_calls",
    "trigger_precision": "Trigger precision",
    "trigger_recall": "Trigger recall",
    "trigger_f1": "Trigger F1",
    "prompt_tokens_equal": "Prompt tokens equal",
    "prompt_token_difference": "Mean token difference",
}
FIGURE_KEYS = ("value", "low", "high", "items")  # Of each figure in report.json.


def exit_code(reports: Sequence[EndpointReport]) -> int:
    if any(report.standing == "below" for report in reports):
        return 1
    return 3 if any(report.unanswered for report in reports) else 0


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


def show(reports: Sequence[EndpointReport], reference: str | None, output: Path) -> None:
    for report in reports:
        role = " (reference)" if report.name == reference else ""
        say(f"\n{report.name}{role}: {report.seen.finishes.total():,} answered", style="bold")
        if any(_figures(report).values()):
            console.print(_table(report))
        compared = reference not in (None, report.name)
        for note in [*(_comparison_notes(report) if compared else ()), *_notes(report)]:
            say(f"  {note}")
    say("")
    if not reference:
        say("For trigger F1 and prompt tokens, pass --reference NAME or --reference-results FILE.")
    if any(report.unanswered for report in reports):
        say("Run the command again to send what is unanswered. With --quote, it shows the endpoint's errors.")
    say(f"Results are in {output}")


def as_json(reports: Sequence[EndpointReport], reference: str | None, traffic: Traffic) -> Json:
    return {
        "traffic": {
            "path": printable(str(traffic.path)),
            "requests": traffic.count,
            "skipped": traffic.malformed,
        },
        "reference": reference and printable(reference),
        "endpoints": {
            report.name: {
                "answered": report.seen.finishes.total(),
                "unanswered": report.unanswered,
                **{
                    key: figure and dict(zip(FIGURE_KEYS, figure, strict=True))
                    for key, figure in _figures(report).items()
                },
                "pass_mark": report.pass_mark,
                "standing": report.standing,
                "triggers": {each: report.seen.triggers[each] for each in Trigger},
                "finish_reasons": report.seen.finishes,
                "faults": report.seen.faults,
                "failures": report.seen.failures,
            }
            for report in reports
        },
    }


def _figures(report: EndpointReport) -> dict[str, Figure | None]:
    return {key: getattr(report.seen, key) for key in FIGURES}


def _table(report: EndpointReport) -> Table:
    table = Table("", box=None, padding=(0, 0, 0, 2))
    for heading in ("value", "95% interval", "of"):
        table.add_column(heading, justify="right")
    for key, figure in _figures(report).items():
        if figure:
            style = "+.2f" if key == "prompt_token_difference" else ".2%"
            interval = f"{figure.low:{style}} to {figure.high:{style}}"
            table.add_row(FIGURES[key], f"{figure.value:{style}}", interval, f"{figure.items:,}")
    return table


def _comparison_notes(report: EndpointReport) -> list[str]:
    seen, notes = report.seen, []
    if report.standing:
        notes.append(f"Trigger F1 against the pass mark of {report.pass_mark:.0%}: {report.standing}")
    elif seen.trigger_f1:
        notes.append("The profile has no pass mark for trigger F1; --pass-mark sets one")
    elif seen.triggers:
        notes.append("No trigger F1: neither it nor the reference made a call")
    if unpaired := seen.finishes.total() - seen.triggers.total():
        notes.append(f"Not compared, for want of the reference's reply: {unpaired:,}")
    return notes


def _notes(report: EndpointReport) -> list[str]:
    seen, notes = report.seen, []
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
    if report.gave_up:
        notes.append(f"Gave up after {GIVE_UP_AFTER} failures in a row: {report.gave_up.meaning}")
    if report.unanswered:
        notes.append(f"Unanswered: {report.unanswered:,}")
    return notes


def _counted(reasons: Counter[Reason], seen: ReplayStats) -> str:
    return ", ".join(
        f"{reason} ({count:,}, first at line {seen.first_lines[reason]})"
        for reason, count in reasons.most_common()
    )


DISPLAY = ReplayDisplay(warn, quote, show_traffic, show_estimate, run_with_progress, show, as_json)
