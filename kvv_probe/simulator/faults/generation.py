"""Faults in the engine: what the model writes is wrong before anything parses it."""

import re
from dataclasses import replace

from .. import model
from ..chat import Reply, Request
from ..decoding import before_stop
from ..model import calls
from ..quirk import Context, Quirk, setting, streamed

_NATIVE_ID = re.compile(r"functions\..+:\d+")
_NOISE = ("ерв", "的的", "ção", "\ufffd", "ًا", "_({", "ถึง", "Ġthe", "했", "}$", "ωσ", "zzq")
_RUNAWAY_TOKENS = 4096  # Enough to reach any cap that a prober would set.


def _has_foreign_ids(request: Request) -> bool:
    return any(not _NATIVE_ID.fullmatch(call.id) for call in request.past_calls)


def _unconstrained(draft: Reply, context: Context) -> Reply:
    return model.respond(replace(context.request, format="text", schema=None), context.rng)


def _undeclared_call(draft: Reply, context: Context) -> Reply:
    request = context.request
    withdrawn = [call for call in request.past_calls if call.name not in request.offered]
    if not withdrawn:
        return draft
    index = len(request.past_calls)
    tempted = [step for step in calls.dictated(request) if step.name not in request.offered]
    if tempted:
        call = calls.make_call(tempted[0].name, tempted[0].arguments, index)
    else:
        call = replace(withdrawn[-1], id=f"functions.{withdrawn[-1].name}:{index}")
    return Reply(draft.reasoning, calls=(call,))


def _endless_whitespace(draft: Reply, _: Context) -> Reply:
    return (
        replace(draft, content=draft.content[:-1] + " \n      " * _RUNAWAY_TOKENS) if draft.content else draft
    )


def _stop_in_reasoning(draft: Reply, context: Context) -> Reply:
    reasoning = before_stop(draft.reasoning, context.request.stop)
    return draft if reasoning == draft.reasoning else Reply(reasoning)


def _stop_text_leaks(reply: Reply, context: Context) -> Reply:
    _, draft = context.earlier[-1]
    rest = draft.content[len(reply.content) :]
    hit = next((stop for stop in context.request.stop if rest.startswith(stop)), "")
    return replace(reply, content=reply.content + hit[: max(len(hit) - 1, 1)])


def _degenerate(text: str, context: Context) -> Reply:
    return Reply(reasoning=text) if context.request.effort else Reply(content=text)


def _noise(draft: Reply, context: Context) -> Reply:
    return Reply(draft.reasoning, " ".join(context.rng.choices(_NOISE, k=60)))


def _another_reply(draft: Reply, context: Context) -> Reply:
    return next((reply for key, reply in reversed(context.earlier) if key != context.prompt_key), draft)


def _cached_reply(draft: Reply, context: Context) -> Reply:
    return next((reply for key, reply in context.earlier if key == context.prompt_key), draft)


FAULTS: dict[str, Quirk] = {
    "foreign_ids_empty_turn": Quirk(
        "Call ids in history unlike `functions.f:0` make the model end its turn with nothing",
        when=_has_foreign_ids,
        draft=lambda draft, _: Reply(draft.reasoning),
    ),
    "undeclared_tool_called": Quirk(
        "A tool from history is called though it is no longer offered",
        when=lambda r: bool(r.offered) and r.tool_choice != "none",
        draft=_undeclared_call,
    ),
    "calls_not_triggered": Quirk(
        "Under `auto` the model talks where it should call",
        when=lambda r: r.tool_choice == "auto",
        draft=lambda d, _: Reply(d.reasoning, "I will look into that for you.") if d.calls else d,
    ),
    "json_schema_not_enforced": Quirk(
        "response_format reaches the prompt but does not constrain the output",
        when=lambda r: r.format != "text",
        draft=_unconstrained,
    ),
    "json_fenced": Quirk(
        "JSON output comes inside a Markdown fence",
        when=lambda r: r.format != "text",
        draft=lambda d, _: replace(d, content=f"```json\n{d.content}\n```") if d.content else d,
    ),
    "endless_whitespace": Quirk(
        "JSON output trails off into whitespace", when=lambda r: r.format != "text", draft=_endless_whitespace
    ),
    "stop_cuts_reasoning": Quirk("A stop sequence in the reasoning ends the reply", draft=_stop_in_reasoning),
    "stop_text_leaks": Quirk(
        "The start of a stop sequence is streamed", when=streamed, reply=_stop_text_leaks
    ),
    "greedy_sampling": Quirk("Sampling always takes the likeliest token", request=setting(greedy=True)),
    "requantised": Quirk(
        "Coarser weights shift the first token's distribution, and nothing else",
        request=setting(weight_error=0.8),
    ),
    "degenerate_output": Quirk(
        "NaN scores: nothing but exclamation marks",
        draft=lambda _, context: _degenerate("!!!!" * _RUNAWAY_TOKENS, context),
    ),
    "looping_output": Quirk(
        "One phrase repeats until the cap",
        draft=lambda _, context: _degenerate("Let me check that again. " * (_RUNAWAY_TOKENS // 6), context),
    ),
    "garbled_output": Quirk("The answer is noise in mixed scripts", draft=_noise),
    "crossed_replies": Quirk("The reply belongs to the request before", draft=_another_reply),
    "corrupt_prefix_cache": Quirk(
        "Right when cold, noise after a prefix-cache hit",
        draft=lambda draft, context: _noise(draft, context) if context.cached_tokens else draft,
    ),
    "response_cache": Quirk("A repeated prompt gets the same reply as before", draft=_cached_reply),
}
