"""What one run of a probe tells each signal."""

from collections.abc import Sequence
from dataclasses import dataclass

from kvv_probe.catalog.probe import Probe
from kvv_probe.checks.expect import Expect
from kvv_probe.checks.judge import Judgement
from kvv_probe.runner.result import Result, Trigger
from kvv_probe.vocabulary import Blame, Reason, Signal
from kvv_probe.wire.exchange import Exchange

LOST_CALLS = frozenset({Reason.EMPTY_TOOL_CALLS, Reason.CALL_IN_CONTENT, Reason.CALL_IN_REASONING})
# These are the tool signals' business; counting them twice would blur what broke.
_CALL_FAULTS = LOST_CALLS | {
    Reason.UNDECLARED_TOOL,
    Reason.WRONG_ARGUMENT_TYPE,
    Reason.SCHEMA_VIOLATION,
    Reason.ARGUMENTS_NOT_JSON,
    Reason.ARGUMENTS_NOT_STRING,
    Reason.ARGUMENTS_REPEATED,
    Reason.ARGUMENTS_TRUNCATED,
    Reason.TOOL_CHOICE_IGNORED,
}


@dataclass(frozen=True, slots=True)
class Turn:
    """One step of a probe, sent and judged."""

    expect: Expect
    exchange: Exchange
    judgement: Judgement

    @property
    def ends_probe(self) -> bool:
        return bool(self.judgement.failures or self.judgement.blind)


def conclude(probe: Probe, turns: Sequence[Turn], controls: Sequence[Exchange]) -> Result:
    last = turns[-1].judgement
    bookkeeping = tuple(finding for turn in turns for finding in turn.judgement.bookkeeping)
    failures = last.failures
    answered = [turn for turn in turns if turn.exchange.reply]
    observations = _availability(last)
    if failures or not last.blind:
        observations[probe.signal] = not failures
    if answered:
        damage = [finding for finding in last.free + bookkeeping if finding.reason not in _CALL_FAULTS]
        observations.setdefault(Signal.REPLY_INTEGRITY, not damage)
    if any(turn.expect.needs_answer for turn in answered):
        observations[Signal.REASONING_CAP] = not (
            last.blind and last.blind.reason is Reason.REASONING_USED_CAP
        )
    lost = any(finding.reason in LOST_CALLS for finding in failures)
    if lost or any(turn.expect.calls and not turn.judgement.blind for turn in answered):
        observations.setdefault(Signal.EMPTY_TOOL_CALLS, not lost)
    if trigger := _trigger(turns[0]):
        observations.setdefault(
            Signal.TOOL_TRIGGER, trigger in (Trigger.TRUE_POSITIVE, Trigger.TRUE_NEGATIVE)
        )
    return Result(
        probe=probe,
        findings=failures + bookkeeping + ((last.blind,) if last.blind else ()),
        observations=observations,
        exchanges=tuple(turn.exchange for turn in turns),
        controls=tuple(controls),
        trigger=trigger,
        counts=_counts(turns) if probe.counts_tokens and not last.blind else (),
        token_difference=_token_difference(turns[0]),
    )


def _availability(last: Judgement) -> dict[Signal, bool]:
    if last.blind and last.blind.reason is Reason.OUT_OF_BUDGET:
        return {}
    return {
        Signal.AVAILABILITY: not (last.blind and last.blind.reason.blame in (Blame.OUTAGE, Blame.ACCOUNT))
    }


def _trigger(turn: Turn) -> Trigger | None:
    """Only where the model was free to choose, and got to."""
    reply, free_to_choose = turn.exchange.reply, turn.exchange.request.get("tool_choice", "auto") == "auto"
    if reply is None or turn.expect.calls is None or turn.judgement.blind or not free_to_choose:
        return None
    return Trigger.of(due=bool(turn.expect.calls), made=bool(reply.calls))


def _counts(turns: Sequence[Turn]) -> tuple[int, ...]:
    counts = [turn.exchange.reply.usage.prompt if turn.exchange.reply else None for turn in turns]
    return () if None in counts else tuple(count or 0 for count in counts)


def _token_difference(turn: Turn) -> int | None:
    wanted, reply = turn.expect.prompt_tokens, turn.exchange.reply
    if wanted is None or wanted.count is None or reply is None or reply.usage.prompt is None:
        return None
    return reply.usage.prompt - wanted.count
