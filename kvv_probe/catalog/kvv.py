"""Loads KVV's own case files, as they are."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pydantic import BaseModel, Field, JsonValue, ValidationError
from yarl import URL

from kvv_probe.catalog import kvv_schemas
from kvv_probe.catalog.draw import png_data_url
from kvv_probe.catalog.format import Lane, Step
from kvv_probe.catalog.probe import Probe
from kvv_probe.config.files import problems, read_bytes, read_text
from kvv_probe.config.settings import KvvCases
from kvv_probe.config.values import Name
from kvv_probe.errors import InputError
from kvv_probe.vocabulary import Json, Signal
from kvv_probe.wire import strict_json
from kvv_probe.wire.protocols.chat import CAP_FIELDS
from kvv_probe.wire.think import Thinking

TOKENS_SUITE = "kvv_prompt_tokens"
TINY_CAP = 16
MAX_CASES = 5000
MAX_IMAGE_SIDE = 4096
# These fields of a case are replaced by our own model, effort, cap and stream settings.
_REPLACED_FIELDS = {"messages", "model", "stream", "stream_options", "reasoning_effort", *CAP_FIELDS}
_EFFORTS = {
    None: Thinking.UNSET,
    "none": Thinking.OFF,
    "low": Thinking.LOW,
    "high": Thinking.HIGH,
    "max": Thinking.MAX,
}


class _TokenCase(BaseModel):
    id: Name
    description: str = ""
    request: dict[str, JsonValue]
    expected_prompt_tokens: int = Field(ge=0, strict=True)


def read_cases(cases: KvvCases) -> Iterator[tuple[str, list[Probe]]]:
    """Yields each case's location, and its probes."""
    for path in cases.prompt_tokens:
        # KVV leaves its partial-prefill cases out unless they are asked for by name, and so do we.
        for file in _files(path, "*.jsonl", leave_out="*.partial.jsonl"):
            for line, text in _lines(file):
                with _blamed_on(file, line):
                    yield f"{file}:{line}", [_token_probe(_parse(text), file.parent / "images")]
    for path in cases.schemas:
        for file in _files(path, "**/valid.jsonl"):
            folder = re.sub(r"[^\w-]", "_", file.resolve().parent.name)
            for line, text in _lines(file):
                with _blamed_on(file, line):
                    yield f"{file}:{line}", kvv_schemas.probes(_parse(text), folder, line)


def _files(path: Path, pattern: str, leave_out: str = ".*") -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [file for file in sorted(path.glob(pattern)) if not (file.match(leave_out) or file.match(".*"))]
    if not files:
        raise InputError(f"{path}: holds no {pattern.removeprefix('**/')} file; check `kvv_cases`")
    return files


def _lines(file: Path) -> list[tuple[int, str]]:
    lines = [(number, text) for number, text in enumerate(read_text(file).split("\n"), 1) if text.strip()]
    if len(lines) > MAX_CASES:
        raise InputError(f"{file}: over the limit of {MAX_CASES:,} cases")
    return lines


@contextmanager
def _blamed_on(file: Path, line: int) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InputError(f"{file}:{line}: {problems(error)[0][1]}") from None
    except (ValueError, InputError) as error:
        raise InputError(f"{file}:{line}: {error}") from None


def _parse(text: str) -> Any:
    try:
        return strict_json.parse(text)
    except ValueError as error:
        raise ValueError(f"expected one JSON value a line: {str(error).replace('line 1 ', '')}") from None


def _token_probe(written: Any, images: Path) -> Probe:
    case = _TokenCase.model_validate(written)
    effort = case.request.get("reasoning_effort")
    if not isinstance(effort, str | None) or effort not in _EFFORTS:
        raise ValueError("request.reasoning_effort: choose from none, low, high, max")
    if not (messages := case.request.get("messages")):
        raise ValueError("request.messages: list at least one message")
    with_images = _with_images(messages, images)
    step: Json = {
        "messages": with_images,
        "thinking": _EFFORTS[effort],
        "request": {key: value for key, value in case.request.items() if key not in _REPLACED_FIELDS},
        "max_tokens": TINY_CAP,
        "expect": {"prompt_tokens": {"count": case.expected_prompt_tokens}},
    }
    Step.model_validate(step)
    needs = {
        "known_token_counts": True,
        "thinking_off": effort == "none",
        "thinking_effort": effort in ("low", "high"),  # With no effort named, K3 counts as at `max`.
        "vision": with_images != messages,
    }
    return Probe(
        id=f"{TOKENS_SUITE}.{case.id}.stream",
        suite=TOKENS_SUITE,
        signal=Signal.PROMPT_TOKENS,
        lane=Lane.REST,
        streamed=True,
        templates=(step,),
        description=case.description,
        needs=frozenset(name for name, needed in needs.items() if needed),
        literal=True,
    )


def _with_images(value: Any, images: Path) -> Any:
    match value:
        case {"url": str(url)} if url.startswith("fixture://"):
            return {**value, "url": _fixture(url, images)}
        case dict():
            return {key: _with_images(item, images) for key, item in value.items()}
        case list():
            return [_with_images(item, images) for item in value]
    return value


def _fixture(url: str, images: Path) -> str:
    name, _, query = url.removeprefix("fixture://").partition("?")
    sides = [URL(f"?{query}").query.get(side, "") for side in ("width", "height")]
    if not re.fullmatch(r"\w[\w. -]*", unquote(name)):
        raise ValueError(f"{url}: name a file that lies directly in {images}")
    if not all(side.isdecimal() and 1 <= int(side) <= MAX_IMAGE_SIDE for side in sides):
        raise ValueError(f"{url}: give a width and a height from 1 to {MAX_IMAGE_SIDE}")
    return _resized(read_bytes(images / unquote(name)), *map(int, sides))


@lru_cache(maxsize=64)
def _resized(png: bytes, width: int, height: int) -> str:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(png), formats=["PNG"]) as source:
            return png_data_url(source.convert("RGB").resize((width, height), Image.Resampling.NEAREST))
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise ValueError("the file that fixture:// names is not a readable PNG image") from None
