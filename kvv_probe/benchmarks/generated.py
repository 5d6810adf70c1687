"""Our own items, which need no download. Each follows from its position, so all endpoints get the same."""

from random import Random

from kvv_probe.benchmarks.item import Item
from kvv_probe.benchmarks.score import Mark
from kvv_probe.catalog.draw import GENERATORS, png_data_url

PRODUCTS = 12
IMAGE_SIZE = (448, 112)


def arithmetic(position: int) -> Item:
    rng = Random(f"arithmetic {position}")
    pairs = [(rng.randint(101, 999), rng.randint(12, 99)) for _ in range(PRODUCTS)]
    signs = [1, *rng.choices((1, 1, -1), k=PRODUCTS - 1)]
    terms = list(zip(signs, pairs, strict=True))
    expression = " ".join(f"{'+' if sign > 0 else '-'} {a} * {b}" for sign, (a, b) in terms)
    prompt = (
        f"Compute {expression.removeprefix('+ ')}. Take one product a line, each with the running total. "
        "Finish with a line of the form Answer: N"
    )
    return Item(str(position), "arithmetic", prompt, (str(sum(sign * a * b for sign, (a, b) in terms)),))


def rendered_text(position: int) -> Item:
    from PIL import Image, ImageDraw, ImageFont

    rng = Random(f"rendered text {position}")
    line = " ".join(GENERATORS[kind](rng) for kind in ("city", "word", "digits"))
    paper, ink = (tuple(rng.randint(low, low + 60) for _ in "RGB") for low in (195, 0))
    image = Image.new("RGB", IMAGE_SIZE, paper)
    font = ImageFont.load_default(rng.randint(22, 36))
    ImageDraw.Draw(image).text((image.width / 2, image.height / 2), line, ink, font, anchor="mm")
    image = image.rotate(rng.uniform(-4, 4), Image.Resampling.BICUBIC, fillcolor=paper)
    prompt = "Transcribe the text in the image. Reply with that text alone."
    return Item(str(position), "rendered text", prompt, (line,), (png_data_url(image),))


def grade_rendered_text(item: Item, reply: str) -> Mark:
    wanted, read = ("".join(filter(str.isalnum, each.lower())) for each in (item.answers[0], reply))
    return Mark(float(wanted in read))
