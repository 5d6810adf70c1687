"""K3's markup, written and read as a list of pieces: `Control` tokens, and plain text between them.

Text that only looks like a control token stays text, as it does for K3.
"""

import json
import re
from dataclasses import dataclass
from enum import StrEnum


class Control(StrEnum):
    BOS = "[BOS]"
    EOS = "[EOS]"
    UNK = "[UNK]"
    PAD = "[PAD]"
    MEDIA_BEGIN = "<|media_begin|>"
    MEDIA_CONTENT = "<|media_content|>"
    MEDIA_PAD = "<|media_pad|>"
    MEDIA_END = "<|media_end|>"
    END_OF_MESSAGE = "<|end_of_msg|>"
    OPEN = "<|open|>"
    CLOSE = "<|close|>"
    SEP = "<|sep|>"


_JSON_TYPES = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


def opening(name, /, **attributes):
    pieces = [Control.OPEN, name]
    for key, value in attributes.items():
        pieces += [f" {key}", '="', str(value).replace("&", "&amp;").replace('"', "&quot;"), '"']
    return [*pieces, Control.SEP]


def closing(name):
    return [Control.CLOSE, name, Control.SEP]


def element(name, body, /, **attributes):
    return [*opening(name, **attributes), *body, *closing(name)]


def tool_calls(calls, **json_style):
    """The `tools` element for pairs of a name and its arguments, or nothing if there are none."""
    body = []
    for index, (name, arguments) in enumerate(calls, 1):
        pieces = []
        for key, value in arguments.items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, **json_style)
            pieces += element("argument", [text], key=key, type=_JSON_TYPES[type(value)])
        body += element("call", pieces, tool=name, index=index)
    return element("tools", body) if body else []


@dataclass
class Element:
    name: str
    attributes: dict
    children: list
    text: str = ""
    image_count: int = 0

    def find(self, name):
        return [child for child in self.children if child.name == name]


def parse(pieces):
    """The tree of `pieces`, under a nameless root. Elements may be left open, as a prompt's last ones are."""
    stack = [Element("", {}, [])]
    pieces = iter(pieces)
    for piece in pieces:
        if piece is Control.OPEN:
            child = _element(_text_until(Control.SEP, pieces))
            stack[-1].children.append(child)
            stack.append(child)
        elif piece is Control.CLOSE:
            _text_until(Control.SEP, pieces)
            stack.pop()
        elif piece is Control.MEDIA_BEGIN:
            _text_until(Control.MEDIA_END, pieces)
            stack[-1].image_count += 1
        elif not isinstance(piece, Control):
            stack[-1].text += piece
    return stack[0]


def _text_until(end, pieces):
    return "".join(iter(pieces.__next__, end))


def _element(tag):
    name, _, rest = tag.partition(" ")
    pairs = re.findall(r'(\w+)="([^"]*)"', rest)
    attributes = {key: value.replace("&quot;", '"').replace("&amp;", "&") for key, value in pairs}
    return Element(name, attributes, [])
