"""One request and what came of it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from kvv_probe.vocabulary import Json, Reason
from kvv_probe.wire.reply import Reply
from kvv_probe.wire.request import estimate_prompt_tokens, estimate_tokens, output_cap


@dataclass(frozen=True, slots=True)
class Exchange:
    """Holds either a `reply` or the `trouble` that prevented one."""

    request: Json
    status: int | None = None
    reply: Reply | None = None
    trouble: Reason | None = None
    detail: str = ""
    raw: str = ""
    header_lines: str = ""  # Only to tell the engine by. They may hold cookies, so they are never written.
    seconds: float = 0
    first_token_seconds: float | None = None
    retry_after: float | None = None
    request_ids: tuple[tuple[str, str], ...] = ()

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
            return estimate_prompt_tokens(self.request), output_cap(self.request)
        return 0, 0


Send = Callable[[Json], Awaitable[Exchange]]
