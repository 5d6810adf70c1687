"""Cut what the model would like to say down to what the request allows, and count it."""

from dataclasses import replace

from . import tokens
from .chat import Reply, Request, Usage

_DEFAULT_CAP = 131_072
_CALL_MARKUP_TOKENS = 6


class _Budget:
    def __init__(self, cap: int) -> None:
        self._cap = cap
        self.spent = 0
        self.overrun = False

    def afford(self, wanted: int) -> int:
        granted = min(wanted, self._cap - self.spent)
        self.spent += granted
        self.overrun |= granted < wanted
        return granted

    def write(self, text: str) -> str:
        pieces = tokens.split(text)
        return "".join(pieces[: self.afford(len(pieces))])


def before_stop(text: str, stops: tuple[str, ...]) -> str:
    return text[: min((text.index(stop) for stop in stops if stop in text), default=len(text))]


def decode(draft: Reply, request: Request) -> Reply:
    """Spend the cap on reasoning, content and calls in that order. Stop sequences end only content."""
    budget = _Budget(request.cap or _DEFAULT_CAP)
    reasoning = budget.write(draft.reasoning)
    reasoning_tokens = budget.spent
    content = budget.write(before_stop(draft.content, request.stop))
    calls = []
    for call in draft.calls:
        budget.afford(_CALL_MARKUP_TOKENS + tokens.count(call.name))
        if not budget.overrun:
            calls.append(replace(call, arguments=budget.write(call.arguments)))
    return Reply(
        reasoning=reasoning,
        content=content,
        calls=tuple(calls),
        finish="length" if budget.overrun else "tool_calls" if calls else "stop",
        usage=Usage(completion=budget.spent, reasoning=reasoning_tokens),
    )
