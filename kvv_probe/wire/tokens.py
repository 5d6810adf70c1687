"""Estimates token counts without a tokenizer."""

import re

from pydantic_core import to_json

from kvv_probe.wire.protocols.chat import encode_prompt
from kvv_probe.wire.request import Request

# Every word is at least one token, so word counts bound usage with no tokenizer.
TOKENS_PER_WORD_AT_LEAST = 0.9
# K3's template and effort message cost 86 tokens; tools and formats add a preamble.
TEMPLATE_TOKENS = 130
IMAGE_TOKENS = 400
_DATA_URL = re.compile(rb'"data:image/[^"]*"')


def fewest_tokens(*texts: str) -> int:
    return int(sum(len(text.split()) for text in texts) * TOKENS_PER_WORD_AT_LEAST)


def estimate_tokens(text: str) -> int:
    return -(-len(text.encode(errors="replace")) // 4)


def estimate_prompt_tokens(request: Request) -> int:
    """From the prompt's size as Chat Completions JSON, whichever protocol will carry it."""
    text, images = _DATA_URL.subn(b"", to_json(encode_prompt(request)))
    return TEMPLATE_TOKENS + len(text) // 4 + images * IMAGE_TOKENS
