"""The model's randomness. Its "weights" are hashes, so a prompt always has the same distribution."""

import math
import re
import zlib
from collections.abc import Sequence
from random import Random

from .. import tokens
from ..chat import Logprobs, Reply, Request

_PICK = re.compile(
    r"(?:pick|name|choose) (?:a|one) random (\w+)"
    r"(?:[a-z ]{0,20} (?:between|from) (\d{1,3}) (?:and|to) (\d{1,3})\b)?",
    re.I,
)
_KINDS = {
    "animal": "cat dog otter fox owl tiger panda whale zebra horse rabbit eagle",
    "city": "Oslo Lima Paris Tokyo Cairo Lisbon Quito Sydney Berlin Nairobi Seoul Denver",
    "color": "red blue green teal purple orange yellow indigo crimson violet amber pink",
    "fruit": "apple mango pear plum kiwi cherry banana peach lemon grape papaya melon",
    "word": (
        "anchor basket candle desert engine feather garden harbor island jacket kettle lantern meadow needle "
        "ocean pebble quilt river saddle thunder umbrella velvet window yarn bridge compass dolphin ember "
        "forest glacier hammer ivory jungle ladder marble nectar orchard pillow ribbon shadow tunnel valley"
    ),
}
_VOCABULARY = " ".join(_KINDS.values()).split()
_LOGIT_SPREAD = 4.0
_LOGIT_NOISE = 0.02  # Batching makes real logprobs wobble by about this much.
_CONFIDENT_LOGIT = 8.0


def words(count: int, request: Request, rng: Random) -> list[str]:
    shuffled = _VOCABULARY if request.greedy else rng.sample(_VOCABULARY, len(_VOCABULARY))
    return [shuffled[index % len(shuffled)] for index in range(count)]


def pick(task: str, request: Request, rng: Random) -> str | None:
    """One word, if the task asks for a random one."""
    if not (logits := _pick_logits(task, request)):
        return None
    if request.greedy:
        return max(logits, key=logits.__getitem__)
    return rng.choices(list(logits), [math.exp(logit) for logit in logits.values()])[0]


def first_token(reply: Reply, request: Request, rng: Random) -> Logprobs | None:
    """Logprobs for the first token of the content or, if the cap left none, of the reasoning."""
    text = reply.content or reply.reasoning
    if request.top_logprobs is None or not text:
        return None
    token = tokens.split(text[:32])[0]
    logits = _pick_logits(request.task, request)
    if token not in logits:
        logits = _logits(request.task[-400:], [token, *_VOCABULARY[-24:]], request)
        logits[token] += _CONFIDENT_LOGIT
    noisy = {option: logit + rng.gauss(0, _LOGIT_NOISE) for option, logit in logits.items()}
    total = math.log(sum(map(math.exp, noisy.values())))
    ranked = sorted(((option, logit - total) for option, logit in noisy.items()), key=lambda pair: -pair[1])
    return Logprobs(token, noisy[token] - total, tuple(ranked[: request.top_logprobs]))


def _pick_logits(task: str, request: Request) -> dict[str, float]:
    if not (match := _PICK.search(task)):
        return {}
    kind = match[1].lower().replace("colour", "color")
    if match[2] or kind in ("number", "digit", "integer"):
        options = [str(number) for number in range(int(match[2] or 1), int(match[3] or 9) + 1)]
    else:
        options = _KINDS.get(kind, _KINDS["word"]).split()
    return _logits(match[0], options, request)


def _logits(prompt: str, options: Sequence[str], request: Request) -> dict[str, float]:
    weights = Random(zlib.crc32(prompt.encode(errors="replace")))
    return {
        option: weights.uniform(0, _LOGIT_SPREAD) + weights.gauss(0, 1) * request.weight_error
        for option in options
    }
