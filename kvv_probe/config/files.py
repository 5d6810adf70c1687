"""Reads users' files, and says where and why when it cannot."""

import difflib
import io
import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from kvv_probe.errors import InputError

MAX_FILE_BYTES = 8 * 1024 * 1024
MAX_YAML_NODES = 500_000
MAX_YAML_DEPTH = 100
MAX_YAML_CHARACTERS = 16_000_000
LFS_POINTER = "version https://git-lfs"
_YAML_SLIPS = {
    r"^ *\t": "indent with spaces, not tabs",
    r"^\s*```": "remove the Markdown fence",
    r"^[ -]*(\w+:)?[\xa0\u3000]": "replace the non-breaking or wide space with a plain one",
    r"^[ -]*\w+：": "replace the full-width colon with a plain one",
    r"^[ -]*\w+:[^\s/]": "put a space after the colon",
    r"^[ -]*\w+: +([@%`]|\*\s*$)": "put the value in quotes",
    r"^[ -]*\w+: +[^\s'\"{\[#][^#]*: ": "put the value in quotes, as it holds a colon",
}

Model = TypeVar("Model", bound=BaseModel)
Location = Sequence[str | int]


def refuse_unknown_keys(model: type[BaseModel], data: Any) -> Any:
    known = [field.alias or name for name, field in model.model_fields.items()]
    for key in data if isinstance(data, dict) else ():
        if key not in known:
            context = {"key": str(key), "hint": suggest(str(key), known)}
            raise PydanticCustomError("unknown_key", "unknown key; {hint}", context)
    return data


def suggest(name: str, known: Sequence[str]) -> str:
    if close := difflib.get_close_matches(name.lower(), known, n=1):
        return f"did you mean {close[0]}?"
    return f"choose from {', '.join(known[:30]) or 'nothing'}"


class Section(BaseModel):
    """A mapping in a user's file. A typo is an error, never a silent default."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        return refuse_unknown_keys(cls, data)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    if data.startswith(LFS_POINTER.encode()):
        raise InputError(f"{path}: a Git LFS pointer, not the file itself; run `git lfs pull`")
    return data


def read_text(path: Path) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None


class _Loader(yaml.CSafeLoader):
    """YAML as JSON's superset: `off`, `12:30` and dates stay text, and a repeated key is an error."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012 - PyYAML fills this in.

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"{key.value} appears twice", key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]{0,100})",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[-+]?[0-9]+[eE][-+]?[0-9]+",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"^(?:{_pattern})$"), None)


@dataclass(frozen=True)
class Document:
    """A parsed YAML file that remembers its lines."""

    path: Path
    data: dict[str, Any]
    root: yaml.Node | None

    def place(self, location: Location) -> str:
        node, line = self.root, 1
        for part in location:
            if isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
                node = node.value[part]
                line = node.start_mark.line + 1
            elif isinstance(node, yaml.MappingNode):
                for key, value in node.value:
                    if key.value == part:
                        node, line = value, key.start_mark.line + 1
        return f"{self.path}:{line}"

    def error(self, location: Location, problem: str) -> InputError:
        return InputError(f"{self.place(location)}: {problem}")

    def parse(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            lines = [f"{self.place(location)}: {problem}" for location, problem in problems(error)]
            raise InputError("\n".join(lines)) from None


def read_yaml(path: Path) -> Document:
    text = read_text(path)
    with _yaml_errors(path, text):
        _refuse_oversized(path, text)
        loader = _Loader(text)
        root = loader.get_single_node()
        data = loader.construct_document(root) if root else None
    if not isinstance(data, dict | None):
        raise InputError(f"{path}:1: expected `key: value` lines at the top level")
    return Document(path, data or {}, root)


@contextmanager
def _yaml_errors(path: Path, text: str) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"{error.problem} {error.context or ''}".strip()
        # YAML often reports a mistake on the line after it.
        lines = text.split("\n")
        for number in (line, line - 1) if 1 < line <= len(lines) else (line,):
            if slip := _slip_in("".join(lines[number - 1 : number])):
                line, problem = number, f"{slip} ({problem})"
                break
        raise InputError(f"{path}:{line}: not valid YAML: {problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None


def _slip_in(line: str) -> str | None:
    return next((advice for pattern, advice in _YAML_SLIPS.items() if re.search(pattern, line)), None)


@dataclass
class _Size:
    nodes: int = 1
    characters: int = 0
    depth: int = 0


def _refuse_oversized(path: Path, text: str) -> None:
    """Measures the document as aliases would expand it, before anything recurses over it."""
    whole = _Size(nodes=0)
    anchored: dict[str | None, _Size] = {}
    open_collections: list[tuple[str | None, _Size]] = []  # Each with the counts before it, and its depth.
    for event in yaml.parse(text, _Loader):
        size = _Size(nodes=0)
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, _Size(whole.nodes, whole.characters)))
            anchored[event.anchor] = _Size(MAX_YAML_NODES)  # An alias inside it would expand for ever.
            size = _Size()
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            size.depth = start.depth + 1
            anchored[anchor] = _Size(
                whole.nodes - start.nodes, whole.characters - start.characters, size.depth
            )
        elif isinstance(event, yaml.ScalarEvent):
            size = anchored[event.anchor] = _Size(characters=len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            size = anchored.get(event.anchor, size)
        whole.nodes += size.nodes
        whole.characters += size.characters
        whole.depth = len(open_collections) + size.depth
        for _, holder in open_collections[-1:]:
            holder.depth = max(holder.depth, size.depth)
        if limit := _limit_passed(whole):
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise InputError(f"{path}:{line}: over the limit of {limit}, counting each alias in full")


def _limit_passed(size: _Size) -> str | None:
    if size.nodes > MAX_YAML_NODES:
        return f"{MAX_YAML_NODES:,} values"
    if size.characters > MAX_YAML_CHARACTERS:
        return f"{MAX_YAML_CHARACTERS:,} characters"
    return f"{MAX_YAML_DEPTH} levels" if size.depth > MAX_YAML_DEPTH else None


def problems(error: ValidationError) -> list[tuple[Location, str]]:
    """Each fault with its location. Values are left out, since one may be a secret."""
    return [_problem(details) for details in error.errors()[:20]]


def _problem(details: ErrorDetails) -> tuple[Location, str]:
    location = [part for part in details["loc"] if "[" not in str(part)]
    if details["type"] == "unknown_key":
        location.append(details["ctx"]["key"])
    message = {
        "missing": "this key is required",
        "model_type": "expected `key: value` lines here",
        "tuple_type": "expected a list, such as [a, b]",
    }.get(details["type"], details["msg"].removeprefix("Value error, "))
    if details["input"] is None and details["type"].endswith("_type"):
        message = "has no value; give it one, or remove the key"
    elif marks := re.search(r"\[\\w([^]]+)\][^[]*$", details.get("ctx", {}).get("pattern", "")):
        message = f"use a short name of plain letters, digits and any of '_{marks[1]}'"
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    return location, f"{path}: {message}" if path else message
