"""Reads a rendered prompt back into the request that the simulator's model takes."""

import base64
import io
import json
import re

import PIL.Image

from kvv_probe.simulator import images
from kvv_probe.simulator.chat import Call, Request, Tool, Turn
from tests.real.engines.k3 import markup


def read(pieces, colours):
    """`colours` has the RGB of each image in the prompt."""
    *messages, reply = markup.parse(pieces).find("message")
    pictures = map(_picture, colours)
    turns, tools, settings = [], [], {}
    for message in messages:
        match message.attributes.get("type"):
            case "tool-declare":
                tools += _tools(_fenced(message))
            case "thinking-effort":
                settings["effort"] = _setting("effort", message)
            case "tool-choice":
                settings["tool_choice"] = _setting("choice", message)
            case "response-format":
                settings |= _format(message)
            case _:
                turns.append(_turn(message, turns, pictures))
    if not reply.find("think"):
        settings["effort"] = None
    return Request("k3", tuple(turns), tuple(tools), **settings)


def _turn(message, earlier, pictures):
    role = message.attributes["role"]
    [body] = message.find("response") or [message]
    # A prompt has no ids: a result names its call by number, within the latest turn that made calls.
    calls = [call for tools in message.find("tools") for call in tools.find("call")]
    caller = max((place for place, turn in enumerate(earlier) if turn.calls), default=0)
    return Turn(
        role,
        body.text,
        tuple(next(pictures) for _ in range(body.image_count)),
        reasoning="".join(thought.text for thought in message.find("think")),
        calls=tuple(_call(call, len(earlier)) for call in calls),
        call_id=f"{caller}:{message.attributes['index']}" if role == "tool" else "",
    )


def _call(call, turn_number):
    arguments = {
        each.attributes["key"]: each.text if each.attributes["type"] == "string" else json.loads(each.text)
        for each in call.find("argument")
    }
    call_id = f"{turn_number}:{call.attributes['index']}"
    return Call(call_id, call.attributes["tool"], json.dumps(arguments, ensure_ascii=False))


def _tools(declared):
    # An engine may let malformed tools through, and a model would look past them.
    for tool in declared if isinstance(declared, list) else ():
        match tool:
            case {"function": {"name": name} as function}:
                yield Tool(name, function.get("description") or "", function.get("parameters") or {})


def _format(notice):
    kind = _setting("format", notice)
    if kind != "json_schema":
        return {"format": kind}
    schema = _fenced(notice)
    return {"format": kind, "schema": schema if isinstance(schema, dict) else {}}


def _setting(name, notice):
    return re.search(rf"{name}=(\w+)", notice.text)[1]


def _fenced(notice):
    return json.loads(re.search(r"```json\n(.*)\n```", notice.text, re.DOTALL)[1])


def _picture(colour):
    file = io.BytesIO()
    PIL.Image.new("RGB", (1, 1), colour).save(file, "PNG")
    return images.decode(f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}")
