"""Runs every check on one reply.

The tables go from cause to symptom, because the first finding names the result: a call that arrived as
text is also a missing call, and the former is what the reader needs.
"""

from dataclasses import dataclass, replace

from kvv_probe.checks import calls, envelope, expected, text
from kvv_probe.checks.case import Case, Check
from kvv_probe.checks.finding import Finding
from kvv_probe.vocabulary import Reason

FREE_CHECKS: tuple[Check, ...] = (
    envelope.wire_defects,
    envelope.reply_finished,
    text.leaked_markup,
    text.copied_into_content,
    text.degenerate_text,
    calls.announced_calls_exist,
    calls.calls_are_well_formed,
    envelope.finish_fits_reply,
    calls.tool_choice_is_honoured,
    envelope.cap_is_honoured,
    envelope.format_is_honoured,
    envelope.whole_prompt_was_read,
)
ANSWER_CHECKS: tuple[Check, ...] = (
    expected.calls,
    expected.whole_integers,
    expected.text,
    expected.json_value,
)
OTHER_EXPECTATIONS: tuple[Check, ...] = (
    expected.reasoning,
    expected.cut_short,
    expected.varies,
    expected.prompt_tokens,
    expected.cache_hit,
)
# These fail a probe, but say nothing of what it tests. Kept apart, a host that always miscounts
# can still be watched for broken tool calls.
BOOKKEEPING_CHECKS: tuple[Check, ...] = (
    envelope.pinned_provider_served,
    envelope.stream_flag_is_honoured,
    envelope.usage_adds_up,
)
# Symptoms with many causes, which a probe's own `reason` replaces.
VAGUE_REASONS = frozenset(
    {
        Reason.WRONG_ANSWER,
        Reason.WRONG_ARGUMENTS,
        Reason.WRONG_TOOL,
        Reason.EMPTY_REPLY,
        Reason.PROMPT_TOKENS_WRONG,
    }
)


@dataclass(frozen=True, slots=True)
class Judgement:
    free: tuple[Finding, ...] = ()
    expected: tuple[Finding, ...] = ()
    bookkeeping: tuple[Finding, ...] = ()
    blind: Finding | None = None  # Why the answer itself could not be judged.


def judge(case: Case) -> Judgement:
    blind = None
    if case.cut and case.expect.needs_answer:
        blind = Finding(
            Reason.REASONING_USED_CAP, f"an answer within {case.cap} tokens", "finish_reason length"
        )
    unmet = _run(OTHER_EXPECTATIONS if blind else ANSWER_CHECKS + OTHER_EXPECTATIONS, case)
    free = _run(FREE_CHECKS, case)
    if named := case.expect.reason:
        covered = VAGUE_REASONS.union(case.expect.reason_covers)
        unmet = tuple(replace(each, reason=named) if each.reason in covered else each for each in unmet)
        # The symptom stays behind its cause, as other signals count it.
        if free and free[0].reason in case.expect.reason_covers:
            free = (replace(free[0], reason=named), *free)
    return Judgement(free, unmet, _run(BOOKKEEPING_CHECKS, case), blind)


def _run(checks: tuple[Check, ...], case: Case) -> tuple[Finding, ...]:
    return tuple(finding for check in checks for finding in check(case))
