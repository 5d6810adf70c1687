"""Turns a published data set into one small file per item, and an index.

It runs as a process of its own, so that the daemon holds neither pyarrow nor a data set, and can end a
download at shutdown. Afterwards any item can be read without touching the others.
"""

import fcntl
import hashlib
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_json

from kvv_probe.benchmarks.item import Chat
from kvv_probe.benchmarks.rows import NEEDS_EXTRA, read_rows
from kvv_probe.benchmarks.table import BENCHMARKS, HubFiles
from kvv_probe.config.benchmarks import BenchmarkName
from kvv_probe.errors import InputError
from kvv_probe.wire.protocols.chat import decode_message
from kvv_probe.wire.request import Request
from kvv_probe.wire.tokens import estimate_prompt_tokens

INDEX = "index.json"


class IndexEntry(NamedTuple):
    id: str
    category: str
    prompt_tokens: int


@dataclass(frozen=True)
class Index:
    entries: list[IndexEntry]
    problems: list[str]


def file_name(kind: str, key: str) -> str:
    return f"{kind}-{hashlib.sha256(key.encode()).hexdigest()[:20]}.json"


def find_files(source: HubFiles, folder: Path) -> list[Path]:
    for pattern in (f"**/{source.files}", Path(source.files).name, f"**/{source.kvv_files or source.files}"):
        if files := sorted(file for file in folder.glob(pattern) if file.is_file()):
            return files
    raise InputError(f"{folder}: holds no {source.files}; fetch it with {_fetch_command(source)}")


def unpack(source: HubFiles, folder: Path | None, destination: Path) -> None:
    """Reads `folder`, or else downloads. The index is written last, and marks the work as done."""
    destination.mkdir(parents=True, exist_ok=True)
    with (destination / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (destination / INDEX).exists():
            return
        downloads = destination / "download"
        index = _write_items(source, find_files(source, folder or _download(source, downloads)), destination)
        (partial := destination / "partial").write_bytes(to_json(index))
        partial.replace(destination / INDEX)
        shutil.rmtree(downloads, ignore_errors=True)


def _write_items(source: HubFiles, files: list[Path], destination: Path) -> Index:
    problems: list[str] = []
    chat_tokens: dict[str | None, int] = {None: 0}
    found: dict[str, tuple[IndexEntry, str | None]] = {}
    for piece in read_rows(files, source.convert, problems):
        if isinstance(piece, Chat):
            (destination / file_name("chat", piece.id)).write_bytes(to_json(piece.messages))
            chat_tokens[piece.id] = estimate_prompt_tokens(
                Request(tuple(map(decode_message, piece.messages)))
            )
        elif piece.id in found:
            problems.append(f"item {piece.id} appears twice; the first is kept")
        else:
            (destination / file_name("item", piece.id)).write_bytes(to_json(piece))
            tokens = estimate_prompt_tokens(Request((piece.as_message(),)))
            found[piece.id] = IndexEntry(piece.id, piece.category, tokens), piece.chat
    entries = []
    for entry, chat in found.values():
        if chat in chat_tokens:
            entries.append(entry._replace(prompt_tokens=entry.prompt_tokens + chat_tokens[chat]))
        else:
            problems.append(f"item {entry.id}: skipped, as its chat is missing")
    if not entries:
        raise InputError("\n".join([f"{files[0].parent}: holds no usable item", *problems[:3]]))
    return Index(entries, problems)


def _download(source: HubFiles, folder: Path) -> Path:
    try:
        from huggingface_hub import HfApi
    except ImportError:
        raise InputError(NEEDS_EXTRA) from None
    try:
        HfApi().snapshot_download(
            source.repository, repo_type="dataset", allow_patterns=source.files, local_dir=folder
        )
    except Exception as error:  # The hub's errors share no base class, and vary with its HTTP library.
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"could not download {source.repository} ({cause}); fetch it with {_fetch_command(source)}"
        ) from None
    return folder


def _fetch_command(source: HubFiles) -> str:
    return (
        f"`hf download {source.repository} --repo-type dataset --include '{source.files}' --local-dir FOLDER`"
        " and name that folder under `benchmarks.data` or in --data"
    )


def main(name: str, destination: str, folder: str | None = None) -> None:
    source = BENCHMARKS[BenchmarkName(name)].source
    assert isinstance(source, HubFiles)
    try:
        unpack(source, Path(folder) if folder else None, Path(destination))
    except (InputError, OSError) as error:
        print(error)
        sys.exit(2)


if __name__ == "__main__":
    main(*sys.argv[1:])
