"""Questions about a request body, which may be malformed on purpose."""

import re
from typing import Any

from pydantic_core import to_json

from kvv_probe.vocabulary import Json

CAP_FIELDS = ("max_tokens", "max_completion_tokens")
SMALLEST_CAP = 16  # Some hosts refuse less.
# Engines differ by a few tokens in whether markup and the end token count against the cap.
CAP_SLACK = 8
# Every word is at least one token, so word counts bound usage with no tokenizer.
TOKENS_PER_WORD_AT_LEAST = 0.9
# K3's template and effort message cost 86 tokens; tools and formats add a preamble.
TEMPLATE_TOKENS = 130
IMAGE_TOKENS = 400
_DATA_URL = re.compile(rb'"data:image/[^"]*"')


def merge(base: Json, overlay: Json) -> Json:
    merged = dict(base)
    for key, value in overlay.items():
        both_objects = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_objects else value
    return merged


def output_cap(request: Json) -> int:
    """The cap on each choice, or 0 if there is none."""
    return next((request[name] for name in CAP_FIELDS if isinstance(request.get(name), int)), 0)


def offered_tools(request: Json) -> dict[str, Any]:
    """Parameter schemas by tool name, K3's dynamic tools included."""
    holders = [request, *_objects(request.get("messages"))]
    functions = [tool.get("function") for holder in holders for tool in _objects(holder.get("tools"))]
    return {str(function.get("name")): function.get("parameters") or {} for function in _objects(functions)}


def fewest_tokens(*texts: str) -> int:
    return int(sum(len(text.split()) for text in texts) * TOKENS_PER_WORD_AT_LEAST)


def estimate_tokens(text: str) -> int:
    return -(-len(text.encode(errors="replace")) // 4)


def estimate_prompt_tokens(request: Json) -> int:
    prompt = to_json([request.get(key) for key in ("messages", "tools", "response_format")])
    text, images = _DATA_URL.subn(b"", prompt)
    return TEMPLATE_TOKENS + len(text) // 4 + images * IMAGE_TOKENS


def _objects(items: Any) -> list[Json]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
