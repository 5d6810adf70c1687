"""What a fault or a dialect is made of, and the small parts that their tables share."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

from .chat import Call, Reply, Request
from .wire import Wire


@dataclass(frozen=True)
class Refusal:
    """An HTTP error in place of a completion."""

    status: int
    body: str
    content_type: str = "application/json"
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def error(cls, status: int, kind: str, message: str, headers: Mapping[str, str] = {}) -> "Refusal":
        return cls(status, json.dumps({"error": {"type": kind, "message": message}}), headers=headers)


@dataclass(frozen=True)
class Context:
    """What a quirk may look at besides the reply that it changes."""

    request: Request  # As the client sent it.
    rng: Random
    cached_tokens: int
    earlier: Sequence[tuple[int, Reply]]  # Recent drafts, oldest first, each with its prompt's key.
    prompt_key: int


ReplyChange = Callable[[Reply, Context], Reply]
WireEdit = Callable[[Wire], None]


@dataclass(frozen=True)
class Quirk:
    """One departure from Moonshot's behaviour. Its hooks are listed in the order they run."""

    description: str
    when: Callable[[Request], bool] = lambda _: True
    refusal: Refusal | None = None
    request: Callable[[Request], Request] | None = None  # Before the prompt is rendered.
    draft: ReplyChange | None = None  # Before the cap and stop sequences apply.
    reply: ReplyChange | None = None  # After they have, with usage counted.
    wire: WireEdit | None = None


def streamed(request: Request) -> bool:
    return request.stream


def setting(**changes: Any) -> Callable[[Request], Request]:
    return lambda request: replace(request, **changes)


def each_call(change: Callable[[Call], Call]) -> ReplyChange:
    return lambda reply, _: replace(reply, calls=tuple(map(change, reply.calls)))


def finish_as(old: str, new: str) -> ReplyChange:
    return lambda reply, _: replace(reply, finish=new) if reply.finish == old else reply


def extra_prompt_tokens(extra: int) -> ReplyChange:
    return lambda reply, _: replace(reply, usage=replace(reply.usage, prompt=reply.usage.prompt + extra))


def framing(**changes: object) -> WireEdit:
    return lambda wire: vars(wire).update(changes)
