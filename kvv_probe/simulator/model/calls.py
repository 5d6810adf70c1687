"""Decide which tools to call next, and with what."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from ..chat import Call, Json, Request, Tool
from ..tokens import compact
from . import memory, schemas
from .answers import ECHO

_STEP = re.compile(
    r"(?P<negated>(?:not|never|n't) )?(?P<then>\b(?:then|next|after that|finally),? )?"
    r"\bcall (?:the )?(?:tool |function )?`?(?P<name>[\w.-]*\w)`?"
    r"(?P<dictated>[a-z ,]{0,30} with [a-z ]{0,30}:?\s*(?=\{))?",
    re.I,
)
_PLACEHOLDER = re.compile(r'"?<(the code[^<>]{0,300})>"?', re.I)
_TOGETHER = re.compile(r"in parallel|at once|in (?:one|the same|a single) (?:turn|reply|response)", re.I)
_NO_TOOLS = re.compile(r"(?:not|n't|never|without) (?:us|call)(?:e|ing)?\b|不应使用|不要使用", re.I)
_PLACES = re.compile(r"\b(?:in|for) ([A-Z]\w+(?:(?: |, |,? and (?:in )?)[A-Z]\w+)*)")
_VAGUE_WORDS = frozenset({"get", "set", "the", "for", "run", "look", "lookup", "fetch", "current", "tool"})


@dataclass(frozen=True)
class Step:
    name: str
    arguments: Json
    waits: bool = False


def choose(request: Request, *, knows_answer: bool) -> tuple[Call, ...]:
    offered = request.offered
    if not offered or request.tool_choice == "none":
        return ()
    script = list(dictated(request))
    steps = [step for step in _due(script, request) if step.name in offered]
    acted = any(turn.calls for turn in request.progress)
    if not (script or knows_answer or acted or _NO_TOOLS.search(request.task)):
        steps = _implied(request)
    if not steps and request.tool_choice == "required":
        steps = _implied(request) or [Step(next(iter(offered)), {})]
    if not request.parallel_calls:
        steps = steps[:1]
    return tuple(
        make_call(step.name, _arguments(step, offered[step.name]), index)
        for index, step in enumerate(steps, len(request.past_calls))
    )


def make_call(name: str, arguments: object, index: int) -> Call:
    return Call(f"functions.{name}:{index}", name, compact(arguments))


def dictated(request: Request) -> Iterator[Step]:
    """Every call that the task spells out, offered or not."""

    def resolve(placeholder: re.Match[str]) -> str:
        phrase = memory.RETURNED.match(placeholder[1])
        return compact(memory.returned(phrase, request)) if phrase else placeholder[0]

    task = _PLACEHOLDER.sub(resolve, request.task)
    echo = ECHO.search(task)
    together = _TOGETHER.search(task)
    offered, position = request.offered, 0
    while match := _STEP.search(task, position, echo.start() if echo else len(task)):
        arguments: Json = {}
        position = match.end()
        if match["dictated"]:
            try:
                arguments, position = json.JSONDecoder(strict=False).raw_decode(task, position)
            except ValueError:
                continue
        if not match["negated"] and (match["dictated"] or match["name"] in offered):
            waits = bool(match["then"] and not together) or match["name"] in _dependants(request.task)
            yield Step(match["name"], arguments, waits)


def _dependants(task: str) -> set[str]:
    """Tools whose arguments need an earlier result."""
    return set(re.findall(r"call `?([\w.-]+)`? with [a-z :]{0,30}\{[^{}]*<the code", task, re.I))


def _due(script: list[Step], request: Request) -> list[Step]:
    pending = list(script)
    for call in (call for turn in request.progress for call in turn.calls):
        if done := next((step for step in pending if step.name == call.name), None):
            pending.remove(done)
    return pending[:1] + list(takewhile(lambda step: not step.waits, pending[1:]))


def _implied(request: Request) -> list[Step]:
    """Calls to the tool whose name has most in common with the task."""
    task = request.task[-2000:]
    asked = set(re.findall(r"[a-z]{3,}", task.replace("天气", " weather ").lower())) - _VAGUE_WORDS

    def overlap(tool: Tool) -> int:
        return len(asked & {word.lower() for word in re.findall(r"[A-Z]?[a-z]+", tool.name)})

    tool = max(request.offered.values(), key=overlap)
    if not overlap(tool):
        return []
    places = _PLACES.search(task)
    slot = next(iter(schemas.free_text_properties(tool.parameters)), None)
    if not (places and slot):
        return [Step(tool.name, {})]
    return [Step(tool.name, {slot: place}) for place in re.split(r",? and (?:in )?|, ", places[1])]


def _arguments(step: Step, tool: Tool) -> object:
    arguments = schemas.complete(step.arguments, tool.parameters)
    if tool.strict and step.arguments and not schemas.fits(arguments, tool.parameters):
        return schemas.complete({}, tool.parameters)
    return arguments
