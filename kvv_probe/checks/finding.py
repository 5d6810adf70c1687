import json
from dataclasses import dataclass
from typing import Any

from kvv_probe.config.secrets import redact, redact_parts
from kvv_probe.vocabulary import Reason

MAX_QUOTE = 240


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that did not hold. `got` may quote the provider, so it is untrusted text."""

    reason: Reason
    expected: str
    got: str

    def __str__(self) -> str:
        return f"expected {self.expected}, got {self.got}"


def quote(value: Any, around: int = 0) -> str:
    """A value as short one-line JSON, from a little before the character at `around`."""
    text = json.dumps(redact(value), ensure_ascii=False)
    start = max(0, around - MAX_QUOTE // 3) if len(text) > MAX_QUOTE else 0
    end = start + MAX_QUOTE
    return ("…" if start else "") + redact_parts(text[start:end]) + ("…" if end < len(text) else "")
