"""A reply with the dialects taken out, whether it was streamed or not."""

from dataclasses import dataclass

from kvv_probe.vocabulary import Json, Reason

IN_CONTENT = "content"  # The `reasoning_field` of a host that sends reasoning as a content part.


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str


@dataclass(frozen=True, slots=True)
class Usage:
    prompt: int | None = None
    completion: int | None = None
    total: int | None = None
    reasoning: int | None = None
    cached: int | None = None


@dataclass(frozen=True, slots=True)
class Defect:
    """Something wrong on the wire that the normalised fields no longer show."""

    reason: Reason
    detail: str


@dataclass(frozen=True, slots=True)
class Reply:
    content: str = ""
    null_content: bool = False  # The host wrote null or nothing, and not "".
    reasoning: str = ""
    reasoning_field: str | None = None
    calls: tuple[ToolCall, ...] = ()
    finish_reason: str | None = None
    usage: Usage = Usage()
    streamed: bool = False
    error: str | None = None
    defects: tuple[Defect, ...] = ()
    quirks: tuple[str, ...] = ()  # Harmless here, though strict SDKs may trip on them.
    top_logprobs: tuple[tuple[str, float], ...] = ()  # Of the first token.
    id: str | None = None
    model: str | None = None
    system_fingerprint: str | None = None
    provider: str | None = None

    def as_message(self) -> Json:
        """The assistant turn to send back, spelled as it came."""
        content = None if self.null_content and self.calls else self.content
        message = with_reasoning(
            {"role": "assistant", "content": content}, self.reasoning, self.reasoning_field
        )
        if self.calls:
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments or "{}"},
                }
                for call in self.calls
            ]
        return message


def with_reasoning(message: Json, reasoning: str, field: str | None) -> Json:
    if field == IN_CONTENT:
        content = message.get("content") or []
        parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": reasoning}]}
        return message | {"content": [thinking, *parts]}
    if field == "reasoning_details":
        return message | {field: [{"type": "reasoning.text", "text": reasoning}]}
    return message | {field: reasoning} if field else message
