"""One question, in the shape that all benchmarks share."""

from dataclasses import dataclass

from kvv_probe.vocabulary import Json


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    category: str
    prompt: str
    answers: tuple[str, ...]  # Those accepted, or a judge's rubric.
    images: tuple[str, ...] = ()  # Data URLs.
    options: tuple[str, ...] = ()
    chat: str | None = None  # The id of the Chat that comes before the prompt.

    def as_message(self) -> Json:
        parts = [{"type": "image_url", "image_url": {"url": url}} for url in self.images]
        content = [*parts, {"type": "text", "text": self.prompt}] if parts else self.prompt
        return {"role": "user", "content": content}


@dataclass(frozen=True, slots=True)
class Chat:
    """A history that many items ask about."""

    id: str
    messages: list[Json]
