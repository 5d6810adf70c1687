"""A benchmark's items by position, in an order that every endpoint and every run shares."""

import asyncio
import hashlib
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from pydantic import TypeAdapter

from kvv_probe.benchmarks import unpack
from kvv_probe.benchmarks.item import Item
from kvv_probe.benchmarks.process import run_program
from kvv_probe.benchmarks.table import BENCHMARKS, HubFiles
from kvv_probe.benchmarks.unpack import INDEX, Index, IndexEntry, file_name, find_files
from kvv_probe.config.benchmarks import BenchmarkName
from kvv_probe.errors import InputError
from kvv_probe.vocabulary import Json
from kvv_probe.wire.request import Request
from kvv_probe.wire.tokens import estimate_prompt_tokens

GENERATED_RUN_ITEMS = 100

Drawn = tuple[Item, list[Json]]  # An item, and the chat history that comes before it.

_unpacking: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()


@dataclass(frozen=True)
class GeneratedSet:
    make: Callable[[int], Item]
    identity: str
    problems: Sequence[str] = ()

    def size(self, limit: int | None) -> int:
        return limit or GENERATED_RUN_ITEMS

    def entry(self, position: int) -> IndexEntry:
        first = self.make(0)  # Generated items are all about the same size.
        return IndexEntry(
            str(position), first.category, estimate_prompt_tokens(Request((first.as_message(),)))
        )

    def draw(self, position: int) -> Drawn:
        return self.make(position), []


@dataclass(frozen=True)
class UnpackedSet:
    folder: Path
    entries: Sequence[IndexEntry]
    problems: Sequence[str]

    @property
    def identity(self) -> str:
        return self.folder.name

    def size(self, limit: int | None) -> int:
        return min(len(self.entries), limit or len(self.entries))

    def entry(self, position: int) -> IndexEntry:
        return self.entries[position % len(self.entries)]

    def draw(self, position: int) -> Drawn:
        try:
            written = (self.folder / file_name("item", self.entry(position).id)).read_bytes()
            item = TypeAdapter(Item).validate_json(written)
            chat = (self.folder / file_name("chat", item.chat)).read_bytes() if item.chat else b"[]"
            return item, json.loads(chat)
        except (OSError, ValueError):
            raise _damaged(self.folder) from None


Dataset = GeneratedSet | UnpackedSet


async def open_dataset(name: BenchmarkName, folder: Path | None, state_dir: Path) -> Dataset:
    """Unpacks `folder`, or else a download, unless that was done before."""
    source = BENCHMARKS[name].source
    if not isinstance(source, HubFiles):
        return GeneratedSet(source, name)
    version = await asyncio.to_thread(_version, source, folder) if folder else "hub"
    cache = state_dir / "benchmarks" / f"{name}-{version}"
    async with _unpacking.setdefault(cache, asyncio.Lock()):
        if not (cache / INDEX).exists():
            arguments = [sys.executable, "-m", unpack.__name__, name, cache, *filter(None, [folder])]
            status, output = await run_program(list(map(str, arguments)), with_stderr=False)
            if status:
                raise InputError(f"{name}: {output or f'unpacking ended with status {status}'}")
    return await asyncio.to_thread(_read_index, cache)


def balanced_order(entries: Sequence[IndexEntry]) -> list[IndexEntry]:
    """Shuffled, with each category spread evenly, so that any stretch has the mix of the whole set."""
    by_category = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: _stable_random(entry.id)):
        by_category[entry.category].append(entry)
    places = {
        entry: (rank + _stable_random(category)) / len(members)
        for category, members in by_category.items()
        for rank, entry in enumerate(members)
    }
    return sorted(places, key=places.__getitem__)


def _stable_random(key: str) -> float:
    """A hash from 0 to 1, which unlike `random` is the same in every release of Python."""
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:6]) / 2**48


def _version(source: HubFiles, folder: Path) -> str:
    stats = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in find_files(source, folder)]
    return hashlib.sha256(repr(stats).encode()).hexdigest()[:12]


def _read_index(cache: Path) -> UnpackedSet:
    try:
        index = TypeAdapter(Index).validate_json((cache / INDEX).read_bytes())
    except (OSError, ValueError):
        raise _damaged(cache) from None
    return UnpackedSet(cache, balanced_order(index.entries), index.problems)


def _damaged(cache: Path) -> InputError:
    return InputError(f"{cache}: this cache is damaged; delete the folder, and it will be made again")
