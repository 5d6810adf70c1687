"""The chat template for vLLM's Python frontend and SGLang. The Rust frontend has K3's built in.

The layout is K3's, and the notices are in our own words. Their lengths are fitted to the known counts in
probes/profiles/kimi-k3.yaml, so a matching count proves only that a setting reached the prompt.
"""

import json
from itertools import groupby

from tests.real.engines.k3.markup import Control, element, opening, tool_calls

IMAGE_PLACEHOLDER = "<|kimi_image_placeholder|>"

# `model.prompt` looks for `effort=`, `choice=` and `format=`, which the Rust frontend's notices have too.
_EFFORT = (
    "This turn has effort={}. Think the task through before you answer, for as long as that level calls for. "
    "A low level asks for a quick look, and a high one for care. "
    "The top level asks you to check every step twice over."
)
_TOOL_CHOICE = "This turn has choice={}, which says whether you must call a tool or must not."
_FORMAT = (
    "This turn has format={}. Answer with one JSON value, and put no other text before it or after it, "
    "not even a plain code fence."
)


def render(messages, tools=None, *, thinking=True, thinking_effort="max", image_prompts=(), **settings):
    """The pieces of a prompt. SGLang gives `image_prompts`, its own marks for where the images go."""
    image_marks = map(Control, image_prompts or ())
    pieces = _declaration(tools) if tools else []
    if thinking and thinking_effort:
        pieces += _notice("thinking-effort", _EFFORT.format(thinking_effort))
    for message in _with_results_matched(messages):
        pieces += _turn(message, thinking, image_marks)
    if settings.get("tool_choice") in ("required", "none"):
        pieces += _notice("tool-choice", _TOOL_CHOICE.format(settings["tool_choice"]))
    pieces += _format(settings.get("response_format") or {})
    if settings.get("add_generation_prompt", True):
        pieces += opening("message", role="assistant") + opening("think" if thinking else "response")
    return pieces


def _with_results_matched(messages):
    """The messages, with each tool result given its call's name and number, and put in that order."""
    calls = []
    for are_results, run in groupby(messages, lambda message: message["role"] == "tool"):
        run = list(run)
        if are_results:
            yield from _matched(run, calls)
        else:
            calls = run[-1].get("tool_calls") or []
            yield from run


def _matched(results, calls):
    places = {call["id"]: place for place, call in enumerate(calls) if call.get("id")}
    names = {call.get("id"): call["function"]["name"] for call in calls}
    if all(result.get("tool_call_id") in places for result in results):
        results = sorted(results, key=lambda result: places[result["tool_call_id"]])
    for place, result in enumerate(results):
        name = names.get(result.get("tool_call_id")) or result.get("tool") or result.get("name")
        if not name and place >= len(calls):
            raise ValueError("a tool result answers no call")
        yield {**result, "tool": name or calls[place]["function"]["name"], "index": place + 1}


def _turn(message, thinking, image_marks):
    role = message["role"]
    if role == "system" and message.get("tools"):
        return _declaration(message["tools"])
    body = _content(message.get("content") or "", image_marks)
    if role == "tool":
        return _message(body, role=role, tool=message["tool"], index=message["index"])
    if role == "assistant":
        reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
        thought = element("think", [reasoning]) if thinking else []
        body = thought + element("response", body) + tool_calls(map(_call, message.get("tool_calls") or ()))
    named = {"name": message["name"]} if message.get("name") else {}
    return _message(body, role=role, **named)


def _content(content, image_marks):
    if isinstance(content, str):
        return [content]
    return [
        next(image_marks, IMAGE_PLACEHOLDER) if part["type"] in ("image", "image_url") else part["text"]
        for part in content
    ]


def _call(call):
    arguments = call["function"].get("arguments") or {}
    return call["function"]["name"], json.loads(arguments) if isinstance(arguments, str) else arguments


def _declaration(tools):
    return _notice("tool-declare", "You may call these tools:" + _fenced(tools))


def _format(response_format):
    kind = response_format.get("type")
    if kind not in ("json_object", "json_schema"):
        return []
    text = _FORMAT.format(kind)
    if kind == "json_schema":
        wrapper = response_format.get("json_schema") or {}
        # vLLM renames `schema` to `json_schema`.
        text += " It must fit this schema:" + _fenced(wrapper.get("schema", wrapper.get("json_schema")))
    return _notice("response-format", text)


def _fenced(value):
    return f"\n```json\n{json.dumps(value, ensure_ascii=False, separators=(',', ':'), sort_keys=True)}\n```"


def _notice(kind, text):
    return _message([text], role="system", type=kind)


def _message(body, **attributes):
    return [*element("message", body, **attributes), Control.END_OF_MESSAGE]
