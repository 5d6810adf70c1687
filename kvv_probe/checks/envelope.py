"""Free checks on what surrounds the text: the finish reason, the format, usage, and who served."""

from collections.abc import Iterator

from kvv_probe.checks import schema
from kvv_probe.checks.case import Case
from kvv_probe.checks.finding import Finding, quote
from kvv_probe.vocabulary import Reason
from kvv_probe.wire import openrouter, strict_json
from kvv_probe.wire.request import CAP_SLACK, TOKENS_PER_WORD_AT_LEAST, fewest_tokens

LONG_PROMPT_WORDS = 1000
CHARACTERS_PER_TOKEN_AT_MOST = 6
MARKUP_TOKENS_AT_MOST = 100


def wire_defects(case: Case) -> Iterator[Finding]:
    for defect in case.reply.defects:
        yield Finding(defect.reason, "a well-formed reply", defect.detail)


def reply_finished(case: Case) -> Iterator[Finding]:
    if case.reply.finish_reason is None:
        yield Finding(Reason.NO_FINISH_REASON, "a finish reason", f"none after {quote(case.reply.content)}")


def finish_fits_reply(case: Case) -> Iterator[Finding]:
    reply = case.reply
    if case.stopped_in_reasoning:
        return
    named_choice = isinstance(case.request.get("tool_choice"), dict)
    if reply.finish_reason == "stop" and reply.calls and not named_choice:
        yield Finding(Reason.WRONG_FINISH_REASON, "finish_reason tool_calls", "stop, beside a call")
    elif reply.finish_reason == "stop" and not (reply.calls or reply.content.strip() or _at_cap(case)):
        yield _nothing_came(case)


def _nothing_came(case: Case) -> Finding:
    got = f"only reasoning: {quote(case.reply.reasoning)}" if case.reply.reasoning else "an empty reply"
    if case.expect.calls or case.request.get("tool_choice") == "required":
        return Finding(Reason.EMPTY_TOOL_CALLS, "a call", got)
    return Finding(
        Reason.ANSWER_IN_REASONING if case.reply.reasoning else Reason.EMPTY_REPLY, "an answer", got
    )


def _at_cap(case: Case) -> bool:
    return 0 < case.cap <= (case.reply.usage.completion or 0)


def cap_is_honoured(case: Case) -> Iterator[Finding]:
    if not case.cap or case.request.get("n", 1) != 1:
        return
    counted = case.reply.usage.completion
    produced = max(0 if _overcounted(case) else counted or 0, _fewest_tokens(case))
    if produced > case.cap + CAP_SLACK:
        yield Finding(Reason.TOKEN_CAP_IGNORED, f"at most {case.cap} tokens", f"{produced} or more")
    elif case.cut and counted:
        spent = counted + (0 if case.standard.usage_adds_up else case.reply.usage.reasoning or 0)
        if spent < 0.8 * case.cap - CAP_SLACK:
            yield Finding(Reason.CUT_BELOW_CAP, f"room for {case.cap} tokens", f"length after {spent}")


def _overcounted(case: Case) -> bool:
    """The text stopped at the cap, and only the count ran past it."""
    length = sum(map(len, case.texts.values()))
    fits = 0 < length <= case.cap * CHARACTERS_PER_TOKEN_AT_MOST and case.request.get("n", 1) == 1
    return case.cut and fits and (case.reply.usage.completion or 0) > case.cap + CAP_SLACK


def format_is_honoured(case: Case) -> Iterator[Finding]:
    if case.cut or case.reply.calls:
        return
    match case.request.get("response_format"):
        case {"type": "json_schema", "json_schema": {"schema": dict(wanted)} as details}:
            wanted = {} if details.get("strict") is False else wanted
        case {"type": "json_object"}:
            wanted = {"type": "object"}
        case _:
            return
    try:
        value = strict_json.parse(case.reply.content)
    except ValueError:
        yield Finding(Reason.FORMAT_IGNORED, "bare JSON", quote(case.reply.content))
        return
    if error := schema.violation(wanted, value):
        yield Finding(Reason.FORMAT_IGNORED, f"{error.json_path} to meet {error.validator}", quote(value))


def whole_prompt_was_read(case: Case) -> Iterator[Finding]:
    counted = case.reply.usage.prompt
    contents = [
        message.get("content") for message in case.request.get("messages", ()) if isinstance(message, dict)
    ]
    words = sum(len(content.split()) for content in contents if isinstance(content, str))
    if counted and words > LONG_PROMPT_WORDS and counted < words * TOKENS_PER_WORD_AT_LEAST:
        yield Finding(
            Reason.CONTEXT_TRUNCATED, f"a token or more for each of {words} words", f"{counted} tokens"
        )


def usage_adds_up(case: Case) -> Iterator[Finding]:
    usage = case.reply.usage
    if not case.standard.usage_adds_up:
        return
    if usage.prompt is None or usage.completion is None:
        yield Finding(Reason.USAGE_MISSING, "prompt_tokens and completion_tokens", "no count")
        return
    most = sum(len(text.encode()) for text in case.texts.values()) + MARKUP_TOKENS_AT_MOST
    # With no reasoning in sight, some may have been generated and withheld.
    all_in_sight = case.reply.reasoning and not case.cut and case.request.get("n", 1) == 1
    # Where the cap cuts the reasoning, some hosts count the marker that would have closed it.
    slack = CAP_SLACK if case.cut else 0
    rules = {
        "a prompt of one token or more": usage.prompt > 0,
        "total = prompt + completion": usage.total in (None, usage.prompt + usage.completion),
        "reasoning within completion": (usage.reasoning or 0) <= usage.completion + slack,
        "cached within prompt": (usage.cached or 0) <= usage.prompt,
        "a completion count that covers the text": usage.completion >= _fewest_tokens(case),
        "a completion count that the text can explain": not all_in_sight or usage.completion <= most,
        "a completion count within the cap that cut the text": not _overcounted(case),
    }
    for rule, holds in rules.items():
        if not holds:
            yield Finding(Reason.USAGE_INCONSISTENT, rule, str(usage))


def _fewest_tokens(case: Case) -> int:
    return fewest_tokens(case.reply.content, case.reply.reasoning)


def stream_flag_is_honoured(case: Case) -> Iterator[Finding]:
    if case.reply.streamed != bool(case.request.get("stream")):
        wanted, got = ("one JSON body", "a stream") if case.reply.streamed else ("a stream", "one JSON body")
        yield Finding(Reason.STREAM_FLAG_IGNORED, wanted, got)


def pinned_provider_served(case: Case) -> Iterator[Finding]:
    pinned, served = case.standard.provider, case.reply.provider
    if pinned and served and not openrouter.is_same_provider(served, pinned, case.standard.provider_name):
        yield Finding(Reason.WRONG_PROVIDER, pinned, quote(served))
