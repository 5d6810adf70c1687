"""Build a small valid instance of a JSON Schema, as constrained decoding would."""

import math
import re
import string
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any
from urllib.parse import unquote

import jsonschema
import referencing

from ..chat import Json

# Patterns are not matched: a runaway one would stall every request.
_Validator = jsonschema.validators.extend(  # type: ignore[no-untyped-call]
    jsonschema.Draft202012Validator, {"pattern": lambda *_: None}
)
# A schema may demand a billion characters. A real model would run into its cap; this one gives up.
_LARGEST_SIZE = 10_000
_MOST_NODES = 50_000
_FORMATS = {
    "date": "2026-01-15",
    "date-time": "2026-01-15T09:30:00Z",
    "email": "ada@example.com",
    "ipv4": "192.0.2.1",
    "time": "09:30:00Z",
    "uri": "https://example.com/",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
}
_TYPE_HINTS = {"properties": "object", "required": "object", "items": "array", "minimum": "number"}
_ATOM = re.compile(r"(\[(?:\\.|[^\]])+\]|\\.|[^^$])(?:\{(\d{1,4})[,\d]*\}|[*+?])?\??")
_GROUP = re.compile(r"(?<!\\)\((?:\?:)?([^()|]*)[^()]*\)(?:\{(\d{1,2})[,\d]*\}|[*+?])?")


class _NoInstanceError(Exception):
    """This branch allows nothing, or only endless recursion, or too much."""


# Schemas come from the client, and a malformed one can trip any of these.
_DEAD_ENDS = (_NoInstanceError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError, re.error)


def minimal(schema: Json) -> Any:
    """The least that satisfies `schema`, or `{}` if nothing is found."""
    try:
        return _Builder(schema).build(schema)
    except _DEAD_ENDS:
        return {}


def complete(given: Json, schema: Json) -> Json:
    """`given`, followed by whatever else the schema requires."""
    least = minimal(schema)
    if not isinstance(least, dict) or (given and ("anyOf" in schema or "oneOf" in schema)):
        return given
    return given | {key: value for key, value in least.items() if key not in given}


def fits(value: object, schema: Json) -> bool:
    try:
        return bool(_Validator(schema, registry=referencing.Registry()).is_valid(value))
    except Exception:  # A malformed schema fails in too many ways to list, and constrains nothing.
        return True


def free_text_properties(schema: Json) -> list[str]:
    """The properties that take any string at all."""
    properties = schema.get("properties")
    return [
        name
        for name, spec in (properties.items() if isinstance(properties, dict) else ())
        if isinstance(spec, dict) and spec.get("type") == "string" and spec.keys() <= {"type", "description"}
    ]


class _Builder:
    """`path` holds the references being expanded, and `nth` varies the items of a unique array."""

    def __init__(self, root: Json) -> None:
        self._root = root
        self._nodes = 0

    def build(self, schema: Json | bool, path: tuple[str, ...] = (), nth: int = 0) -> Any:
        self._nodes += 1
        if schema is False or self._nodes > _MOST_NODES:
            raise _NoInstanceError
        schema = {} if schema is True else dict(schema)
        if reference := schema.pop("$ref", None):
            if reference in path:
                raise _NoInstanceError
            return self.build(_merge(self._resolve(reference), schema), (*path, reference), nth)
        if parts := schema.pop("allOf", None):
            for part in parts:
                schema = _merge(schema, part)
            return self.build(schema, path, nth)
        if branches := schema.pop("anyOf", None) or schema.pop("oneOf", None):
            return self._first(
                [_merge(schema, branch) for branch in branches if branch is not False], path, nth
            )
        if "const" in schema:
            return schema["const"]
        if "enum" in schema:
            return schema["enum"][nth % len(schema["enum"])]
        if isinstance(schema.get("type"), list):
            return self._first([schema | {"type": kind} for kind in schema["type"]], path, nth)
        return self._of_type(schema, path, nth)

    def _first(self, alternatives: list[Json], path: tuple[str, ...], nth: int) -> Any:
        for alternative in alternatives:
            with suppress(_NoInstanceError):
                return self.build(alternative, path, nth)
        raise _NoInstanceError

    def _resolve(self, reference: str) -> Any:
        node: Any = self._root
        for part in unquote(reference.partition("#")[2]).split("/")[1:]:
            node = node[int(part) if isinstance(node, list) else part.replace("~1", "/").replace("~0", "~")]
        return node

    def _of_type(self, schema: Json, path: tuple[str, ...], nth: int) -> Any:
        hinted = next((kind for keyword, kind in _TYPE_HINTS.items() if keyword in schema), "string")
        kind = schema.get("type", hinted)
        if kind == "object":
            return self._object(schema, path, nth)
        if kind == "array":
            prefix, unique = schema.get("prefixItems", []), bool(schema.get("uniqueItems"))
            items = prefix + [schema.get("items", True)] * (_size(schema, "minItems") - len(prefix))
            return [self.build(item, path, index * unique) for index, item in enumerate(items)]
        return _SCALARS[kind](schema, nth)

    def _object(self, schema: Json, path: tuple[str, ...], nth: int) -> Json:
        properties: Json = schema.get("properties") or {}
        names = list(schema.get("required") or ())
        shortfall = max(_size(schema, "minProperties") - len(names), 0)
        spare = [name for name in properties if name not in names] + [f"key{i}" for i in range(shortfall)]
        other: Json | bool = schema.get("additionalProperties", True)
        return {
            name: self.build(properties.get(name, other), path, nth) for name in names + spare[:shortfall]
        }


def _size(schema: Json, keyword: str) -> int:
    return min(int(schema.get(keyword, 0)), _LARGEST_SIZE)


def _merge(first: Json | bool, second: Json | bool) -> Json:
    a, b = (schema if isinstance(schema, dict) else {} for schema in (first, second))
    merged = a | b
    if "properties" in a and "properties" in b:
        ours, theirs = a["properties"], b["properties"]
        merged["properties"] = ours | theirs | {k: _merge(ours[k], theirs[k]) for k in ours if k in theirs}
    if "required" in a and "required" in b:
        merged["required"] = a["required"] + b["required"]
    return merged


def _number(schema: Json, nth: int) -> float:
    """A whole number if one fits, and otherwise the coarsest decimal that does."""
    keywords = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
    bounds = {key: Fraction(str(schema[key])) for key in keywords if key in schema}
    steps = [Fraction(1, 10**digits) for digits in range(1 if schema.get("type") == "integer" else 20)]
    for step in [Fraction(str(schema["multipleOf"]))] if "multipleOf" in schema else steps:
        anchor = math.floor(next(iter(bounds.values()), Fraction(1)) / step)
        fitting = [
            value
            for value in (step * (anchor + offset) for offset in (*range(nth + 2), -1))
            if bounds.get("minimum", value) <= value <= bounds.get("maximum", value)
            and bounds.get("exclusiveMinimum", -math.inf) < value < bounds.get("exclusiveMaximum", math.inf)
        ]
        if fitting:
            value = fitting[nth % len(fitting)]
            return int(value) if value.denominator == 1 else float(value)
    raise _NoInstanceError


def _string(schema: Json, nth: int) -> str:
    shortest = _size(schema, "minLength")
    if "pattern" in schema:
        text = _matching(schema["pattern"])
        return text.ljust(shortest, text[-1:] or "a")
    if schema.get("format") in _FORMATS:
        return _FORMATS[schema["format"]]
    text = f"{nth or ''}example"
    # Counting, unlike padding, does not look like a model stuck in a loop.
    filler = "".join(f" {number}" for number in range(shortest))
    return (text + filler)[: max(shortest, len(text))][: schema.get("maxLength")]


def _matching(pattern: str) -> str:
    """A match for a plain pattern: the first alternative, and the fewest repeats above zero."""
    while group := _GROUP.search(pattern):
        pattern = pattern[: group.start()] + group[1] * int(group[2] or 1) + pattern[group.end() :]
    return "".join(
        next((char for char in string.printable if re.fullmatch(atom, char)), atom[-1]) * int(repeats or 1)
        for atom, repeats in _ATOM.findall(pattern.partition("|")[0])
    )


_SCALARS: dict[str, Callable[[Json, int], object]] = {
    "string": _string,
    "integer": _number,
    "number": _number,
    "boolean": lambda _, nth: nth % 2 == 0,
    "null": lambda _schema, _nth: None,
}
