"""The runbook as HTML, with the anchors that pages link to."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import Markup

_IN_WHEEL = Path(__file__).with_name("runbook.md")
# The wheel carries the file inside the package; a checkout has it among the docs.
RUNBOOK = _IN_WHEEL if _IN_WHEEL.is_file() else Path(__file__).parents[2] / "docs" / "runbook.md"


@cache
def runbook_html() -> Markup:
    return to_html(RUNBOOK.read_text(encoding="utf-8"))


def to_html(markdown: str) -> Markup:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = parser.parse(markdown)
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open":
            # As GitHub does it, so that one link fits both.
            opening.attrs["id"] = re.sub(r"[^\w -]", "", inline.content.lower()).replace(" ", "-")
        for link in inline.children or ():
            # The other docs are not served.
            if link.type == "link_open" and not str(link.attrs["href"]).startswith(("#", "http")):
                del link.attrs["href"]
    return Markup(parser.renderer.render(tokens, parser.options, {}))
