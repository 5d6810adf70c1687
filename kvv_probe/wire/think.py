"""How each think mode spells the thinking settings."""

from enum import StrEnum, auto

from kvv_probe.config.endpoint import ThinkMode
from kvv_probe.vocabulary import Json


class Thinking(StrEnum):
    LOW = auto()
    HIGH = auto()
    MAX = auto()
    ON = auto()  # On, with no effort named.
    OFF = auto()
    UNSET = auto()  # Nothing is sent.


EFFORTS = (Thinking.LOW, Thinking.HIGH, Thinking.MAX)


def thinking_fields(mode: ThinkMode, thinking: Thinking) -> Json:
    if mode is ThinkMode.NONE or thinking is Thinking.UNSET:
        return {}
    on = thinking is not Thinking.OFF
    effort = thinking.value if thinking in EFFORTS else None
    match mode:
        case ThinkMode.KIMI:
            kept = {"keep": "all", "effort": effort} if effort else {}
            return {"thinking": {"type": "enabled" if on else "disabled", **kept}}
        case ThinkMode.OPENSOURCE:
            kept_too = {"preserve_thinking": True, "thinking_effort": effort} if effort else {}
            return {"chat_template_kwargs": {"thinking": on, **kept_too}}
        case ThinkMode.REASONING_EFFORT:
            return {} if thinking is Thinking.ON else {"reasoning_effort": effort or "none"}
        case ThinkMode.OPENROUTER:
            return {"reasoning": {"effort": effort} if effort else {"enabled": on}}
