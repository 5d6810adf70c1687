"""What an exchange is charged."""

import pytest

from kvv_probe.vocabulary import Reason
from kvv_probe.wire.exchange import Exchange
from kvv_probe.wire.protocols.chat import decode
from kvv_probe.wire.reply import Reply, Usage
from kvv_probe.wire.tokens import estimate_prompt_tokens
from tests.wire.frames import completion
from tests.wire.servers import REQUEST, answer, exchange_with

ASKED, CAP = decode(REQUEST), REQUEST["max_tokens"]
PROMPT = estimate_prompt_tokens(ASKED)
ABSURD = 5_000_000


@pytest.mark.parametrize(
    ("usage", "charged"),
    [
        (Usage(20, 50, 70, reasoning=40, cached=10), (20, 50)),
        (Usage(20, 5, 3025), (20, 3005)),
        (Usage(20, 5, 25, reasoning=3000), (20, 3005)),
        (Usage(20, 64, 84, reasoning=65), (20, 65)),
        (Usage(20, 5, cached=900), (920, 5)),
        (Usage(total=3000), (PROMPT, 3000 - PROMPT)),
        (Usage(20, 90_000, 90_020), (20, 90_000)),
        (Usage(20, ABSURD, ABSURD + 20), (20, CAP)),
        (Usage(ABSURD, 5, ABSURD + 5), (PROMPT, CAP)),
        (Usage(150_000, 5, 150_005), (PROMPT, CAP)),
        (Usage(20, 5, 150_000), (20, CAP)),
        (Usage(20, 5, 25, reasoning=ABSURD), (20, CAP)),
    ],
)
def test_a_reply_is_charged_the_most_that_can_be_believed(usage, charged):
    assert Exchange(ASKED, 200, Reply("hi", usage=usage)).tokens == charged


def test_a_long_prompt_or_a_long_reply_makes_a_large_count_believable():
    long = decode(REQUEST | {"messages": [{"role": "user", "content": "word " * 900_000}]})
    reply = Reply("word " * 200_000, usage=Usage(900_000, 200_000, 1_100_000))
    assert Exchange(long, 200, reply).tokens == (900_000, 200_000)


@pytest.mark.parametrize(
    ("status", "seconds", "billed"),
    [
        (504, 0, True),
        (524, 0, True),
        (408, 0, True),
        (502, 30, True),
        (None, 60, True),
        (502, 0.1, False),
        (None, 0.1, False),
        (429, 30, False),
    ],
)
def test_a_request_that_a_gateway_gave_up_on_is_charged_in_full(status, seconds, billed):
    trouble = Reason.SERVER_ERROR if status else Reason.CONNECTION_FAILED
    exchange = Exchange(decode(REQUEST | {"n": 2}), status, trouble=trouble, seconds=seconds)
    assert exchange.tokens == ((PROMPT, 2 * CAP) if billed else (0, 0))


async def test_a_failed_reply_is_charged_what_it_admits_to():
    body = completion("content_filter") | {"usage": {"prompt_tokens": 20, "total_tokens": 9020}}
    exchange = await exchange_with(answer(body))
    assert (exchange.trouble, exchange.tokens) == (Reason.CONTENT_FILTERED, (20, 9000))
