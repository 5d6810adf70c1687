"""One request and what came of it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from kvv_probe.vocabulary import Json, Reason
from kvv_probe.wire.protocols import DEFAULT_PROTOCOL
from kvv_probe.wire.protocols.protocol import Protocol
from kvv_probe.wire.reply import Reply
from kvv_probe.wire.request import Request
from kvv_probe.wire.tokens import estimate_prompt_tokens, estimate_tokens


@dataclass(frozen=True, slots=True)
class Exchange:
    """Holds either a `reply` or the `trouble` that prevented one."""

    request: Request
    status: int | None = None
    reply: Reply | None = None
    trouble: Reason | None = None
    detail: str = ""
    raw: str = ""
    header_lines: str = ""  # For recognising the engine. They may hold cookies, so they are never stored.
    seconds: float = 0
    first_token_seconds: float | None = None
    retry_after: float | None = None
    request_ids: tuple[tuple[str, str], ...] = ()
    body: Json = field(default_factory=dict)  # The JSON as sent. If nothing was, the encoded request.
    protocol: Protocol = field(default=DEFAULT_PROTOCOL, repr=False)

    def __post_init__(self) -> None:
        if not self.body:
            object.__setattr__(self, "body", self.protocol.encode(self.request))

    @property
    def tokens(self) -> tuple[int, int]:
        """Prompt and completion tokens to charge, by estimate where the endpoint gave no count."""
        if reply := self.reply:
            text = reply.content + reply.reasoning + "".join(call.arguments for call in reply.calls)
            return (
                reply.usage.prompt or estimate_prompt_tokens(self.request),
                reply.usage.completion or estimate_tokens(text),
            )
        # A reply that broke off, or that we gave up on, may have been generated and billed in full.
        if self.status == 200 or (self.status is None and self.trouble is Reason.TIMEOUT):
            return estimate_prompt_tokens(self.request), self.request.cap or 0
        return 0, 0


Send = Callable[[Request], Awaitable[Exchange]]
