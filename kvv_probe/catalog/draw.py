"""Fills `<<placeholders>>` with values that are fresh in each run, so that no cache can answer."""

import base64
import io
import json
import re
from collections.abc import Callable, Mapping
from functools import cache
from random import Random
from typing import Any

PLACEHOLDER = re.compile(r"(\\?)<<((?:json:)?[a-z_]+\d*(?::\d+%?)?)>>")
MAX_FILLER_TOKENS = 1_000_000
MAX_TOOLS = 1000
IMAGE_SIDE = 112

# Each is one token in common tokenizers, so a filler's length in tokens is known without one.
_FILLER = """
    air arm art bag bed bird boat book box bus cake car cat city corn cup day dog door egg farm fire
    fish game gift hand hat hill home ice key lake lamp leaf map milk moon net oil park pen rain road
    rock roof salt sand sea ship shoe sky snow song star sun tea town tree wall wave wind wood year
""".split()
_WORDS = """
    anchor basket candle copper falcon garden harbor island jacket kettle ladder lantern marble meadow
    napkin orchard pebble pencil pillow rabbit saddle temple tunnel valley velvet walnut window winter
""".split()
_CITIES = """
    Athens Berlin Cairo Dublin Geneva Hanoi Havana Lima Lisbon London Madrid Manila Nairobi Oslo Ottawa
    Paris Prague Quito Riga Rome Seoul Sydney Tokyo Vienna Warsaw
""".split()
_CHINESE = """
    北京 上海 广州 深圳 杭州 成都 南京 武汉 西安 重庆 苏州 青岛 厦门 昆明 大连 天津
""".split()
COLOURS = {
    "red": (220, 20, 20),
    "green": (20, 160, 40),
    "blue": (20, 40, 220),
    "yellow": (250, 230, 20),
    "black": (0, 0, 0),
    "white": (255, 255, 255),
}

GENERATORS: dict[str, Callable[[Random], Any]] = {
    "code": lambda rng: "".join(rng.choices("BCDFGHJKMNPQRSTVWXZ", k=3)) + str(rng.randint(1000, 9999)),
    "number": lambda rng: rng.randint(100, 999),
    "digits": lambda rng: str(rng.randint(10_000, 99_999)),
    "word": lambda rng: rng.choice(_WORDS),
    "city": lambda rng: rng.choice(_CITIES),
    "chinese": lambda rng: rng.choice(_CHINESE),
    "colour": lambda rng: rng.choice(list(COLOURS)),
}
DRAWN_KINDS = frozenset({*GENERATORS, "image", "filler", "tools"})


def names_in(template: Any) -> set[str]:
    found = PLACEHOLDER.findall(json.dumps(template))
    return {name.removeprefix("json:").partition(":")[0] for escaped, name in found if not escaped}


def kind_of(name: str) -> str:
    return name.rstrip("0123456789")


def image_side(argument: str) -> int:
    return min(int(argument or IMAGE_SIDE), 4096)


def tool_count(argument: str) -> int:
    return min(int(argument or 10), MAX_TOOLS)


def filler_tokens(argument: str, values: Mapping[str, Any]) -> int:
    tokens: float = min(int(argument.rstrip("%") or 100), MAX_FILLER_TOKENS)
    if argument.endswith("%"):
        if not isinstance(context_size := values.get("context_size", 0), int | float):
            raise ValueError("context_size must be a number")
        tokens *= context_size / 100
    return int(max(0, min(tokens, MAX_FILLER_TOKENS)))


class Draw:
    """One run's values. A name keeps its value within the run, and `code1` differs from `code2`."""

    def __init__(self, rng: Random, values: Mapping[str, Any]) -> None:
        self._rng = rng
        self._values = values
        self._drawn: dict[str, Any] = {}

    def fill(self, template: Any) -> Any:
        if isinstance(template, dict):
            return {str(self.fill(key)): self.fill(value) for key, value in template.items()}
        if isinstance(template, list):
            return [self.fill(item) for item in template]
        if not isinstance(template, str) or "<<" not in template:
            return template
        # A placeholder that stands alone keeps its value's type.
        if (whole := PLACEHOLDER.fullmatch(template)) and not whole[1]:
            return self._value(whole[2])
        return PLACEHOLDER.sub(
            lambda found: found[0][1:] if found[1] else str(self._value(found[2])), template
        )

    def _value(self, name: str) -> Any:
        if name not in self._drawn:
            self._drawn[name] = self._make(name)
        return self._drawn[name]

    def _make(self, name: str) -> Any:
        stem, _, argument = name.partition(":")
        kind = kind_of(stem)
        if stem == "json":
            return json.dumps(self._value(argument), ensure_ascii=False)
        if stem in self._values:
            return self.fill(self._values[stem])
        if kind == "image":
            return square(self._value(stem.replace("image", "colour")), image_side(argument))
        if kind == "tools":
            return [{"name": f"action_{number}"} for number in range(1, tool_count(argument) + 1)]
        if kind == "filler":
            return self._filler(filler_tokens(argument, self._values))
        fresh = (GENERATORS[kind](self._rng) for _ in range(100))
        taken = list(self._drawn.values())
        return next((value for value in fresh if value not in taken), None) or GENERATORS[kind](self._rng)

    def _filler(self, tokens: int) -> str:
        words = self._rng.choices(_FILLER, k=tokens * 12 // 13)
        return " ".join(" ".join(words[start : start + 12]) + "." for start in range(0, len(words), 12))


@cache
def square(colour: str, side: int) -> str:
    from PIL import Image

    return png_data_url(Image.new("RGB", (side, side), COLOURS[colour]))


def png_data_url(image: Any) -> str:
    buffer = io.BytesIO()
    image.save(buffer, format="PNG")
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
