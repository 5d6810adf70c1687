"""Free checks on tool calls: their names, ids and arguments, and the request's say in them."""

import json
import re
from collections.abc import Iterator

from kvv_probe.checks import schema
from kvv_probe.checks.case import Case
from kvv_probe.checks.finding import Finding, quote
from kvv_probe.vocabulary import Reason

# An object opens where no nested one could.
_RESTART = re.compile(r'[^:\[,\s]\s?\{\s*["}]')


def announced_calls_exist(case: Case) -> Iterator[Finding]:
    if case.reply.finish_reason == "tool_calls" and not case.reply.calls:
        yield Finding(Reason.EMPTY_TOOL_CALLS, "a call, as finish_reason is tool_calls", "none")


def tool_choice_is_honoured(case: Case) -> Iterator[Finding]:
    reply, names = case.reply, [call.name for call in case.reply.calls]
    match case.request.get("tool_choice"):
        case "none" if names:
            yield Finding(Reason.TOOL_CHOICE_IGNORED, "no call under tool_choice none", quote(names))
        case "required" | {"type": "function"} if not names and reply.content.strip() and not case.cut:
            yield Finding(Reason.TOOL_CHOICE_IGNORED, "a forced call", quote(reply.content))
        case {"function": {"name": name}} if set(names) - {name} and not case.cut:
            yield Finding(Reason.TOOL_CHOICE_IGNORED, f"a call to {name}", quote(names))
    if case.request.get("parallel_tool_calls") is False and len(names) > 1:
        yield Finding(Reason.PARALLEL_FLAG_IGNORED, "one call at most", quote(names))


def calls_are_well_formed(case: Case) -> Iterator[Finding]:
    # The cap may fairly land inside the last call.
    calls = case.reply.calls[:-1] if case.cut else case.reply.calls
    if not all(call.name for call in calls):  # As when one call's deltas come under several indexes.
        yield Finding(Reason.MALFORMED_REPLY, "a name for each call", quote([call.name for call in calls]))
    for call, arguments in zip(calls, case.arguments, strict=False):
        if call.name not in case.tools:
            yield Finding(Reason.UNDECLARED_TOOL, f"one of {quote(list(case.tools))}", quote(call.name))
        elif arguments is None:
            yield _unparsed(case, call.arguments)
        elif error := schema.violation(case.tools[call.name], arguments):
            reason = Reason.WRONG_ARGUMENT_TYPE if error.validator == "type" else Reason.SCHEMA_VIOLATION
            rule = f"{error.json_path} to meet {error.validator}: {quote(error.validator_value)}"
            yield Finding(reason, rule, quote(error.instance))
    ids = [call.id for call in calls]
    if "" in ids or len(set(ids)) < len(ids):
        yield Finding(Reason.BAD_CALL_ID, "a distinct id for each call", quote(ids))


def _unparsed(case: Case, text: str) -> Finding:
    if _RESTART.search(text):
        reason = Reason.ARGUMENTS_REPEATED
    elif not _stops_early(text):
        reason = Reason.ARGUMENTS_NOT_JSON
    elif case.cap and (case.reply.usage.completion or 0) >= case.cap:
        reason = Reason.TRUNCATION_HIDDEN
    else:
        reason = Reason.ARGUMENTS_TRUNCATED
    return Finding(reason, "arguments that are one JSON object", quote(text, around=len(text)))


def _stops_early(text: str) -> bool:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return text.lstrip().startswith("{") and (error.pos >= len(text) - 6 or "Unterminated" in error.msg)
    except (ValueError, RecursionError):
        pass
    return False
