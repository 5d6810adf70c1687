"""One question, in the shape that all benchmarks share."""

from dataclasses import dataclass

from pydantic import ConfigDict, with_config

from kvv_probe.vocabulary import Json
from kvv_probe.wire.request import ImagePart, Message, TextPart


@with_config(ConfigDict(extra="forbid"))  # Cached on disk, where a renamed field must not be dropped.
@dataclass(frozen=True, slots=True)
class Item:
    id: str
    category: str
    prompt: str
    answers: tuple[str, ...]  # The accepted answers, or a judge's rubric.
    images: tuple[str, ...] = ()  # Data URLs.
    options: tuple[str, ...] = ()
    chat: str | None = None  # The id of the Chat that comes before the prompt.

    def as_message(self) -> Message:
        images = [ImagePart(url) for url in self.images]
        return Message("user", (*images, TextPart(self.prompt)) if images else self.prompt)


@dataclass(frozen=True, slots=True)
class Chat:
    """A history that many items ask about."""

    id: str
    messages: list[Json]
