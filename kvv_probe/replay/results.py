"""One endpoint's output folder. Its `results.jsonl` is also the journal from which a run resumes."""

import fcntl
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pydantic import TypeAdapter
from pydantic_core import to_json

from kvv_probe.catalog.target import Target
from kvv_probe.config.secrets import redact
from kvv_probe.errors import InputError
from kvv_probe.replay.answer import Answer, Answers
from kvv_probe.replay.lines import MAX_LINE_BYTES, Line, read_lines
from kvv_probe.replay.traffic import Traffic, digest_of
from kvv_probe.vocabulary import Json

MAX_ROW_BYTES = 4 * MAX_LINE_BYTES  # A request, and its reply.
RESULTS, SUMMARY, ORIGIN = "results.jsonl", "summary.json", "origin.json"
_WAY_OUT = "choose another --output, or pass --restart to discard these results"
_ANSWER = TypeAdapter(Answer)


class Results:
    def __init__(self, target: Target, folder: Path, journal: BinaryIO, answers: Answers) -> None:
        self.target, self.folder, self.answers = target, folder, answers
        self._journal = journal

    def add(self, row: Json, answer: Answer) -> None:
        offset = self._journal.seek(0, os.SEEK_END)
        self._journal.writelines([to_json(row), b"\n"])
        self._journal.flush()
        self.answers.put(row["data_index"], offset, answer)

    def finish(self, summary: Json) -> None:
        """Leaves one row for each request, in the traffic's order. Nothing can be added afterwards."""
        with _replacing(self.folder / RESULTS) as file:
            for offset in self.answers.offsets():
                self._journal.seek(offset)
                file.write(self._journal.readline())
        write_json(self.folder / SUMMARY, summary)


def folder_of(output: Path, name: str) -> Path:
    plain = re.sub(r"[^\w.@-]", "_", name)
    # `a/b` and `a:b` must not share a folder.
    return output / (name if plain == name else f"{plain}-{digest_of(name)[:6]}")


def write_json(path: Path, value: Json) -> None:
    with _replacing(path) as file:
        file.write(to_json(value, indent=2) + b"\n")


def saved_answers(folder: Path, target: Target, traffic: Traffic) -> Answers:
    """Those of earlier runs, provided that they came from this endpoint and these requests."""
    answers, path = Answers(), folder / RESULTS
    if not (path.exists() and path.stat().st_size):
        return answers
    _check_origin(folder, _origin(target, traffic))
    with path.open("rb") as file:
        for line in read_lines(file, MAX_ROW_BYTES):
            try:
                index, digest, answer = _read_row(line)
            except (ValueError, KeyError, TypeError):
                continue  # Torn by a crash, so its request is sent again.
            if not (entry := traffic.at_line(index)) or entry.digest != digest:
                raise InputError(
                    f"{path}: made from other traffic, as line {index} of {traffic.path} differs; {_WAY_OUT}"
                )
            answers.put(index, line.offset, answer)
    return answers


@contextmanager
def open_results(
    folder: Path, target: Target, traffic: Traffic, answers: Answers, *, restart: bool
) -> Iterator[Results]:
    folder.mkdir(mode=0o700, exist_ok=True)  # The rows hold the traffic.
    with (folder / RESULTS).open("a+b") as journal:
        if restart:
            journal.truncate(0)
        (folder / SUMMARY).unlink(missing_ok=True)
        write_json(folder / ORIGIN, _origin(target, traffic))
        if (size := journal.seek(0, os.SEEK_END)) and os.pread(journal.fileno(), 1, size - 1) != b"\n":
            journal.write(b"\n")
        yield Results(target, folder, journal, answers)


@contextmanager
def claim(output: Path) -> Iterator[None]:
    """Keeps a second replay out of the folder."""
    if output.is_file():
        raise InputError(f"{output}: not a folder; choose another --output")
    output.mkdir(parents=True, exist_ok=True)
    with (output / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{output}: another replay is writing here; choose another --output") from None
        yield


def _read_row(line: Line) -> tuple[int, str, Answer]:
    row = line.parse()
    ours = row["kvv_probe"]
    return int(row["data_index"]), ours["digest"], _ANSWER.validate_python(ours["answer"])


def _origin(target: Target, traffic: Traffic) -> Json:
    endpoint = target.endpoint
    plain_headers = {k: v for k, v in endpoint.headers.items() if k not in endpoint.secret_header_names}
    return {
        "base_url": redact(endpoint.base_url),
        "model": endpoint.model,
        "provider": endpoint.provider,
        "extra_body": digest_of(endpoint.extra_body),
        "headers": digest_of(plain_headers),
        "--max-tokens": traffic.max_tokens,
        "--extra-body": digest_of(traffic.extra_body) if traffic.extra_body else None,  # As if absent.
    }


def _check_origin(folder: Path, origin: Json) -> None:
    try:
        saved = dict(json.loads((folder / ORIGIN).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise InputError(f"{folder / RESULTS}: no {ORIGIN} says where it came from; {_WAY_OUT}") from None
    if changed := [key for key, value in origin.items() if saved.get(key) != value]:
        raise InputError(f"{folder / RESULTS}: made with another {' and '.join(changed)}; {_WAY_OUT}")


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_suffix(".draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
