"""Each of the simulator's dialects reads as the same reply as none."""

import json

import pytest

from kvv_probe.simulator import DIALECTS, Simulator
from tests.wire.servers import chat

TOOL = {"name": "lookup", "parameters": {"type": "object", "properties": {"key": {"type": "string"}}}}
CALL = {
    "messages": [{"role": "user", "content": 'Call lookup with exactly these arguments: {"key": "北京"}'}],
    "tools": [{"type": "function", "function": TOOL}],
    "max_tokens": 500,
}


@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_call_reads_the_same(dialect):
    async with Simulator(dialects=[dialect], seed=0).serving() as url:
        replies = [(await chat(url, CALL | {"stream": stream})).reply for stream in (False, True)]
    for reply in replies:
        assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == [
            ("lookup", {"key": "北京"})
        ]
        assert (reply.finish_reason, reply.defects) == ("tool_calls", ())
        assert reply.reasoning
        assert reply.usage.prompt
        assert reply.usage.completion
