import asyncio
import signal
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import click
from rich.progress import MofNCompleteColumn, Progress

from kvv_probe.catalog.catalog import load_catalog
from kvv_probe.catalog.providers import expand_providers
from kvv_probe.catalog.target import Target, resolve_targets
from kvv_probe.cli import replay_report
from kvv_probe.cli.common import config_option, errors
from kvv_probe.cli.replay_report import Column, warn
from kvv_probe.config.endpoint import EVERY_PROVIDER
from kvv_probe.config.replay import DEFAULT_MAX_TOKENS, DEFAULT_TIMEOUT
from kvv_probe.config.settings import Settings, load_settings
from kvv_probe.config.values import parse_duration
from kvv_probe.errors import InputError
from kvv_probe.replay import k2vv
from kvv_probe.replay.answer import Answers
from kvv_probe.replay.comparison import Comparison
from kvv_probe.replay.reference import read_reference
from kvv_probe.replay.results import RESULTS, claim, folder_of, open_results, saved_answers, write_json
from kvv_probe.replay.run import Pace, Sender, estimate, replay
from kvv_probe.replay.traffic import Traffic
from kvv_probe.store import database, scores
from kvv_probe.wire.client import Client, open_session

_PATH = click.Path(path_type=Path, readable=False)


@dataclass(frozen=True)
class Options:
    traffic: Path
    names: tuple[str, ...]
    reference: str | None
    reference_results: Path | None
    output: Path
    limit: int | None
    max_tokens: int
    pass_mark: float | None
    quote: bool
    restart: bool
    dry_run: bool


@click.command(context_settings={"show_default": True})
@click.argument("traffic", type=_PATH)
@config_option
@click.option("--endpoint", "names", multiple=True, metavar="NAME", help="Only this candidate. Repeatable.")
@click.option("--reference", metavar="NAME", help="The endpoint to compare with, if not the config's.")
@click.option("--reference-results", type=_PATH, help="Compare with these saved replies instead.")
@click.option("--output", "-o", type=_PATH, default="kvv-replay", help="The folder for results.")
@click.option("--limit", type=click.IntRange(1, 10**9), help="Send only the first N requests.")
@click.option(
    "--max-tokens", type=click.IntRange(1, 10**9), default=DEFAULT_MAX_TOKENS, help="The output cap."
)
@click.option("--pass-mark", type=float, help="For trigger F1, such as 0.8, if not the profile's.")
@click.option("--concurrency", type=click.IntRange(1, 64), default=4, help="Requests at once per endpoint.")
@click.option("--retries", type=click.IntRange(0, 10), default=3, help="Further tries after an outage.")
@click.option(
    "--timeout", type=parse_duration, metavar="TIME", default=f"{DEFAULT_TIMEOUT}s", help="For one exchange."
)
@click.option("--quote", is_flag=True, help="Print errors and faulty calls, which may hold private text.")
@click.option("--restart", is_flag=True, help="Discard these endpoints' results, rather than resume.")
@click.option("--dry-run", is_flag=True, help="Check the files and print the estimate. Send nothing.")
def command(config: Path | None, concurrency: int, retries: int, timeout: float, **chosen: Any) -> None:
    """Replay your own traffic, and compare with a reference.

    TRAFFIC has a chat request on each line: K2VV's samples.jsonl or results.jsonl, or an OpenAI batch
    file. Run the same command again to resume.

    Exits 0 if every request was answered, 1 if a trigger F1 is clearly below the pass mark, 2 on bad
    usage or input, and 3 if neither holds.
    """
    options = Options(**chosen)
    if options.reference and options.reference_results:
        raise InputError("give --reference or --reference-results, not both")
    if not 0 <= (options.pass_mark or 0) <= 1:
        raise InputError("--pass-mark takes a share from 0 to 1, such as 0.8")
    settings = load_settings(config)
    try:
        columns = asyncio.run(_run(settings, options, Pace(concurrency, retries, timeout)))
    except OSError as error:
        place = error.filename or options.output
        raise InputError(f"{place}: {error.strerror}; results written so far are kept") from None
    _record(columns, settings.state_dir)
    raise SystemExit(replay_report.exit_code(columns))


def _record(columns: Sequence[Column], state_dir: Path) -> None:
    """Dated by the last reply, so that showing a finished run again adds nothing."""
    figures = [(column, *score) for column in columns for score in column.seen.scores.items()]
    if not figures:
        return
    try:
        with database.opened(state_dir, create=True) as db:
            for column, benchmark, (value, low, high, items) in figures:
                at = column.seen.finished_at
                scores.record_run(db, column.name, benchmark, value, items, at, interval=(low, high))
    except InputError as error:
        warn(f"Not added to the benchmark history: {error}")


async def _run(settings: Settings, options: Options, pace: Pace) -> list[Column]:
    reference_name = None if options.reference_results else options.reference or settings.reference
    async with open_session() as session:
        with ExitStack() as stack:
            traffic = stack.enter_context(closing(Traffic(options.traffic, options.max_tokens, warn)))
            reference = None
            if path := options.reference_results:
                reference = stack.enter_context(closing(read_reference(path, traffic, warn)))
            targets = await _targets(settings, options.names, reference_name, session)
            senders = _prepare(stack, targets, traffic, options, pace, session)
            if not senders:
                return []
            await _send(traffic, senders, pace, options.limit)
            if reference_name:
                reference = senders[0].results.answers
            columns = [_conclude(sender, traffic, reference, reference_name, options) for sender in senders]
            source = reference_name or (str(path) if path else None)
            replay_report.show(columns, source, options.output)
            write_json(options.output / "report.json", replay_report.as_json(columns, source, traffic))
            return columns


async def _targets(
    settings: Settings, names: Sequence[str], reference: str | None, session: aiohttp.ClientSession
) -> list[Target]:
    """The reference comes first."""
    wanted = {settings.endpoint(name).name for name in names} or {each.name for each in settings.endpoints}
    if reference and settings.endpoint(reference).provider == EVERY_PROVIDER:
        raise InputError(f"the reference {reference} stands for many providers; pin it to one")
    known = resolve_targets(settings, load_catalog(settings))
    chosen = [target for target in known if target.name in (*wanted, reference)]
    return sorted(await expand_providers(chosen, session), key=lambda target: target.name != reference)


def _prepare(
    stack: ExitStack,
    targets: Sequence[Target],
    traffic: Traffic,
    options: Options,
    pace: Pace,
    session: aiohttp.ClientSession,
) -> list[Sender]:
    """Checks every folder and prints the estimate before any file is touched."""
    if not options.dry_run:
        stack.enter_context(claim(options.output))
    plans = []
    for target in targets:
        folder = folder_of(options.output, target.name)
        for given in filter(None, (options.traffic, options.reference_results)):
            if (folder / RESULTS).exists() and given.samefile(folder / RESULTS):
                raise InputError(
                    f"{given}: this run would write {target.name}'s results over it; "
                    "name the candidates with --endpoint, or choose another --output"
                )
        answers = Answers() if options.restart else saved_answers(folder, target, traffic)
        plans.append((target, folder, stack.enter_context(closing(answers))))
    replay_report.show_traffic(traffic)
    for target, _, answers in plans:
        replay_report.show_estimate(target, *estimate(traffic, answers, options.limit))
    return [
        Sender(
            Client(session, target.endpoint),
            stack.enter_context(open_results(folder, target, traffic, answers, restart=options.restart)),
            pace,
            replay_report.quote if options.quote else None,
        )
        for target, folder, answers in plans
        if not options.dry_run
    ]


async def _send(traffic: Traffic, senders: Sequence[Sender], pace: Pace, limit: int | None) -> None:
    total = sum(estimate(traffic, sender.results.answers, limit)[0].requests for sender in senders)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    progress = Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)
    bar = progress.add_task("Replaying", total=total)
    running = asyncio.create_task(replay(traffic, senders, pace, limit, lambda: progress.advance(bar)))
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, running.cancel)
    with progress, suppress(asyncio.CancelledError):
        await running


def _conclude(
    sender: Sender, traffic: Traffic, reference: Answers | None, reference_name: str | None, options: Options
) -> Column:
    target, answers = sender.results.target, sender.results.answers
    compared = reference if target.name != reference_name else None
    seen = Comparison.of(answers, compared)
    sender.results.finish(k2vv.summary(target.endpoint.model, seen))
    pass_mark = target.profile.trigger_f1_pass_mark if options.pass_mark is None else options.pass_mark
    left = int(estimate(traffic, answers, options.limit)[0].requests)
    return Column(target.name, seen, pass_mark if compared else None, left, sender.gave_up)
