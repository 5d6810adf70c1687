"""Respells a canned history the way that a host writes its own turns, for hosts that refuse any other."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from kvv_probe.catalog.format import Habit, Step, Tool
from kvv_probe.vocabulary import Json
from kvv_probe.wire.reply import Reply, with_reasoning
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


def has_canned_turn(steps: Sequence[Step]) -> bool:
    return any(message.get("role") == "assistant" for step in steps for message in step.messages)
