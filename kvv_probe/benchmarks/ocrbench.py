"""OCRBench: questions on the text in an image."""

from collections.abc import Iterator

from kvv_probe.benchmarks.item import Item
from kvv_probe.benchmarks.rows import jpeg_data_url, text, texts
from kvv_probe.benchmarks.score import Mark
from kvv_probe.vocabulary import Json

FORMULAS = "Handwritten Mathematical Expression Recognition"


def convert(row: Json, number: int) -> Iterator[Item]:
    yield Item(
        id=str(number),
        category=text(row["question_type"]),
        prompt=text(row["question"]),
        answers=texts(row["answer"]),
        images=(jpeg_data_url(row["image"]),),
    )


def grade(item: Item, reply: str) -> Mark:
    def plain(written: str) -> str:
        line = written.strip().replace("\n", " ")
        return line.replace(" ", "") if item.category == FORMULAS else line.lower()

    return Mark(float(any(plain(answer) in plain(reply) for answer in item.answers)))
