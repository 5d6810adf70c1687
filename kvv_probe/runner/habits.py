"""Follows a host that refuses what is not under test: a history's spelling, or a cap that we chose."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kvv_probe.catalog.format import DEFAULT_MAX_TOKENS, Habit, Step, Tool
from kvv_probe.catalog.probe import Probe
from kvv_probe.vocabulary import REFUSALS, Json, Reason
from kvv_probe.wire.exchange import Exchange, Send
from kvv_probe.wire.reply import Reply, with_reasoning
from kvv_probe.wire.request import estimate_prompt_tokens
from kvv_probe.wire.think import Thinking

# Its reply shows every habit. At a low effort, a model may fairly not think at all.
SAMPLE = Step(prompt="Call refresh with no arguments.", tools=(Tool(name="refresh"),), thinking=Thinking.MAX)
_REASONING_FIELDS = ("reasoning_content", "reasoning")
_KIMI_CALL_ID = re.compile(r"functions\..+:\d+")
_ID_PREFIX = re.compile(r"(?:call|toolu|chatcmpl-tool)[_-]")


@dataclass(frozen=True, slots=True)
class Habits:
    reasoning_field: str | None
    id_prefix: str | None = None  # None leaves ids as they are.
    null_content: bool | None = None  # Beside a call. None leaves it as it is.

    @classmethod
    def shown_by(cls, reply: Reply) -> "Habits":
        if not reply.calls:
            return cls(reply.reasoning_field)
        call_id = reply.calls[0].id
        prefix = found[0] if (found := _ID_PREFIX.match(call_id)) else ""
        return cls(
            reply.reasoning_field,
            None if _KIMI_CALL_ID.fullmatch(call_id) else prefix,
            None if reply.content else reply.null_content,
        )

    def respell(self, messages: Sequence[Json], keep: Collection[Habit] = ()) -> list[Json]:
        ids: dict[str, str] = {}

        def new_id(old: Any) -> Any:
            if self.id_prefix is None or Habit.CALL_IDS in keep or not isinstance(old, str):
                return old
            # Nine letters and digits, as the strictest hosts demand. Not random, so counts stay fixed.
            return ids.setdefault(old, f"{self.id_prefix}call{len(ids):05}")

        respelled = []
        for message in map(dict, messages):
            if "tool_call_id" in message:
                message["tool_call_id"] = new_id(message["tool_call_id"])
            if isinstance(calls := message.get("tool_calls"), list):
                message["tool_calls"] = [
                    call | {"id": new_id(call["id"])} if isinstance(call, dict) and "id" in call else call
                    for call in calls
                ]
                if self.null_content is not None and Habit.EMPTY_CONTENT not in keep:
                    message["content"] = message.get("content") or (None if self.null_content else "")
            respelled.append(message if Habit.REASONING_FIELD in keep else self._with_reasoning(message))
        return respelled

    def _with_reasoning(self, message: Json) -> Json:
        texts = [message[name] for name in _REASONING_FIELDS if name in message]
        if not texts:
            return message
        rest = {key: value for key, value in message.items() if key not in _REASONING_FIELDS}
        return with_reasoning(rest, texts[0], self.reasoning_field)


class Room:
    """Falls back from a profile's large cap to the default, where the host has no room for it."""

    def __init__(self) -> None:
        self._tight_from = float("inf")  # Prompt tokens. Shorter prompts keep the large cap.

    async def send(self, probe: Probe, step: Step, messages: list[Json], send: Send) -> Exchange:
        request = probe.request(step, messages)
        if probe.voice.max_tokens <= DEFAULT_MAX_TOKENS:
            return await send(request)
        modest = replace(probe, voice=replace(probe.voice, max_tokens=DEFAULT_MAX_TOKENS)).request(
            step, messages
        )
        size = estimate_prompt_tokens(request)
        if modest == request or size >= self._tight_from:
            return await send(modest)
        exchange = await send(request)
        names_the_cap = exchange.trouble in REFUSALS and "max_tokens" in exchange.detail
        if exchange.trouble is Reason.CONTEXT_TOO_SHORT or names_the_cap:
            exchange = await send(modest)
            if exchange.reply:
                self._tight_from = min(self._tight_from, size)
        return exchange


def has_canned_turn(steps: Sequence[Step]) -> bool:
    return any(message.get("role") == "assistant" for step in steps for message in step.messages)
