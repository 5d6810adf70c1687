"""Render a request as K3's prompt, for the sake of its length, and keep a prefix cache of it.

The markup is K3's own. The wording of its built-in system messages is not public, so each stands
here as a run of placeholder tokens, as long as Moonshot's published counts imply.
"""

import json
from collections import OrderedDict

from .chat import Call, Request, Tool, Turn
from .tokens import compact, split

_DIRECTIVE_TOKENS = {
    "effort=max": 67,
    "effort=high": 68,
    "effort=low": 68,
    "tools": 38,
    "tool_choice=auto": 0,
    "tool_choice=required": 36,
    "tool_choice=none": 38,
    "format=text": 0,
    "format=json_object": 47,
    "format=json_schema": 61,
}
_BLOCK_TOKENS = 256
_CACHE_BLOCKS = 16_384


def render(request: Request) -> list[str]:
    """The prompt's tokens. Like Moonshot, this leaves out the stub that opens the thinking."""
    tokens = _directive(f"effort={request.effort}") if request.effort else []
    tokens += _declaration(request.tools)
    for turn in request.turns:
        tokens += _turn(turn, thinking=request.effort is not None)
    if request.offered:
        tokens += _directive(f"tool_choice={request.tool_choice}")
    tokens += _directive(f"format={request.format}")
    if request.schema is not None:
        tokens += split(compact(request.schema))
    if request.opens_reply:
        tokens += _opening("message", role="assistant")
    return tokens


class PrefixCache:
    """Remembers whole blocks of recent prompts, each keyed by all that came before it."""

    def __init__(self) -> None:
        self._blocks: OrderedDict[int, None] = OrderedDict()

    def admit(self, tokens: list[str]) -> int:
        """Store a prompt, and return how many of its leading tokens were stored already."""
        key = cached = 0
        for end in range(_BLOCK_TOKENS, len(tokens) + 1, _BLOCK_TOKENS):
            start = end - _BLOCK_TOKENS
            key = hash((key, *tokens[start:end]))
            if key in self._blocks and cached == start:
                cached = end
            self._blocks[key] = None
            self._blocks.move_to_end(key)
        while len(self._blocks) > _CACHE_BLOCKS:
            self._blocks.popitem(last=False)
        return cached


def _directive(name: str) -> list[str]:
    return [name] * _DIRECTIVE_TOKENS[name]


def _opening(name: str, /, **attributes: str) -> list[str]:
    spelled = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return ["<|open|>", *split(name + spelled), "<|sep|>"]


def _element(name: str, body: list[str], /, **attributes: str) -> list[str]:
    return [*_opening(name, **attributes), *body, "<|close|>", name, "<|sep|>"]


def _declaration(tools: tuple[Tool, ...]) -> list[str]:
    if not tools:
        return []
    functions = (
        {"description": tool.description, "name": tool.name, "parameters": tool.parameters} for tool in tools
    )
    declared = [
        {"function": {key: value for key, value in function.items() if value}, "type": "function"}
        for function in functions
    ]
    return _directive("tools") + split(compact(declared))


def _turn(turn: Turn, *, thinking: bool) -> list[str]:
    if turn.tools:
        return _declaration(turn.tools)
    body = []
    for image in turn.images:
        body += _element("image", [f"<|media_pad|>{image.colour}"] * image.patches)
    body += split(turn.text)
    if turn.role == "assistant":
        body = (_element("think", split(turn.reasoning)) if thinking else []) + _element("response", body)
    if turn.calls:
        calls = (_call(call, index) for index, call in enumerate(turn.calls, 1))
        body += _element("tools", [token for call in calls for token in call])
    return [*_element("message", body, role=turn.role), "<|end_of_msg|>"]


def _call(call: Call, index: int) -> list[str]:
    try:
        arguments = dict(json.loads(call.arguments))
    except (ValueError, TypeError):
        arguments = {"raw": call.arguments}
    body = []
    for key, value in arguments.items():
        kind, text = ("string", value) if isinstance(value, str) else ("json", compact(value))
        body += _element("argument", split(text), key=key, type=kind)
    return _element("call", body, tool=call.name, index=str(index))
