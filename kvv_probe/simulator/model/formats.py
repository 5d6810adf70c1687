"""Bend an answer to `response_format`, as a grammar would."""

import json
import re

from ..chat import Json, Request
from ..tokens import compact
from . import schemas

_KEY = re.compile(r"(?:\bkey (?:named |called )?['\"`]|键 ?)([A-Za-z_]\w*)")


def shape(answer: str, request: Request) -> str:
    if request.format == "text":
        return answer
    dictated = _first_object(answer) or _first_object(request.task)
    if request.schema is None:
        return compact(dictated or dict.fromkeys(_KEY.findall(request.task) or ["answer"], answer))
    wrapped = dict.fromkeys(schemas.free_text_properties(request.schema)[:1], answer)
    for attempt in filter(None, (dictated, wrapped)):
        value = schemas.complete(attempt, request.schema)
        if schemas.fits(value, request.schema):
            return compact(value)
    return compact(schemas.minimal(request.schema))


def _first_object(text: str) -> Json | None:
    try:
        found: Json = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
    except ValueError:
        return None
    return found
