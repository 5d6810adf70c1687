"""Free checks on tool calls: their names, ids and arguments, and whether they obey the request."""

import json
import re
from collections.abc import Iterator

from kvv_probe.checks import schema
from kvv_probe.checks.finding import Finding, quote
from kvv_probe.checks.inputs import CheckInput
from kvv_probe.vocabulary import Reason
from kvv_probe.wire.request import ForcedTool, ToolChoice

# A `{` where no nested object could start: the arguments were sent twice.
_RESTART = re.compile(r'[^:\[,\s]\s?\{\s*["}]')


def announced_calls_exist(given: CheckInput) -> Iterator[Finding]:
    if given.reply.finish_reason == "tool_calls" and not given.reply.calls:
        yield Finding(Reason.EMPTY_TOOL_CALLS, "a call, as finish_reason is tool_calls", "none")


def tool_choice_is_honoured(given: CheckInput) -> Iterator[Finding]:
    reply, names = given.reply, [call.name for call in given.reply.calls]
    match given.request.tool_choice:
        case ToolChoice.NONE if names:
            yield Finding(Reason.TOOL_CHOICE_IGNORED, "no call under tool_choice none", quote(names))
        case ToolChoice.REQUIRED | ForcedTool() if not names and reply.content.strip() and not given.cut:
            yield Finding(Reason.TOOL_CHOICE_IGNORED, "a forced call", quote(reply.content))
        case ForcedTool(str(name)) if set(names) - {name} and not given.cut:
            yield Finding(Reason.TOOL_CHOICE_IGNORED, f"a call to {name}", quote(names))
    if given.request.parallel_calls is False and len(names) > 1:
        yield Finding(Reason.PARALLEL_FLAG_IGNORED, "one call at most", quote(names))


def calls_are_well_formed(given: CheckInput) -> Iterator[Finding]:
    # The cap may fairly land inside the last call.
    calls = given.reply.calls[:-1] if given.cut else given.reply.calls
    if not all(call.name for call in calls):  # As when one call's deltas come under several indexes.
        yield Finding(Reason.MALFORMED_REPLY, "a name for each call", quote([call.name for call in calls]))
    for call, arguments in zip(calls, given.arguments, strict=False):
        if call.name not in given.tools:
            yield Finding(Reason.UNDECLARED_TOOL, f"one of {quote(list(given.tools))}", quote(call.name))
        elif arguments is None:
            yield _unparsed(given, call.arguments)
        elif error := schema.violation(given.tools[call.name], arguments):
            reason = Reason.WRONG_ARGUMENT_TYPE if error.validator == "type" else Reason.SCHEMA_VIOLATION
            rule = f"{error.json_path} to meet {error.validator}: {quote(error.validator_value)}"
            yield Finding(reason, rule, quote(error.instance))
    ids = [call.id for call in calls]
    if "" in ids or len(set(ids)) < len(ids):
        yield Finding(Reason.BAD_CALL_ID, "a distinct id for each call", quote(ids))


def _unparsed(given: CheckInput, text: str) -> Finding:
    if _RESTART.search(text):
        reason = Reason.ARGUMENTS_REPEATED
    elif not _stops_early(text):
        reason = Reason.ARGUMENTS_NOT_JSON
    elif given.cap and (given.reply.usage.completion or 0) >= given.cap:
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
