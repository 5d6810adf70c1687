"""What the model would like to say, in K3's markup."""

import json
from random import Random

from kvv_probe.simulator import model
from tests.real.engines.k3.markup import Control, closing, element, tool_calls
from tests.real.engines.model import prompt

# A grammar may insist on one spelling of JSON, and a real model would go along with it.
_JSON_STYLES = ({}, {"separators": (",", ":")}, {"sort_keys": True})


def write(tokenizer, prompt_ids, colours):
    """Several spellings of one reply, as lists of tokens, the most natural first."""
    request = prompt.read(tokenizer.decode_pieces(prompt_ids), colours)
    reply = model.respond(request, Random())
    # The prompt has opened the message and its first element.
    if request.effort:
        start = [reply.reasoning, *closing("think"), *element("response", [reply.content])]
    else:
        start = [reply.content, *closing("response")]
    calls = [(call.name, json.loads(call.arguments)) for call in reply.calls]
    end = [*closing("message"), Control.END_OF_MESSAGE]
    return [tokenizer.encode_pieces(start + tool_calls(calls, **style) + end) for style in _JSON_STYLES]
