"""AIME 2025: competition problems, each with an integer answer."""

from collections.abc import Iterator

from kvv_probe.benchmarks.item import Item
from kvv_probe.benchmarks.numbers import read_number
from kvv_probe.benchmarks.rows import text
from kvv_probe.vocabulary import Json

INSTRUCTION = "Work through the problem step by step, and give the final answer as \\boxed{N}."


def convert(row: Json, number: int) -> Iterator[Item]:
    if read_number(answer := text(row["answer"])) is None:
        raise ValueError(f"the answer {answer!r} is not a number")
    yield Item(text(row["id"]), "problem", f"{text(row['problem'])}\n\n{INSTRUCTION}", (answer,))
