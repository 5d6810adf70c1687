"""Everything that is read from the user's files, loaded together so that a reload is all or nothing."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from kvv_probe.catalog.catalog import load_catalog
from kvv_probe.catalog.target import Target, resolve_targets
from kvv_probe.config.settings import Settings, load_settings
from kvv_probe.store.pinned import PinnedBaselines, read_pinned


class Shard(NamedTuple):
    number: int = 0
    of: int = 1

    def owns(self, name: str) -> bool:
        """By rendezvous hashing, so that adding a shard moves only the endpoints that it takes."""
        bids = (hashlib.sha256(f"{number} {name}".encode()).digest() for number in range(self.of))
        return max(enumerate(bids), key=lambda bid: bid[1])[0] == self.number


@dataclass(frozen=True)
class Setup:
    settings: Settings
    targets: list[Target]
    pinned: PinnedBaselines | None = None


def load_setup(config: Path | None, shard: Shard | None = None) -> Setup:
    settings = load_settings(config)
    targets = [
        t for t in resolve_targets(settings, load_catalog(settings)) if not shard or shard.owns(t.name)
    ]
    pinned = settings.detection.pinned_baselines
    return Setup(settings, targets, read_pinned(pinned) if pinned else None)


def source_files(settings: Settings) -> set[Path]:
    """The files and folders whose change calls for a reload."""
    cases, pinned = settings.kvv_cases, settings.detection.pinned_baselines
    return {
        *settings.packs,
        *cases.prompt_tokens,
        *cases.schemas,
        *_secret_files(settings),
        *filter(None, [pinned]),
    }


def _secret_files(section: BaseModel) -> Iterator[Path]:
    for key, value in section:
        if isinstance(value, Path) and key.endswith("_file"):
            yield value
        for part in value if isinstance(value, tuple) else (value,):
            if isinstance(part, BaseModel):
                yield from _secret_files(part)


def stamps(paths: set[Path]) -> dict[Path, tuple[int, ...]]:
    """Follows links afresh each time, so a Kubernetes volume's symlink swap shows as a change."""
    found: dict[Path, tuple[int, ...]] = {}
    for path in paths:
        try:
            for file in [each for each in path.rglob("*") if each.is_file()] if path.is_dir() else [path]:
                status = file.stat()
                found[file] = (status.st_ino, status.st_mtime_ns, status.st_size)
        except OSError:
            found[path] = ()
    return found
