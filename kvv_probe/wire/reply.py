"""A reply with the dialects taken out, whether it was streamed or not."""

from dataclasses import dataclass

from kvv_probe.vocabulary import Json, Reason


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
        """The assistant turn to send back, with reasoning under the name that it came by."""
        message: Json = {"role": "assistant", "content": self.content}
        if self.reasoning_field == "reasoning_details":
            message["reasoning_details"] = [{"type": "reasoning.text", "text": self.reasoning}]
        elif self.reasoning_field:
            message[self.reasoning_field] = self.reasoning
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
