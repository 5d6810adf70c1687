"""Makes a provider's text safe to keep and to show."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from contextlib import suppress

from kvv_probe.config.secrets import REDACTED, blank, redact_parts, secret_positions

# All but the tab and the newline, and the characters that reorder text or hide in it.
_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff]"
)
# Not a parser, since the bodies that matter most are broken, or cut in the middle of a frame.
_STRING_FIELD = re.compile(r'"(\w+)"\s*:\s*"([^"\\\n]*(?:\\.[^"\\\n]*)*)"?')
_INDEX = re.compile(r'"index"\s*:\s*(\d+)')
_LOGPROB_TOKEN = re.compile(r'("token"\s*:\s*)"[^"\\\n]*(?:\\.[^"\\\n]*)*"?')
_LOGPROB_BYTES = re.compile(r'("bytes"\s*:\s*)\[[\d,\s]*\]?')
# What a model writes may go on from one of these in another.
_OUTPUT_FIELDS = frozenset({"content", "reasoning", "reasoning_content", "text", "arguments"})

_Span = tuple[int, int]  # Of a string's value in the body, between its quotes.


def spell_out(text: str) -> str:
    """Writes control characters as escapes, so that neither a terminal nor a browser obeys them."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def redact_body(raw: str) -> str:
    """Without secrets, even those that JSON escapes hide or that a stream spreads over its frames."""
    values, series = _strings(raw)
    hidden: defaultdict[_Span, set[int]] = defaultdict(set)
    for spans in series:
        pieces = [values[span] for span in spans]
        # Ids and names are repeated in every frame, and one look at them is enough.
        if not (secret_positions(pieces[0]) or len(set(pieces)) > 1):
            continue
        positions, start = secret_positions("".join(pieces)), 0
        for span, piece in zip(spans, pieces, strict=True) if positions else ():
            if inside := {at for at in range(len(piece)) if start + at in positions}:
                # -1 says that the secret began in an earlier piece, which has the mark.
                hidden[span] |= inside | ({-1} if start - 1 in positions else set())
            start += len(piece)
    for (start, end), positions in sorted(hidden.items(), reverse=True):
        raw = raw[:start] + json.dumps(blank(values[start, end], positions))[1:-1] + raw[end:]
    if hidden:  # Logprobs spell the text again, a token at a time and among its alternatives.
        raw = _LOGPROB_BYTES.sub(r"\1[]", _LOGPROB_TOKEN.sub(rf'\1"{REDACTED}"', raw))
    return redact_parts(raw)


def _strings(raw: str) -> tuple[dict[_Span, str], set[tuple[_Span, ...]]]:
    """Each string field's value, and each series of them that a reader could join."""
    values: dict[_Span, str] = {}
    series: defaultdict[Hashable, list[_Span]] = defaultdict(list)
    for line in re.finditer(r".+", raw):
        indexes, seen = tuple(_INDEX.findall(line[0])), Counter[str]()
        for field in _STRING_FIELD.finditer(raw, *line.span()):
            name, span = field[1], field.span(2)
            values[span] = _unescaped(field[2])
            series[name].append(span)
            if name in _OUTPUT_FIELDS:
                seen[name] += 1
                series[name, indexes, seen[name]].append(span)  # Parallel calls and choices take turns.
                series[_OUTPUT_FIELDS].append(span)
    return values, set(map(tuple, series.values()))


def _unescaped(literal: str) -> str:
    if "\\" in literal:
        with suppress(ValueError):
            return str(json.loads(f'"{literal}"', strict=False))
    return literal
