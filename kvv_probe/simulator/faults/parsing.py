"""Faults in the frontend that sorts the model's output into reasoning, content, calls and usage."""

import html
import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .. import model
from ..chat import Call, Reply
from ..quirk import Context, Quirk, ReplyChange, each_call, extra_prompt_tokens, finish_as, streamed
from ..tokens import compact

Calls = tuple[Call, ...]

_PARSER_BUFFER_BYTES = 8192


def _k2_markup(calls: Calls) -> str:
    body = "".join(
        f"<|tool_call_begin|>{call.id}<|tool_call_argument_begin|>{call.arguments}<|tool_call_end|>"
        for call in calls
    )
    return f"<|tool_calls_section_begin|>{body}<|tool_calls_section_end|>"


def _k3_markup(calls: Calls) -> str:
    body = "".join(
        f'<|open|>call tool="{call.name}" index="{index}"<|sep|>{call.arguments}<|close|>call<|sep|>'
        for index, call in enumerate(calls, 1)
    )
    return f"<|open|>tools<|sep|>{body}<|close|>tools<|sep|>"


def _unparsed(markup: Callable[[Calls], str], which: Callable[[Call], bool] = lambda _: True) -> ReplyChange:
    return lambda d, _: Reply(d.reasoning, markup(d.calls)) if any(map(which, d.calls)) else d


def _markup_under_none(draft: Reply, context: Context) -> Reply:
    wanted = model.respond(replace(context.request, tool_choice="auto"), context.rng)
    return Reply(draft.reasoning, _k3_markup(wanted.calls)) if wanted.calls else draft


def _trapped(draft: Reply, _: Context) -> Reply:
    return Reply(draft.reasoning + _k2_markup(draft.calls)) if draft.calls and draft.reasoning else draft


def _calls(change: Callable[[Calls], Calls]) -> ReplyChange:
    return lambda reply, _: replace(reply, calls=change(reply.calls))


def _no_argument_call_lost(calls: Calls) -> Calls:
    return calls[: next((index for index, call in enumerate(calls) if call.arguments == "{}"), len(calls))]


def _arguments(change: Callable[[str], str]) -> ReplyChange:
    return each_call(lambda call: replace(call, arguments=change(call.arguments)))


def _members(change: Callable[[dict[str, Any]], object]) -> ReplyChange:
    def rewrite(arguments: str) -> str:
        try:
            return compact(change(json.loads(arguments)))
        except ValueError:  # Another fault broke the JSON first.
            return arguments

    return _arguments(rewrite)


def _leaves(kind: type, change: Callable[[Any], object]) -> ReplyChange:
    def walk(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: walk(member) for key, member in value.items()}
        if isinstance(value, list):
            return [walk(item) for item in value]
        return change(value) if type(value) is kind else value

    return _members(walk)


def _dropping(*unwanted: object) -> ReplyChange:
    def prune(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: prune(member) for key, member in value.items() if member not in unwanted}
        return [prune(item) for item in value] if isinstance(value, list) else value

    return _members(prune)


def _mojibake(text: str) -> str:
    return text.encode(errors="replace").decode("latin-1")


def _halved(text: str) -> str:
    return text[: len(text) // 2]


def _leaked_reasoning(separator: str) -> ReplyChange:
    return lambda r, _: (
        replace(r, reasoning="", content=r.reasoning + separator + r.content) if r.reasoning else r
    )


def _answer_in_reasoning(reply: Reply, _: Context) -> Reply:
    return replace(reply, reasoning=f"{reply.reasoning} {reply.content}".strip(), content="")


def _calls_copied(draft: Reply, _: Context) -> Reply:
    copies = (f'{{"name": "{call.name}", "arguments": {call.arguments}}}' for call in draft.calls)
    return replace(draft, content=draft.content + "".join(copies))


def _cut_call_as_success(reply: Reply, _: Context) -> Reply:
    return replace(reply, finish="tool_calls") if reply.calls else reply


def _completion_tokens(count: Callable[[Reply], int]) -> ReplyChange:
    return lambda reply, _: replace(reply, usage=replace(reply.usage, completion=count(reply)))


_NO_CALLS = _calls(lambda _: ())

FAULTS: dict[str, Quirk] = {
    "empty_tool_calls": Quirk("The finish reason is `tool_calls`, but there are none", reply=_NO_CALLS),
    "empty_tool_calls_streamed": Quirk("Empty tool_calls, in streams only", when=streamed, reply=_NO_CALLS),
    "k2_markup_in_content": Quirk(
        "Calls arrive as K2 control tokens in content", draft=_unparsed(_k2_markup)
    ),
    "k3_markup_in_content": Quirk(
        "Calls arrive as K3 control tokens in content", draft=_unparsed(_k3_markup)
    ),
    "markup_in_content_streamed": Quirk(
        "Calls arrive as control tokens, in streams only", when=streamed, draft=_unparsed(_k3_markup)
    ),
    "markup_under_none": Quirk(
        "Under tool_choice `none` the call arrives as control tokens",
        when=lambda r: r.tool_choice == "none",
        draft=_markup_under_none,
    ),
    "end_marker_in_content": Quirk(
        "Content ends with its closing control tokens",
        draft=lambda d, _: replace(d, content=d.content and f"{d.content}<|close|>response<|sep|>"),
    ),
    "tool_parser_off": Quirk(
        "Calls arrive as plain text, with their control tokens stripped",
        draft=_unparsed(lambda calls: "".join(f'call tool="{c.name}"{c.arguments}' for c in calls)),
    ),
    "hyphenated_name_unparsed": Quirk(
        "A call to a tool with a hyphen in its name arrives as text",
        draft=_unparsed(_k2_markup, lambda call: "-" in call.name),
    ),
    "call_trapped_in_reasoning": Quirk("Calls stay inside the reasoning, as markup", draft=_trapped),
    "call_vanishes_streamed": Quirk(
        "After streamed reasoning the call is gone without a trace",
        when=lambda r: r.stream and r.effort is not None,
        draft=_NO_CALLS,
    ),
    "no_argument_call_lost": Quirk(
        "A streamed call with no arguments is lost, with those after it",
        when=streamed,
        reply=_calls(_no_argument_call_lost),
    ),
    "parallel_calls_dropped": Quirk("Only the first call is kept", reply=_calls(lambda calls: calls[:1])),
    "parallel_calls_reordered": Quirk("Calls come in reverse order", reply=_calls(lambda calls: calls[::-1])),
    "calls_duplicated": Quirk(
        "The last call comes twice, under a new id",
        reply=_calls(lambda calls: calls + tuple(replace(call, id=f"{call.id}0") for call in calls[-1:])),
    ),
    "duplicate_call_ids": Quirk(
        "Parallel calls share one id", reply=_calls(lambda cs: tuple(replace(c, id=cs[0].id) for c in cs))
    ),
    "call_copied_to_content": Quirk("A call is parsed, and also left in the text", draft=_calls_copied),
    "call_name_cut": Quirk(
        "A call's name is cut to 32 characters",
        reply=each_call(lambda call: replace(call, name=call.name[:32])),
    ),
    "call_name_mangled": Quirk(
        "A call's name keeps its `functions.` prefix",
        reply=each_call(lambda call: replace(call, name=f"functions.{call.name}")),
    ),
    "call_ends_with_stop": Quirk(
        "A reply with calls ends with `stop`", reply=finish_as("tool_calls", "stop")
    ),
    "cut_call_reported_complete": Quirk(
        "A call cut by the cap ends with `tool_calls`", reply=_cut_call_as_success
    ),
    "cut_call_reported_complete_streamed": Quirk(
        "A call cut by the cap ends with `tool_calls`, in streams only",
        when=streamed,
        reply=_cut_call_as_success,
    ),
    "length_reported_as_stop": Quirk(
        "A reply cut by the cap ends with `stop`", reply=finish_as("length", "stop")
    ),
    "streamed_arguments_cut": Quirk(
        "Streamed arguments stop early", when=streamed, reply=_arguments(_halved)
    ),
    "parallel_arguments_cut": Quirk(
        "Streamed arguments stop early when there are several calls",
        when=streamed,
        reply=lambda reply, context: _arguments(_halved)(reply, context) if reply.calls[1:] else reply,
    ),
    "unicode_arguments_cut": Quirk(
        "Streamed arguments stop early when they hold text outside ASCII",
        when=streamed,
        reply=_arguments(lambda text: text if text.isascii() else _halved(text)),
    ),
    "long_arguments_cut": Quirk(
        "Streamed arguments stop at 8 KB",
        when=streamed,
        reply=_arguments(lambda text: text[:_PARSER_BUFFER_BYTES]),
    ),
    "nested_values_stringified": Quirk(
        "Array and object arguments arrive as strings of JSON",
        draft=_members(
            lambda args: {k: compact(v) if isinstance(v, list | dict) else v for k, v in args.items()}
        ),
    ),
    "digit_strings_as_numbers": Quirk(
        "A string of digits arrives as a number", draft=_leaves(str, lambda s: int(s) if s.isdecimal() else s)
    ),
    "numbers_as_strings": Quirk("Integer arguments arrive as strings", draft=_leaves(int, str)),
    "required_argument_dropped": Quirk(
        "Each call loses its first argument", draft=_members(lambda args: dict(list(args.items())[1:]))
    ),
    "argument_unicode_mangled": Quirk("Arguments are decoded as Latin-1", draft=_leaves(str, _mojibake)),
    "argument_whitespace_trimmed": Quirk("String arguments are trimmed", draft=_leaves(str, str.strip)),
    "argument_html_escaped": Quirk("String arguments are HTML-escaped", draft=_leaves(str, html.escape)),
    "argument_double_escaped": Quirk(
        "String arguments are JSON-escaped twice", draft=_leaves(str, lambda text: compact(text)[1:-1])
    ),
    "big_integers_rounded": Quirk(
        "Integer arguments pass through a double", draft=_leaves(int, lambda number: int(float(number)))
    ),
    "integers_as_decimals": Quirk(
        "Small integers gain a `.0`", draft=_leaves(int, lambda n: float(n) if abs(n) < 2**31 else n)
    ),
    "addresses_redacted": Quirk(
        "A privacy filter rewrites email addresses in arguments",
        draft=_leaves(str, lambda text: re.sub(r"\w{1,64}@[\w.]+", "[EMAIL]", text)),
    ),
    "floats_rounded": Quirk("Decimals keep six places", draft=_leaves(float, lambda x: round(x, 6))),
    "argument_keys_lowercased": Quirk(
        "Argument names are lower-cased", draft=_members(lambda args: {k.lower(): v for k, v in args.items()})
    ),
    "false_arguments_dropped": Quirk("Arguments that are false or 0 are dropped", draft=_dropping(False)),
    "null_arguments_dropped": Quirk("Null arguments are dropped", draft=_dropping(None)),
    "empty_arguments_dropped": Quirk(
        "Empty strings, arrays and objects are dropped", draft=_dropping("", [], {})
    ),
    "content_unicode_mangled": Quirk(
        "Content is decoded as Latin-1", reply=lambda r, _: replace(r, content=_mojibake(r.content))
    ),
    "content_whitespace_collapsed": Quirk(
        "Newlines and indents in content become one space",
        reply=lambda r, _: replace(r, content=" ".join(r.content.split())),
    ),
    "content_html_escaped": Quirk(
        "Content is HTML-escaped", reply=lambda r, _: replace(r, content=html.escape(r.content, quote=False))
    ),
    "answer_in_reasoning": Quirk("The answer lands in the reasoning", reply=_answer_in_reasoning),
    "answer_in_reasoning_with_format": Quirk(
        "Under a JSON response_format the answer lands in the reasoning",
        when=lambda r: r.format != "text",
        reply=_answer_in_reasoning,
    ),
    "reasoning_in_content": Quirk(
        "Reasoning and `</think>` lead the content", reply=_leaked_reasoning("</think>")
    ),
    "reasoning_in_content_untagged": Quirk(
        "Reasoning leads the content, with no tag", reply=_leaked_reasoning(" ")
    ),
    "reasoning_in_content_with_stop": Quirk(
        "Reasoning leads the content in streams that set `stop`",
        when=lambda r: r.stream and bool(r.stop),
        reply=_leaked_reasoning("</think>"),
    ),
    "reasoning_copied_to_content": Quirk(
        "Reasoning comes in its own field, and again before the answer",
        draft=lambda d, _: replace(d, content=f"{d.reasoning} {d.content}"),
    ),
    "reasoning_copied_beside_call": Quirk(
        "A turn with calls repeats its reasoning as text",
        draft=lambda d, _: replace(d, content=d.reasoning) if d.calls else d,
    ),
    "reasoning_stripped_beside_call": Quirk(
        "A turn with calls loses its reasoning", reply=lambda r, _: replace(r, reasoning="") if r.calls else r
    ),
    "reasoning_stripped": Quirk(
        "Reasoning is billed but not sent", reply=lambda r, _: replace(r, reasoning="")
    ),
    "completion_tokens_zero": Quirk(
        "completion_tokens is 0, below reasoning_tokens", reply=_completion_tokens(lambda _: 0)
    ),
    "completion_tokens_inflated": Quirk(
        "completion_tokens is three times too high",
        reply=_completion_tokens(lambda r: r.usage.completion * 3),
    ),
    "prompt_tokens_off_by_one": Quirk("prompt_tokens is one too high", reply=extra_prompt_tokens(1)),
    "prompt_tokens_inflated": Quirk("prompt_tokens is 40 too high", reply=extra_prompt_tokens(40)),
    "streamed_prompt_tokens_differ": Quirk(
        "prompt_tokens is two higher in streams", when=streamed, reply=extra_prompt_tokens(2)
    ),
    "prefix_cache_off": Quirk(
        "No tokens are ever cached", reply=lambda r, _: replace(r, usage=replace(r.usage, cached=0))
    ),
}
