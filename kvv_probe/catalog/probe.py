"""One small experiment, ready to draw."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from random import Random

from kvv_probe.catalog.draw import Draw, kind_of, names_in
from kvv_probe.catalog.format import Lane, Step
from kvv_probe.config.endpoint import ProbeOverride, ThinkMode
from kvv_probe.vocabulary import Json, Signal
from kvv_probe.wire.request import CAP_FIELDS, merge
from kvv_probe.wire.think import EFFORTS, Thinking, thinking_fields

DEFAULT_MAX_TOKENS = 2048


@dataclass(frozen=True)
class Voice:
    """How requests are put to one endpoint."""

    think_mode: ThinkMode = ThinkMode.NONE
    has_effort: bool = False
    override: ProbeOverride = field(default_factory=ProbeOverride)
    extra_body: Json = field(
        default_factory=dict
    )  # The client sends it; it is here as it can change results.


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
    voice: Voice = field(default_factory=Voice)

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
            body["max_tokens"] = step.max_tokens or voice.override.max_tokens or DEFAULT_MAX_TOKENS
        return body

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
        definition = json.dumps(
            [self.signal, self.streamed, self.templates, self.values, spoken], sort_keys=True
        )
        return hashlib.sha256(definition.encode()).hexdigest()[:12]
