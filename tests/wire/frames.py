"""Builds reply bodies, and reads the recorded ones."""

import json
from pathlib import Path

from kvv_probe.wire.body import BodyReader

CAPTURES = Path(__file__).parent / "captures"
USAGE = {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25}
DONE = b"data: [DONE]\n\n"


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def call_delta(index=0, id=None, name=None, arguments=None):
    call = {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}
    return chunk(tool_calls=[call])


def completion(finish="stop", **message):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
    return {"choices": [choice], "usage": dict(USAGE)}


def sse(*chunks):
    return b"".join(b"data: %s\n\n" % json.dumps(each).encode() for each in chunks)


def read(*pieces, streamed=True):
    reader = BodyReader(streamed=streamed)
    for piece in pieces:
        reader.feed(piece)
    return reader.close()


def capture(name):
    """The request, status and body of an exchange recorded from llama.cpp or `transformers serve`."""
    head, _, body = (CAPTURES / f"{name}.response.http").read_bytes().partition(b"\n\n")
    return json.loads((CAPTURES / f"{name}.request.json").read_text()), int(head.split()[1]), body
