"""MMMU Pro: college questions with images and up to ten options."""

import ast
from collections.abc import Iterator, Sequence
from string import ascii_uppercase

from kvv_probe.benchmarks.item import Item
from kvv_probe.benchmarks.rows import jpeg_data_url, text
from kvv_probe.benchmarks.score import UNPARSED, Mark
from kvv_probe.vocabulary import Json

INSTRUCTION = (
    "Choose one of the options above. Reason step by step, then finish with a line of the form "
    "Answer: X, where X is that option's letter."
)
IMAGE_COLUMNS = tuple(f"image_{number}" for number in range(1, 8))
# Ways to mention a letter, surest first. The second form of each breaks a tie: its last use wins.
_MENTIONS = (("({})", "({})"), ("{} ", " {} "), ("{}.", " {} "))


def convert(row: Json, number: int) -> Iterator[Item]:
    options = tuple(map(str, ast.literal_eval(row["options"])))
    lettered = _lettered(options)
    if (answer := text(row["answer"]).strip().upper()) not in lettered:
        raise ValueError(f"the answer {answer!r} is not among the options")
    lines = [f"{letter}. {option}" for letter, option in lettered.items()]
    yield Item(
        id=text(row["id"]),
        category=text(row["subject"]),
        prompt="\n".join([text(row["question"]), *lines, "", INSTRUCTION]),
        answers=(answer,),
        images=tuple(jpeg_data_url(row[column]) for column in IMAGE_COLUMNS if row.get(column)),
        options=options,
    )


def grade(item: Item, reply: str) -> Mark:
    letter = chosen_letter(reply, item.options)
    return Mark(float(letter in item.answers)) if letter else UNPARSED


def chosen_letter(reply: str, options: Sequence[str]) -> str | None:
    """The benchmark's own rules, quirks included so that scores compare, without its random guess."""
    lettered = _lettered(options)
    _, marker, ending = reply.rpartition("Answer:")
    if marker and len(named := [letter for letter in lettered if letter in ending]) == 1:
        return named[0]
    padded = " " + reply.strip(",.!?;:'") + " "
    for mention, tie_break in _MENTIONS:
        places = {
            letter: padded.rfind(tie_break.format(letter))
            for letter in lettered
            if mention.format(letter) in padded
        }
        if places:
            return max(places, key=places.__getitem__)
    places = {letter: reply.lower().rfind(option.lower()) for letter, option in lettered.items()}
    latest = max(places, key=places.__getitem__)
    return latest if places[latest] >= 0 and len(reply.split()) > 5 else None


def _lettered(options: Sequence[str]) -> dict[str, str]:
    return dict(zip(ascii_uppercase, options, strict=False))
