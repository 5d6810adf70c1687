"""One small experiment, ready to draw."""

import hashlib
import json
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from random import Random

from kvv_probe.catalog.draw import Draw, kind_of, names_in
from kvv_probe.catalog.engine import KnownDefect
from kvv_probe.catalog.format import DEFAULT_MAX_TOKENS, Habit, Lane, Step
from kvv_probe.config.endpoint import ProbeOverride, ThinkMode
from kvv_probe.vocabulary import Json, Reason, Signal
from kvv_probe.wire.request import CAP_FIELDS, SMALLEST_CAP, estimate_prompt_tokens, merge
from kvv_probe.wire.think import EFFORTS, Thinking, thinking_fields

ESTIMATE_MARGIN = 1.25  # We have no tokenizer.


def matches(probe_id: str, pattern: str) -> bool:
    """A pattern is an id, a glob, or the leading parts of an id."""
    return fnmatchcase(probe_id, pattern) or fnmatchcase(probe_id, f"{pattern}.*")


@dataclass(frozen=True)
class Voice:
    """How requests are put to one endpoint."""

    think_mode: ThinkMode = ThinkMode.NONE
    has_effort: bool = False
    override: ProbeOverride = field(default_factory=ProbeOverride)
    extra_body: Json = field(
        default_factory=dict
    )  # The client sends it; it is here as it can change results.
    max_tokens: int = DEFAULT_MAX_TOKENS
    context_tokens: int | None = None

    def cap_for(self, body: Json) -> int:
        """A long prompt shrinks the cap, though not below the default, for which its size leaves room."""
        if self.max_tokens <= DEFAULT_MAX_TOKENS or not self.context_tokens:
            return self.max_tokens
        room = self.context_tokens - int(estimate_prompt_tokens(body) * ESTIMATE_MARGIN)
        return min(self.max_tokens, max(room, DEFAULT_MAX_TOKENS))


@dataclass(frozen=True, eq=False)
class Probe:
    id: str
    suite: str
    signal: Signal
    lane: Lane
    streamed: bool
    templates: tuple[Json, ...]
    description: str = ""
    needs: frozenset[str] = frozenset()
    think_modes: tuple[ThinkMode, ...] = tuple(ThinkMode)
    values: Json = field(default_factory=dict)
    literal: bool = False  # Imported text, in which nothing is a placeholder.
    as_written: tuple[Habit, ...] = ()
    voice: Voice = field(default_factory=Voice)
    defects: dict[str, KnownDefect] = field(default_factory=dict)  # The engine's that it can show, by id.

    def draw(self, rng: Random) -> list[Step]:
        draw = Draw(rng, self.values)
        return [Step.model_validate(step if self.literal else draw.fill(step)) for step in self.templates]

    def request(self, step: Step, messages: list[Json]) -> Json:
        voice = self.voice
        thinking = Thinking.ON if step.thinking in EFFORTS and not voice.has_effort else step.thinking
        body: Json = {
            "messages": messages,
            "stream": self.streamed if step.stream is None else step.stream,
            **thinking_fields(voice.think_mode, thinking),
        }
        if step.tools:
            body["tools"] = [tool.on_the_wire() for tool in step.tools]
        body = merge(merge(body, step.request), voice.override.request)
        if not any(name in body for name in CAP_FIELDS):
            cap = step.max_tokens or voice.override.max_tokens or voice.cap_for(body)
            body["max_tokens"] = cap if step.expect.cut_short else max(cap, SMALLEST_CAP)
        return body

    def defect_behind(self, reason: Reason | None) -> str | None:
        """The id of the known defect that makes it fail this way."""
        return next((key for key, defect in self.defects.items() if reason in defect.reasons), None)

    @property
    def parameters(self) -> set[str]:
        """The further request fields that it sets to something other than `auto`."""
        requests = (step.get("request") for step in self.templates)
        return {key for each in requests if isinstance(each, dict) for key in each if each[key] != "auto"}

    @cached_property
    def open_names(self) -> set[str]:
        """The placeholders that its own values leave to a draw or a profile."""
        return set() if self.literal else names_in([self.templates, self.values]) - self.values.keys()

    @cached_property
    def counts_tokens(self) -> bool:
        """Whether its text is fixed, so that its prompt-token counts must be too."""
        # A one-colour image costs the same in any colour. A live reply sent back is never the same twice.
        fixed = all(kind_of(name) == "image" for name in self.open_names)
        return (
            self.signal is Signal.PROMPT_TOKENS and fixed and not any("results" in s for s in self.templates)
        )

    @cached_property
    def signals(self) -> frozenset[Signal]:
        """The quality signals that a run of it feeds."""
        expects = [step.get("expect", {}) for step in self.templates]
        free_to_choose = self.templates[0].get("request", {}).get("tool_choice", "auto") == "auto"
        feeds = {
            Signal.EMPTY_TOOL_CALLS: any(expect.get("calls") for expect in expects),
            Signal.TOOL_TRIGGER: free_to_choose and "calls" in expects[0],
            Signal.REPLY_INTEGRITY: not expects[0].get("rejected"),
        }
        return frozenset({self.signal, *(signal for signal, fed in feeds.items() if fed)})

    @cached_property
    def digest(self) -> str:
        """Changes when what is sent or expected does, so that a changed probe learns a new baseline."""
        voice = self.voice
        spoken = [
            voice.think_mode,
            voice.has_effort,
            voice.override.model_dump(exclude_defaults=True),
            voice.extra_body,
        ]
        if voice.max_tokens != DEFAULT_MAX_TOKENS:  # Stored digests were made without the default.
            spoken.append(voice.max_tokens)
        # A control decides what a failure is called, never whether it is one.
        steps = [{key: value for key, value in step.items() if key != "control"} for step in self.templates]
        definition = json.dumps([self.signal, self.streamed, steps, self.values, spoken], sort_keys=True)
        return hashlib.sha256(definition.encode()).hexdigest()[:12]
