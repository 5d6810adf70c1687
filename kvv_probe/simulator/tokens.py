"""A tokenizer with no vocabulary: it cuts where a BPE pre-tokenizer would, about once per word."""

import json
import re

_CJK = r"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(
    rf"""
      (?:[^\w\r\n]|_)?[^\W\d_{_CJK}]{{1,12}}(?:'[st]\b)?  # a word, with the space or mark before it
    | [{_CJK}]{{1,2}}
    | \d{{1,3}}
    | [ ]?(?:[^\w\s]|_){{1,4}}\n{{0,2}}
    | \s{{1,8}}
    """,
    re.VERBOSE,
)


def split(text: str) -> list[str]:
    """Cut `text` into tokens that join back into it."""
    return _TOKEN.findall(text)


def count(text: str) -> int:
    return len(split(text))


def compact(value: object) -> str:
    """JSON as the model reads and writes it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
