"""Grades a reply whose answer is one number, however it is typeset."""

import re
from fractions import Fraction

from kvv_probe.benchmarks.item import Item
from kvv_probe.benchmarks.score import UNPARSED, Mark

_BOXED = re.compile(r"\\(?:boxed|fbox)\s?\{((?:[^{}]|\{(?:[^{}]|\{[^{}]{0,99}\}){0,99}\}){1,200})\}")
_STATED = re.compile(r"answer[*_ ]{0,4}(?::|is\b:?)[\s*_`$\\(\[]{0,20}([-−]?\d[\d,./]{0,40})", re.IGNORECASE)
_FRACTION = re.compile(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}")
_TYPESETTING = re.compile(r"\\(?:text|math)[a-z]*|\^\{?\\circ|\\[,;! ]|[\s{}$,°]")


def grade(item: Item, reply: str) -> Mark:
    """Grades the last boxed answer or, if there is no box, the last stated one."""
    if not (given := _BOXED.findall(reply) or _STATED.findall(reply)):
        return UNPARSED
    return Mark(float(read_number(given[-1]) == read_number(item.answers[0])))


def read_number(written: str) -> Fraction | None:
    value = _FRACTION.sub(r"\1/\2", written.rpartition("=")[2])
    value = _TYPESETTING.sub("", value).replace("−", "-").rstrip(".")
    return Fraction(value) if re.fullmatch(r"-?\d{1,99}(\.\d{1,99}|/[1-9]\d{0,99})?", value) else None
