"""JSON as other languages' parsers read it: no NaN, no lone surrogate, no bottomless nesting."""

from typing import Any

from pydantic_core import from_json


def parse(text: str | bytes) -> Any:
    """Raises ValueError, also past 200 levels of nesting."""
    return from_json(text, allow_inf_nan=False, cache_strings="keys")
