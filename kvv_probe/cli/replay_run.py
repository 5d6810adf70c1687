"""The steps of `replay`: the files, the estimate, the run, and its figures."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kvv_probe.catalog.catalog import load_catalog
from kvv_probe.catalog.clients import Clients
from kvv_probe.catalog.providers import expand_providers
from kvv_probe.catalog.target import Target, resolve_targets
from kvv_probe.cli import replay_summary
from kvv_probe.cli.common import warn
from kvv_probe.cli.replay_summary import Outcome
from kvv_probe.cli.signals import until_interrupted
from kvv_probe.cli.spending import progress_bar
from kvv_probe.config.endpoint import EVERY_PROVIDER
from kvv_probe.config.settings import Settings
from kvv_probe.errors import InputError
from kvv_probe.replay import k2vv
from kvv_probe.replay.answer import Answers
from kvv_probe.replay.comparison import Comparison
from kvv_probe.replay.reference import read_reference
from kvv_probe.replay.results import RESULTS, claim, folder_of, open_results, saved_answers, write_json
from kvv_probe.replay.run import Sender, estimate, replay
from kvv_probe.replay.traffic import Traffic
from kvv_probe.runner.retry import retrying
from kvv_probe.store import database, scores
from kvv_probe.vocabulary import Json
from kvv_probe.wire.client import open_session


@dataclass(frozen=True)
class Options:
    traffic: Path
    names: tuple[str, ...]
    reference: str | None
    reference_results: Path | None
    output: Path
    limit: int | None
    max_tokens: int
    extra_body: Json
    pass_mark: float | None
    concurrency: int
    retries: int
    timeout: float
    quote: bool
    restart: bool
    dry_run: bool


def run_replay(settings: Settings, options: Options) -> int:
    """Returns the exit code."""
    try:
        outcomes = asyncio.run(_run(settings, options))
    except OSError as error:
        place = error.filename or options.output
        raise InputError(f"{place}: {error.strerror}; results written so far are kept") from None
    _record(outcomes, settings.state_dir)
    return replay_summary.exit_code(outcomes)


def _record(outcomes: Sequence[Outcome], state_dir: Path) -> None:
    """Dated by the last reply, so that showing a finished run again adds nothing."""
    figures = [(outcome, *score) for outcome in outcomes for score in outcome.seen.scores.items()]
    if not figures:
        return
    try:
        with database.opened(state_dir, create=True) as db:
            for outcome, benchmark, (value, low, high, items) in figures:
                at = outcome.seen.finished_at
                scores.record_run(db, outcome.name, benchmark, value, items, at, interval=(low, high))
    except InputError as error:
        warn(f"not added to the benchmark history: {error}")


async def _run(settings: Settings, options: Options) -> list[Outcome]:
    reference_name = None if options.reference_results else options.reference or settings.reference
    async with open_session() as session:
        clients = Clients(session)
        with ExitStack() as stack:
            traffic = stack.enter_context(
                closing(Traffic(options.traffic, options.max_tokens, warn, options.extra_body))
            )
            reference = None
            if path := options.reference_results:
                reference = stack.enter_context(closing(read_reference(path, traffic, warn)))
            targets = await _targets(settings, options.names, reference_name, clients)
            senders = _prepare(stack, targets, traffic, options, clients)
            if not senders:
                return []
            await _send(traffic, senders, options)
            if reference_name:
                reference = senders[0].results.answers
            outcomes = [_conclude(sender, traffic, reference, reference_name, options) for sender in senders]
            source = reference_name or (str(path) if path else None)
            replay_summary.show(outcomes, source, options.output)
            write_json(options.output / "report.json", replay_summary.as_json(outcomes, source, traffic))
            return outcomes


async def _targets(
    settings: Settings, names: Sequence[str], reference: str | None, clients: Clients
) -> list[Target]:
    """The reference comes first."""
    wanted = {settings.endpoint(name).name for name in names} or {each.name for each in settings.endpoints}
    if reference and settings.endpoint(reference).provider == EVERY_PROVIDER:
        raise InputError(f"the reference {reference} stands for many providers; pin it to one")
    known = resolve_targets(settings, load_catalog(settings))
    chosen = [target for target in known if target.name in (*wanted, reference)]
    return sorted(await expand_providers(chosen, clients), key=lambda target: target.name != reference)


def _prepare(
    stack: ExitStack,
    targets: Sequence[Target],
    traffic: Traffic,
    options: Options,
    clients: Clients,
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
    replay_summary.show_traffic(traffic)
    for target, _, answers in plans:
        replay_summary.show_estimate(target, *estimate(traffic, answers, options.limit))
    return [
        Sender(
            retrying(partial(clients.of(target).chat, timeout=options.timeout), options.retries),
            stack.enter_context(open_results(folder, target, traffic, answers, restart=options.restart)),
            replay_summary.quote if options.quote else None,
        )
        for target, folder, answers in plans
        if not options.dry_run
    ]


async def _send(traffic: Traffic, senders: Sequence[Sender], options: Options) -> None:
    total = sum(estimate(traffic, sender.results.answers, options.limit)[0].requests for sender in senders)
    with progress_bar("Replaying", total) as advance:
        await until_interrupted(replay(traffic, senders, options.concurrency, options.limit, advance))


def _conclude(
    sender: Sender, traffic: Traffic, reference: Answers | None, reference_name: str | None, options: Options
) -> Outcome:
    target, answers = sender.results.target, sender.results.answers
    compared = reference if target.name != reference_name else None
    seen = Comparison.of(answers, compared)
    sender.results.finish(k2vv.summary(target.endpoint.model, seen))
    pass_mark = target.profile.trigger_f1_pass_mark if options.pass_mark is None else options.pass_mark
    left = int(estimate(traffic, answers, options.limit)[0].requests)
    return Outcome(target.name, seen, pass_mark if compared else None, left, sender.gave_up)
