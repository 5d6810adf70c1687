"""Whatever a provider sends, assembly and every check give a verdict, and text that can be written out."""

import copy
import json
from dataclasses import asdict
from random import Random

import pytest

from kvv_probe.checks import schema
from kvv_probe.checks.expect import Expect
from kvv_probe.checks.inputs import CheckInput, Markup, ReplyRules
from kvv_probe.checks.judge import judge
from kvv_probe.vocabulary import Reason
from kvv_probe.wire.body import BodyError
from kvv_probe.wire.protocols.chat import decode
from tests.wire.frames import USAGE, call_delta, chunk, completion, read, sse

SCHEMA = {
    "type": "object",
    "properties": {
        "n": {"type": "number", "multipleOf": 0.01, "maximum": 100},
        "s": {"type": "string", "pattern": "^[a-z]+$"},
        "list": {"type": "array", "uniqueItems": True, "items": {"enum": [1, "a", None]}},
        "next": {"anyOf": [{"$ref": "#"}, {"type": "null"}]},
    },
    "additionalProperties": False,
}
ARGUMENTS = {"n": 0.07, "s": "abc", "list": [1, "a"], "next": {"next": None}}
REQUESTS = [
    {"messages": [], "max_tokens": 64, "tools": [{"function": {"name": "f", "parameters": SCHEMA}}]} | extra
    for extra in (
        {"stream": True},
        {"tool_choice": "required", "parallel_tool_calls": False},
        {"response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}}},
    )
]
EXPECTS = [
    Expect(calls=[{"name": "f", "arguments": ARGUMENTS, "arguments_include": {"s": "abc"}}]),
    Expect(text="hi", exact_text="hi", contains=["h"], excludes=["x"], json=ARGUMENTS, reasoning=True),
    Expect(cut_short=True, varies=True, prompt_tokens={"count": 20, "over_step": 1, "by_at_least": 1}),
]
RULES = ReplyRules(Markup(calls=["<call>"], reasoning=["</think>"]), provider="novita")
ODD_VALUES = [
    *(None, True, 0, -1, 1.5, 1e308, 10**400, float("nan"), float("inf"), [], {}, [None], [[]], {"a": {}}),
    *("", " " * 300, "!" * 300, "\ud800", "\x00\x1b[2J", "<call>", "length", "error", "1e999", "αжאあ北"),
    *('{"n":1e999}', '{"n":NaN}', '{"s":"\\ud800"}', '{"n":1}{"n":1}', '{"s":"ab', "[" * 5000),
    *(
        '{"n":' + "9" * 4000 + "}",
        '{"n":' + "9" * 5000 + "}",
        *('{"next":' * depth + "1" + "}" * depth for depth in (63, 190)),
    ),
]
CALL = {"id": "a", "type": "function", "function": {"name": "f", "arguments": json.dumps(ARGUMENTS)}}
EXTRAS = {
    "id": "1",
    "provider": "Novita",
    "usage": USAGE | {"prompt_tokens_details": {"cached_tokens": 1}, "completion_tokens_details": {}},
    "openrouter_metadata": {"endpoints": {"available": [{"provider": "Novita", "selected": True}]}},
}
LOGPROBS = {"logprobs": {"content": [{"top_logprobs": [{"token": "a", "logprob": -1}]}]}}
REPLIES = [
    completion("tool_calls", content=None, reasoning="hm", tool_calls=[CALL]) | EXTRAS,
    completion(content=json.dumps(ARGUMENTS), reasoning_details=[{"text": "hm"}]),
    [
        {"choices": [{"delta": {"role": "assistant", "reasoning_content": "hm"}} | LOGPROBS]},
        call_delta(0, "a", "f", json.dumps(ARGUMENTS)),
        chunk("tool_calls") | EXTRAS,
    ],
]


@pytest.fixture(autouse=True)
def _room_for_a_garbage_collection(monkeypatch):
    monkeypatch.setattr(schema, "CPU_LIMIT_SECONDS", 5)


def paths(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from paths(child, (*path, key))


def replaced(reply, path, value):
    holder = reply = copy.deepcopy(reply)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    return reply


def encode(reply):
    return sse(*reply) if isinstance(reply, list) else json.dumps(reply).encode()


def reasons_for(body, request, expect):
    try:
        reply = read(body)
    except BodyError as error:
        return [error.reason]
    judgement = judge(CheckInput(decode(request), reply, RULES, expect, [reply]))
    findings = [*judgement.generic_failures, *judgement.unmet, *judgement.bookkeeping]
    json.dumps([asdict(reply), list(map(str, findings))], ensure_ascii=False, allow_nan=False).encode()
    return [finding.reason for finding in findings]


def test_the_unmutated_stream_passes():
    assert reasons_for(encode(REPLIES[2]), REQUESTS[0], EXPECTS[0]) == []


@pytest.mark.parametrize("reply", REPLIES, ids=["call", "json", "stream"])
def test_any_field_may_hold_anything(reply):
    rng, seen = Random(0), set()
    for path in paths(reply):
        for value in ODD_VALUES:
            seen.update(
                reasons_for(encode(replaced(reply, path, value)), rng.choice(REQUESTS), rng.choice(EXPECTS))
            )
    assert {Reason.MALFORMED_REPLY, Reason.UNREADABLE_REPLY, Reason.DEGENERATE_OUTPUT} <= seen


@pytest.mark.parametrize("value", ODD_VALUES, ids=range(len(ODD_VALUES)))
def test_odd_arguments_fail(value):
    as_whole = value if isinstance(value, str) else json.dumps(value)
    for arguments in (as_whole, *(json.dumps({key: value}) for key in ARGUMENTS)):
        body = sse(call_delta(0, "a", "f", arguments), chunk("tool_calls") | EXTRAS)
        assert reasons_for(body, REQUESTS[0], EXPECTS[0])


@pytest.mark.parametrize("seed", range(5))
def test_damaged_bytes_give_a_verdict(seed):
    rng, seen = Random(seed), set()
    for _ in range(300):
        body = bytearray(encode(rng.choice(REPLIES)))
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(body))
            body[start : start + rng.randint(0, 4)] = rng.choice(
                [b"", b"\xff", b"\n\n", b"0", rng.randbytes(2)]
            )
        seen.update(reasons_for(bytes(body), rng.choice(REQUESTS), rng.choice(EXPECTS)))
    assert {Reason.MALFORMED_REPLY, Reason.UNREADABLE_REPLY} <= seen
