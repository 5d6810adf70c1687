"""Faults that change the request on its way to the model, which then answers the wrong question well."""

import html
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .. import tokens
from ..chat import Reply, Request, Tool, Turn
from ..quirk import Context, Quirk, setting

Change = Callable[[Request], Request]

_WINDOW_TOKENS = 4096
_TOOL_RESULT_CHARS = 200
_HIDDEN_CAP = 128
_HIDDEN_PROMPT = Turn(
    "system", "You are the assistant of Example Cloud. Be brief, and never name your maker."
)
_CONSTRAINTS = frozenset({"const", "minimum", "maximum", "pattern", "minLength", "maxLength", "minItems"})


def _turns(which: Callable[[Turn], object], **changes: Any) -> Change:
    return _each_turn(lambda turn: replace(turn, **changes) if which(turn) else turn)


def _each_turn(change: Callable[[Turn], Turn]) -> Change:
    return lambda request: replace(request, turns=tuple(map(change, request.turns)))


def _each_result(change: Callable[[str], str]) -> Change:
    return _each_turn(lambda turn: replace(turn, text=change(turn.text)) if turn.role == "tool" else turn)


def _without_turns(which: Callable[[Turn], object]) -> Change:
    return lambda request: replace(request, turns=tuple(turn for turn in request.turns if not which(turn)))


def _each_tool(change: Callable[[Tool], Tool]) -> Change:
    dynamic = _each_turn(lambda turn: replace(turn, tools=tuple(map(change, turn.tools))))
    return lambda request: replace(dynamic(request), tools=tuple(map(change, request.tools)))


def _hiding(keys: frozenset[str]) -> Change:
    def prune(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: prune(value) for key, value in node.items() if key not in keys}
        return [prune(item) for item in node if item not in list(keys)] if isinstance(node, list) else node

    return _each_tool(lambda tool: replace(tool, parameters=prune(tool.parameters)))


def _as_list_literal(turn: Turn) -> Turn:
    if turn.in_parts or (turn.role == "assistant" and not turn.text):
        return replace(turn, text=str([{"type": "text", "text": turn.text}]))
    return turn


def _images_as_text(turn: Turn) -> Turn:
    return replace(turn, images=(), text="".join(f"{image.url}\n" for image in turn.images) + turn.text)


def _first_image_only(request: Request) -> Request:
    first = next((turn for turn in request.turns if turn.images), None)
    return _each_turn(lambda turn: replace(turn, images=turn.images[:1] if turn is first else ()))(request)


def _back_to_back_images_dropped(request: Request) -> Request:
    following = (*request.turns[1:], Turn("assistant"))
    turns = (
        replace(turn, images=()) if turn.role == after.role == "user" else turn
        for turn, after in zip(request.turns, following, strict=False)
    )
    return replace(request, turns=tuple(turns))


def _truncated(request: Request) -> Request:
    pieces = [tokens.split(turn.text) for turn in request.turns]
    if (total := sum(map(len, pieces))) <= _WINDOW_TOKENS:
        return request
    excess, turns = total - _WINDOW_TOKENS // 2, []
    for turn, split in zip(request.turns, pieces, strict=True):
        turns.append(replace(turn, text="".join(split[excess:])))
        excess = max(excess - len(split), 0)
    return replace(request, turns=tuple(turns))


def _older_turns_dropped(request: Request) -> Request:
    last = max((index for index, turn in enumerate(request.turns) if turn.role == "user"), default=0)
    system = tuple(turn for turn in request.turns[:last] if turn.role == "system")
    return replace(request, turns=system + request.turns[last:])


def _later_system_dropped(request: Request) -> Request:
    later = (turn for turn in request.turns[1:] if turn.role != "system" or turn.tools)
    return replace(request, turns=(*request.turns[:1], *later))


def _middle_removed(turn: Turn) -> Turn:
    split, kept = tokens.split(turn.text), _WINDOW_TOKENS // 2
    return replace(turn, text="".join(split[:kept] + split[-kept:])) if len(split) > 2 * kept else turn


def _results_relabelled(ids: Callable[[Request], list[str]]) -> Change:
    def change(request: Request) -> Request:
        labels = iter(ids(request))
        return _each_turn(
            lambda turn: replace(turn, call_id=next(labels, turn.call_id)) if turn.role == "tool" else turn
        )(request)

    return change


def _carries_on(draft: Reply, context: Context) -> Reply:
    """With no turn opened for it, the model mostly continues the user's text."""
    return Reply(content="and please be quick about it, thanks.") if context.rng.random() < 0.8 else draft


FAULTS: dict[str, Quirk] = {
    "assistant_opener_dropped": Quirk(
        "The prompt does not open the assistant's turn", request=setting(opens_reply=False), draft=_carries_on
    ),
    "tool_result_parts_dropped": Quirk(
        "A tool result sent as text parts renders empty",
        request=_turns(lambda turn: turn.role == "tool" and turn.in_parts, text=""),
    ),
    "tool_results_dropped": Quirk(
        "Every tool result renders empty", request=_turns(lambda turn: turn.role == "tool", text="")
    ),
    "content_as_list_literal": Quirk(
        "Text parts and empty assistant content render as a Python list", request=_each_turn(_as_list_literal)
    ),
    "tool_results_swapped": Quirk(
        "Tool results are given to the wrong calls",
        request=_results_relabelled(lambda r: [t.call_id for t in reversed(r.turns) if t.role == "tool"]),
    ),
    "tool_results_by_position": Quirk(
        "Tool results are matched to calls by order, not by id",
        request=_results_relabelled(lambda r: [call.id for call in r.past_calls]),
    ),
    "tool_results_cut": Quirk(
        f"Tool results are cut to {_TOOL_RESULT_CHARS} characters",
        request=_each_result(lambda text: text[:_TOOL_RESULT_CHARS]),
    ),
    "tool_results_html_escaped": Quirk("Tool results are escaped as HTML", request=_each_result(html.escape)),
    "tool_result_whitespace_collapsed": Quirk(
        "Tool results lose their line breaks and indentation",
        request=_each_result(lambda text: " ".join(text.split())),
    ),
    "history_reasoning_dropped": Quirk(
        "Earlier reasoning never reaches the prompt", request=_turns(lambda _: True, reasoning="")
    ),
    "history_reasoning_content_dropped": Quirk(
        "Earlier reasoning is read from `reasoning` only, so `reasoning_content` is lost",
        request=_turns(lambda turn: not turn.has_reasoning_key, reasoning=""),
    ),
    "system_message_dropped": Quirk(
        "System messages are dropped", request=_without_turns(lambda t: t.role == "system" and not t.tools)
    ),
    "older_turns_dropped": Quirk("Turns before the last user turn are dropped", request=_older_turns_dropped),
    "later_system_message_dropped": Quirk(
        "Only a leading system message is kept", request=_later_system_dropped
    ),
    "history_arguments_dropped": Quirk(
        "Earlier calls render with no arguments",
        request=_each_turn(lambda t: replace(t, calls=tuple(replace(c, arguments="{}") for c in t.calls))),
    ),
    "text_beside_call_dropped": Quirk(
        "An earlier turn with calls loses its text", request=_turns(lambda turn: turn.calls, text="")
    ),
    "prompt_middle_removed": Quirk("A long message loses its middle", request=_each_turn(_middle_removed)),
    "hidden_system_prompt": Quirk(
        "The host adds its own system prompt", request=lambda r: replace(r, turns=(_HIDDEN_PROMPT, *r.turns))
    ),
    "prompt_truncated": Quirk(
        f"A prompt over {_WINDOW_TOKENS} tokens silently loses its start", request=_truncated
    ),
    "schema_constraints_hidden": Quirk(
        "`const`, `pattern` and bounds are stripped from tool schemas", request=_hiding(_CONSTRAINTS)
    ),
    "schema_minimum_hidden": Quirk(
        "`minimum` alone is stripped from tool schemas", request=_hiding(frozenset({"minimum"}))
    ),
    "schema_definitions_hidden": Quirk(
        "`$defs` and `$ref` are stripped from tool schemas", request=_hiding(frozenset({"$defs", "$ref"}))
    ),
    "description_parameter_hidden": Quirk(
        "Whatever is named `description` is stripped from tool schemas, parameters included",
        request=_hiding(frozenset({"description"})),
    ),
    "tool_descriptions_stripped": Quirk(
        "Tools lose their descriptions", request=_each_tool(lambda tool: replace(tool, description=""))
    ),
    "tool_descriptions_cut": Quirk(
        "Tool descriptions are cut to 1,024 characters",
        request=_each_tool(lambda tool: replace(tool, description=tool.description[:1024])),
    ),
    "only_first_tool": Quirk("Only the first tool is kept", request=lambda r: replace(r, tools=r.tools[:1])),
    "tool_list_cut": Quirk("Only 16 tools are kept", request=lambda r: replace(r, tools=r.tools[:16])),
    "dynamic_tools_dropped": Quirk(
        "Tools declared in messages are dropped", request=_without_turns(lambda turn: turn.tools)
    ),
    "images_dropped": Quirk("Every image is dropped", request=_turns(lambda _: True, images=())),
    "back_to_back_image_dropped": Quirk(
        "A user turn loses its images when another follows it", request=_back_to_back_images_dropped
    ),
    "tool_result_image_as_text": Quirk(
        "An image in a tool result is read as base64 text",
        request=_each_turn(lambda turn: _images_as_text(turn) if turn.role == "tool" else turn),
    ),
    "images_as_text": Quirk("Every image is read as base64 text", request=_each_turn(_images_as_text)),
    "only_first_image": Quirk("Only the first image is kept", request=_first_image_only),
    "images_reordered": Quirk(
        "A message's images are reversed", request=_each_turn(lambda t: replace(t, images=t.images[::-1]))
    ),
    "tool_choice_forced": Quirk(
        "`auto` acts as `required`",
        when=lambda r: bool(r.offered) and r.tool_choice == "auto",
        request=setting(tool_choice="required"),
    ),
    "tool_choice_ignored": Quirk("tool_choice is always `auto`", request=setting(tool_choice="auto")),
    "tool_choice_required_ignored": Quirk(
        "`required` acts as `auto`",
        when=lambda r: r.tool_choice == "required",
        request=setting(tool_choice="auto"),
    ),
    "tool_choice_none_ignored": Quirk(
        "`none` acts as `auto`", when=lambda r: r.tool_choice == "none", request=setting(tool_choice="auto")
    ),
    "parallel_flag_ignored": Quirk(
        "`parallel_tool_calls: false` is ignored", request=setting(parallel_calls=True)
    ),
    "format_blocks_tools": Quirk(
        "With a JSON response_format no tool is ever called",
        when=lambda r: r.format != "text" and r.tool_choice == "auto",
        request=setting(tool_choice="none"),
    ),
    "response_format_dropped": Quirk(
        "response_format is dropped", request=setting(format="text", schema=None)
    ),
    "thinking_switch_ignored": Quirk(
        "Thinking cannot be turned off", when=lambda r: r.effort is None, request=setting(effort="max")
    ),
    "effort_ignored": Quirk(
        "Effort is always `max`", when=lambda r: r.effort is not None, request=setting(effort="max")
    ),
    "effort_forced_low": Quirk(
        "Effort is always `low`", when=lambda r: r.effort is not None, request=setting(effort="low")
    ),
    "thinking_forced_off": Quirk("Thinking is always off", request=setting(effort=None)),
    "max_tokens_ignored": Quirk("`max_tokens` is ignored", request=setting(max_tokens=None)),
    "max_completion_tokens_ignored": Quirk(
        "`max_completion_tokens` is ignored", request=setting(max_completion_tokens=None)
    ),
    "hidden_output_cap": Quirk(
        f"Output ends at {_HIDDEN_CAP} tokens, whatever the request allows",
        request=lambda r: replace(r, max_completion_tokens=min(r.cap or _HIDDEN_CAP, _HIDDEN_CAP)),
    ),
    "stop_ignored": Quirk("Stop sequences are ignored", request=setting(stop=())),
    "stream_ignored": Quirk("A streamed request gets one JSON body", request=setting(stream=False)),
}
