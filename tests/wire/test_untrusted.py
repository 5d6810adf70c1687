"""Secrets that come in pieces, and control characters."""

import json

import pytest

from kvv_probe.checks.finding import quote
from kvv_probe.config.secrets import remember
from kvv_probe.wire.untrusted import redact_body, spell_out
from tests.wire.frames import DONE, call_delta, capture, chunk, read, sse
from tests.wire.servers import EVENT_STREAM, answer, exchange_with

KEY = remember("Zq7/Wx9Kv2Jm4Pn8Rt5Yb3Hd6")


def pieces(text, size=3):
    return [text[start : start + size] for start in range(0, len(text), size)]


def redacted(*chunks):
    return read(redact_body(sse(*chunks).decode()).encode())


@pytest.mark.parametrize("size", [1, 3, 15, 100])
@pytest.mark.parametrize("key", [KEY, "sk-someone-elses-key-0123456789"])
async def test_the_raw_frames_do_not_add_up_to_a_key(key, size):
    body = sse(*(chunk(content=each) for each in pieces(f'Say "{key}" 好', size)), chunk("stop")) + DONE
    exchange = await exchange_with(answer(body, content_type=EVENT_STREAM))
    assert read(exchange.raw.encode()).content == 'Say "[redacted]" 好'
    assert key in exchange.reply.content  # The checks judge what really came.


def test_a_key_is_found_in_calls_that_take_turns():
    turns = [(call_delta(0, arguments=each), call_delta(1, arguments="x")) for each in pieces(KEY)]
    reply = redacted(*(delta for turn in turns for delta in turn))
    assert [call.arguments for call in reply.calls] == ["[redacted]", "x" * len(turns)]


def test_a_key_is_found_across_reasoning_and_content():
    reply = redacted(chunk(reasoning=KEY[:9]), *(chunk(content=each) for each in pieces(KEY[9:])))
    assert (reply.reasoning, reply.content) == ("[redacted]", "")


def test_most_of_a_key_is_taken_out_too():
    assert redacted(*(chunk(content=each) for each in pieces(KEY[:-2]))).content == "[redacted]"
    assert quote(f"it is {KEY[:-2]}") == '"it is [redacted]"'


def test_escapes_and_logprobs_do_not_give_a_key_away():
    escaped = "".join(f"\\u{ord(each):04x}" for each in KEY)
    assert redact_body(f'{{"error": "{escaped}"}}') == '{"error": "[redacted]"}'
    tokens = [{"token": each, "bytes": list(each.encode())} for each in pieces(KEY)]
    kept = json.loads(redact_body(json.dumps({"content": KEY, "logprobs": tokens})))
    assert kept["logprobs"] == [{"token": "[redacted]", "bytes": []}] * len(tokens)


def test_a_body_without_secrets_is_kept_as_it_came():
    raw = capture("llama-good.fs_stream")[2].decode()
    assert redact_body(raw) == raw


def test_control_characters_are_spelled_out():
    assert spell_out("\x1b[2J\x00\u202e\u200f\x9b\t好\n") == "\\x1b[2J\\x00\\u202e\\u200f\\x9b\t好\n"
