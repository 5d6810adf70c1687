"""How large a probe is once its placeholders are filled, found without filling them."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import to_json

from kvv_probe.catalog import draw
from kvv_probe.catalog.format import Lane
from kvv_probe.catalog.probe import Probe
from kvv_probe.vocabulary import Json

MAX_PROBE_CHARACTERS = 32_000_000
MAX_PACK_CHARACTERS = 64_000_000
MAX_PACK_PROBES = 20_000
MAX_PLACEHOLDERS = 5000  # Different ones in a probe. Each fresh value is compared with all before it.
CHARACTERS_PER_VALUE = 20  # So that a million empty lists are not free.
CHARACTERS_PER_FILLER_TOKEN = 5
PIXELS_PER_CHARACTER = 16  # For the work of drawing an image, since its file is small.


def checked_size(probe: Probe, profile_values: Json) -> int:
    """About how many characters a trial draw takes. Raises ValueError if any run could take too many."""
    values = profile_values | probe.values
    size = largest = _size(probe, values)
    if probe.lane is Lane.SLOW:  # An endpoint chooses its size later.
        largest = _size(probe, values | {"context_size": draw.MAX_FILLER_TOKENS})
    if largest > MAX_PROBE_CHARACTERS:
        raise ValueError(
            f"its placeholders expand past the limit of {MAX_PROBE_CHARACTERS:,} characters; "
            "use fewer or smaller ones"
        )
    return size


def _size(probe: Probe, values: Json) -> int:
    try:
        return _Measure(values).of(list(probe.templates)) + len(to_json(probe.values))
    except RecursionError:
        raise ValueError("one of its values refers to itself") from None


class _Measure:
    """Follows `Draw`, with a size in place of each value."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self._sizes: dict[str, int] = {}

    def of(self, template: Any) -> int:
        if isinstance(template, dict):
            template = [*template, *template.values()]
        if isinstance(template, list):
            return CHARACTERS_PER_VALUE + sum(map(self.of, template))
        if not isinstance(template, str):
            return CHARACTERS_PER_VALUE
        names = (found[2] for found in draw.PLACEHOLDER.finditer(template) if not found[1])
        return CHARACTERS_PER_VALUE + len(template) + sum(map(self._named, names))

    def _named(self, name: str) -> int:
        if name not in self._sizes:
            self._sizes[name] = self._measure(name)
            if len(self._sizes) > MAX_PLACEHOLDERS:
                raise ValueError(f"it has over the limit of {MAX_PLACEHOLDERS:,} different placeholders")
        return self._sizes[name]

    def _measure(self, name: str) -> int:
        stem, _, argument = name.partition(":")
        # Written as text, a value gains quotes and backslashes, which each further level doubles.
        if stem == "json":
            return 2 * self._named(argument)
        if stem in self._values:
            value = self._values[stem]
            return self.of(value) * (2 if isinstance(value, dict | list) else 1)
        match draw.kind_of(stem):
            case "image":
                return draw.image_side(argument) ** 2 // PIXELS_PER_CHARACTER
            case "tools":
                return draw.tool_count(argument) * self.of({"name": "action_1000"})
            case "filler":
                return draw.filler_tokens(argument, self._values) * CHARACTERS_PER_FILLER_TOKEN
        return CHARACTERS_PER_VALUE
