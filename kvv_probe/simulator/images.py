"""What the model sees of an image: its size and its overall colour."""

import base64
import io
import math
from dataclasses import dataclass

import PIL.Image
import PIL.ImageStat

_PATCH_PIXELS = 28
_COLOURS = (
    ("red", (255, 0, 0)),
    ("green", (0, 128, 0)),
    ("green", (0, 255, 0)),
    ("blue", (0, 0, 255)),
    ("yellow", (255, 255, 0)),
    ("orange", (255, 140, 0)),
    ("purple", (128, 0, 128)),
    ("pink", (255, 170, 200)),
    ("brown", (130, 70, 20)),
    ("cyan", (0, 255, 255)),
    ("magenta", (255, 0, 255)),
    ("black", (0, 0, 0)),
    ("gray", (128, 128, 128)),
    ("white", (255, 255, 255)),
)


@dataclass(frozen=True)
class Image:
    url: str
    patches: int
    colour: str


def decode(url: str) -> Image:
    """Read a base64 data URL. Raises `ValueError` for anything else: nothing is ever fetched."""
    header, _, payload = url.partition(",")
    if not (header.startswith("data:") and header.endswith(";base64")):
        raise ValueError("only base64 data URLs are supported")
    try:
        with PIL.Image.open(io.BytesIO(base64.b64decode(payload))) as picture:
            patches = math.prod(math.ceil(side / _PATCH_PIXELS) for side in picture.size)
            mean = PIL.ImageStat.Stat(picture.convert("RGB")).mean
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise ValueError("the image cannot be decoded") from error
    colour, _rgb = min(_COLOURS, key=lambda named: math.dist(named[1], mean))
    return Image(url, patches, colour)
