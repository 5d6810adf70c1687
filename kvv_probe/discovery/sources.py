"""A source says which targets a config entry stands for. The first that takes an entry lists it."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from kvv_probe.catalog.clients import Clients
from kvv_probe.catalog.target import Target
from kvv_probe.discovery.openrouter import OpenRouterSource
from kvv_probe.discovery.static import StaticSource


class Source(Protocol):
    may_change: bool  # Then the daemon asks again from time to time.

    def takes(self, entry: Target, /) -> bool: ...

    async def targets(self, entry: Target) -> list[Target] | None:
        """None if they cannot be listed now."""


SOURCES: tuple[Callable[[Clients], Source], ...] = (OpenRouterSource, StaticSource)


class Discovery:
    def __init__(self, clients: Clients) -> None:
        self._sources = [source(clients) for source in SOURCES]
        # These two are as of the last listing.
        self.unlisted: list[Target] = []
        self.may_change = False

    async def targets(self, entries: list[Target]) -> list[Target]:
        taken = [(next(each for each in self._sources if each.takes(entry)), entry) for entry in entries]
        listings = await asyncio.gather(*(source.targets(entry) for source, entry in taken))
        self.may_change = any(source.may_change for source, _ in taken)
        self.unlisted = [entry for entry, found in zip(entries, listings, strict=True) if found is None]
        # An entry that the user wrote wins over a discovered target of the same name.
        written = {entry.name for entry in entries}
        return [
            target
            for found in listings
            for target in found or ()
            if target.name == target.group or target.name not in written
        ]
