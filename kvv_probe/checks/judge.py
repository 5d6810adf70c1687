"""Runs every check on one reply.

The tables go from cause to symptom, because the first finding names the result: a call that arrived as
text is also a missing call, and the former is what the reader needs.
"""

from dataclasses import dataclass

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
    expected.context_tokens,
)
# These fail a probe, but say nothing of what it tests. Kept apart, a host that always miscounts
# can still be watched for broken tool calls.
BOOKKEEPING_CHECKS: tuple[Check, ...] = (
    envelope.pinned_provider_served,
    envelope.stream_flag_is_honoured,
    envelope.usage_adds_up,
)


@dataclass(frozen=True, slots=True)
class Judgement:
    free: tuple[Finding, ...] = ()
    expected: tuple[Finding, ...] = ()
    bookkeeping: tuple[Finding, ...] = ()
    blind: Finding | None = None  # Why the answer itself could not be judged.

    @property
    def failures(self) -> tuple[Finding, ...]:
        return self.free + self.expected


def judge(case: Case) -> Judgement:
    blind = None
    if case.cut and case.expect.needs_answer:
        blind = Finding(
            Reason.REASONING_USED_CAP, f"an answer within {case.cap} tokens", "finish_reason length"
        )
    no_answer = blind or case.stopped_in_reasoning
    unmet = _run(OTHER_EXPECTATIONS if no_answer else ANSWER_CHECKS + OTHER_EXPECTATIONS, case)
    return Judgement(_run(FREE_CHECKS, case), unmet, _run(BOOKKEEPING_CHECKS, case), blind)


def _run(checks: tuple[Check, ...], case: Case) -> tuple[Finding, ...]:
    return tuple(finding for check in checks for finding in check(case))
