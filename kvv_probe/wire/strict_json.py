"""JSON as other languages' parsers read it: no NaN, no lone surrogate, no bottomless nesting."""

import json
import math
import re
from functools import partial
from typing import Any

from pydantic_core import from_json

# Shallow enough to validate against a recursive schema without running out of stack.
MAX_DEPTH = 64
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")
_decode = partial(from_json, allow_inf_nan=False, cache_strings="keys")


def parse(text: str | bytes) -> Any:
    """Raises ValueError, also for nesting past the limit and for a number such as 1e999."""
    value = _decode(text)
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        if any(type(item) is float and math.isinf(item) for item in level):
            raise ValueError("a number is out of range")
        holders = (
            item.values() if type(item) is dict else item for item in level if type(item) in (dict, list)
        )
        if not (level := [item for holder in holders for item in holder]):
            return value
    raise ValueError(f"nested over {MAX_DEPTH} levels deep")


def parse_frame(data: bytes) -> Any:
    """Keeps half a surrogate pair or an invalid byte in its string, as the next delta may complete it."""
    try:
        return _decode(data)
    except ValueError:
        _decode(_SURROGATE_ESCAPE.sub(r"\\ufffd", data.decode(errors="replace")))  # Any other fault raises.
        return json.loads(data.decode(errors="surrogateescape"))
