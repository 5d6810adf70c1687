"""One request and what came of it."""

import re
from dataclasses import dataclass

from kvv_probe.vocabulary import Json, Reason
from kvv_probe.wire.reply import Reply
from kvv_probe.wire.request import estimate_prompt_tokens, estimate_tokens, output_cap

REJECTIONS = (400, 422)
_STATUS_REASONS = {
    401: Reason.BAD_KEY,
    402: Reason.NO_BALANCE,
    403: Reason.BAD_KEY,
    404: Reason.NOT_FOUND,
    408: Reason.TIMEOUT,
    413: Reason.REQUEST_REJECTED,
    429: Reason.RATE_LIMITED,
    **dict.fromkeys(REJECTIONS, Reason.REQUEST_REJECTED),
}
_NO_BALANCE = re.compile(r"exceeded_current_quota|insufficient[_ ](quota|balance|credits)", re.IGNORECASE)
_FILTERED = re.compile(r"content[_ ](filter|policy)(?!_fallback)|moderation|guardrail", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Exchange:
    """Holds either a `reply` or the `trouble` that prevented one."""

    request: Json
    status: int | None = None
    reply: Reply | None = None
    trouble: Reason | None = None
    detail: str = ""
    raw: str = ""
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


def reason_for(status: int, message: str) -> Reason:
    """What an error means. A 200 stands for an error inside the body."""
    if status < 500 and _FILTERED.search(message):
        return Reason.CONTENT_FILTERED
    if status < 500 and _NO_BALANCE.search(message):
        return Reason.NO_BALANCE
    if status == 200:
        return Reason.ERROR_IN_REPLY
    return Reason.SERVER_ERROR if status >= 500 else _STATUS_REASONS.get(status, Reason.UNEXPECTED_STATUS)
