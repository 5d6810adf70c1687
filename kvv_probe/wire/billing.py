"""Which of a reply's token counts can be believed, and what to charge for it."""

from dataclasses import asdict, replace

from pydantic_core import to_json

from kvv_probe.wire.protocols.chat import encode
from kvv_probe.wire.reply import Reply
from kvv_probe.wire.request import CAP_SLACK, Request, TextPart
from kvv_probe.wire.tokens import estimate_prompt_tokens, estimate_tokens

# What a host may count without showing it: a prompt of its own, or reasoning that ignores the cap.
UNSEEN_TOKENS = 100_000
MEDIA_TOKENS_AT_MOST = 50_000


def overclaims(request: Request, reply: Reply) -> dict[str, int]:
    """The counts that the request could not have cost, by their names in Usage, each with its limit."""
    usage = reply.usage
    counts = (usage.prompt, usage.completion, usage.total, usage.reasoning, usage.cached)
    if all((count or 0) <= UNSEEN_TOKENS for count in counts):
        return {}
    contents = (message.content for message in request.messages if isinstance(message.content, tuple))
    media = sum(not isinstance(part, TextPart) for content in contents for part in content)
    # No token is shorter than a byte.
    prompt = len(to_json(encode(request))) + media * MEDIA_TOKENS_AT_MOST + UNSEEN_TOKENS
    output = max(request.whole_cap, len(_text(reply).encode(errors="replace"))) + UNSEEN_TOKENS
    total = min(usage.prompt or prompt, prompt) + output
    limits = {"prompt": prompt, "cached": prompt, "completion": output, "reasoning": output, "total": total}
    return {name: limits[name] for name, count in asdict(usage).items() if (count or 0) > limits[name]}


def believed(request: Request, reply: Reply) -> Reply:
    """The reply without the counts that cannot be true. The total rests on the others, so it goes too."""
    if not (names := overclaims(request, reply)):
        return reply
    return replace(reply, usage=replace(reply.usage, **dict.fromkeys({*names, "total"})))


def charge(request: Request, reply: Reply) -> tuple[int, int]:
    """The most prompt and completion tokens that the reply admits to, with estimates for missing counts."""
    usage = believed(request, reply).usage
    prompt = _with_part(usage.prompt or estimate_prompt_tokens(request), usage.cached)
    output = _with_part(usage.completion or estimate_tokens(_text(reply)), usage.reasoning)
    # A false count hides the true one, which may be as much as the request allowed.
    allowed = request.whole_cap if usage != reply.usage else 0
    return prompt, max(output, (usage.total or 0) - prompt, allowed)


def _with_part(whole: int, part: int | None) -> int:
    """A part that is well over its whole was counted beside it."""
    part = part or 0
    return whole + part if part > whole + CAP_SLACK else max(whole, part)


def _text(reply: Reply) -> str:
    return reply.content + reply.reasoning + "".join(call.arguments for call in reply.calls)
