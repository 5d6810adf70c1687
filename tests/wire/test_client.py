import asyncio
import gzip
import json
import ssl

import pytest
import trustme

from kvv_probe.vocabulary import Reason
from kvv_probe.wire import client
from tests.support.processes import free_port
from tests.wire.frames import DONE, USAGE, capture, chunk, completion, sse
from tests.wire.servers import EVENT_STREAM, REQUEST, answer, chat, exchange_with, serving, streaming

HELLO = completion(content="hello")
HELLO_BYTES = json.dumps(HELLO).encode()
HELLO_STREAM = sse(chunk(content="hello"), chunk("stop"), {"choices": [], "usage": USAGE})
KEY = "correct-horse-battery"


@pytest.fixture
def short_tail_wait(monkeypatch):
    monkeypatch.setattr(client, "TAIL_WAIT", 0.05)


def forever(piece, pause=0, after=b""):
    async def script():
        yield after
        while True:
            yield piece
            await asyncio.sleep(pause)

    return script


@pytest.mark.parametrize(
    ("status", "body", "reason"),
    [
        (400, {"error": {"message": "no"}}, Reason.REQUEST_REJECTED),
        (400, {"error": {"type": "content_filter"}}, Reason.CONTENT_FILTERED),
        (400, capture("regress-ctx512.long")[2], Reason.CONTEXT_TOO_SHORT),
        (401, b"", Reason.BAD_KEY),
        (402, {"error": "pay"}, Reason.NO_BALANCE),
        (404, [], Reason.NOT_FOUND),
        (418, None, Reason.UNEXPECTED_STATUS),
        (429, {"error": {"type": "exceeded_current_quota_error"}}, Reason.NO_BALANCE),
        (429, {"error": "Rate limit reached: usage limit of 60 requests per minute"}, Reason.RATE_LIMITED),
        (429, {"error": "You exceeded your current quota.\nMetric: RequestsPerMinute"}, Reason.RATE_LIMITED),
        (429, {"error": "You exceeded your current quota, please check your plan"}, Reason.NO_BALANCE),
        (403, {"error": "You have exceeded your quota for this week"}, Reason.NO_BALANCE),
        (403, {"error": "Your credit balance is too low"}, Reason.NO_BALANCE),
        (403, {"error": "Key limit exceeded (weekly limit)"}, Reason.NO_BALANCE),
        (429, b"data: slow down\n\n", Reason.RATE_LIMITED),
        (500, capture("regress-no-jinja.fs_auto")[2], Reason.TOOLS_REFUSED),
        (500, {"error": "no content_policy fallback; insufficient quota upstream"}, Reason.SERVER_ERROR),
        (429, {"error": {"type": "rate_limit_reached_error"}}, Reason.RATE_LIMITED),
        (429, {"error": {"type": "engine_overloaded_error"}}, Reason.OVERLOADED),
        (403, {"error": {"message": "You've reached your weekly (7-day) usage limit."}}, Reason.NO_BALANCE),
        (403, {"error": {"type": "access_terminated_error"}}, Reason.BAD_KEY),
        (404, {"error": {"message": "No endpoints found that support tool use"}}, Reason.TOOLS_REFUSED),
        (404, {"error": {"message": "No endpoints found that support image input"}}, Reason.IMAGES_REFUSED),
        (404, {"error": {"message": "No endpoints found that support input video"}}, Reason.REQUEST_REJECTED),
        (404, {"error": {"message": "No endpoints found for kimi-k3"}}, Reason.NOT_FOUND),
        (400, {"error": {"metadata": {"raw": "The prompt is too long"}}}, Reason.CONTEXT_TOO_SHORT),
        (200, sse(chunk("engine_overloaded")), Reason.OVERLOADED),
        (200, sse(chunk("unexpected_state")), Reason.ERROR_IN_REPLY),
        (200, sse(chunk("unknown")), Reason.ERROR_IN_REPLY),
        (502, b"<html>Bad Gateway</html>", Reason.SERVER_ERROR),
        (200, b"<html>Sign in</html>", Reason.UNREADABLE_REPLY),
        (200, b"", Reason.UNREADABLE_REPLY),
        (200, HELLO_BYTES[:-5], Reason.UNREADABLE_REPLY),
        (200, b"data: {broken\n\n" + HELLO_STREAM, Reason.UNREADABLE_REPLY),
        (200, {"status": "ok"}, Reason.UNREADABLE_REPLY),
        (200, [HELLO], Reason.UNREADABLE_REPLY),
        (200, b'{"choices":' + b"[" * 100_000 + b"]" * 100_000 + b"}", Reason.UNREADABLE_REPLY),
        (200, b'{"\\ud800":' + b"[" * 100_000 + b"]" * 100_000 + b"}", Reason.UNREADABLE_REPLY),
        (200, HELLO_BYTES.replace(b"20", b"NaN"), Reason.UNREADABLE_REPLY),
        (200, HELLO_BYTES.replace(b"20", b"9" * 5000), Reason.UNREADABLE_REPLY),
        (200, {"error": {"code": 502, "message": "\ud800"}}, Reason.ERROR_IN_REPLY),
        (200, sse(chunk(content="hel"), {"choices": [], "error": {"code": 502}}), Reason.ERROR_IN_REPLY),
        (200, sse(chunk("error")), Reason.ERROR_IN_REPLY),
        (200, completion("content_filter"), Reason.CONTENT_FILTERED),
    ],
    ids=lambda value: value if isinstance(value, int | Reason) else "",
)
async def test_what_is_no_reply_is_named(status, body, reason):
    exchange = await exchange_with(answer(body, status))
    assert (exchange.trouble, exchange.status, exchange.reply) == (reason, status, None)
    assert exchange.detail.encode()


async def test_the_providers_own_error_is_kept_from_behind_a_gateway():
    metadata = {"provider_name": "Cedar", "raw": {"message": "max_tokens must be 16 or more"}}
    exchange = await exchange_with(
        answer({"error": {"message": "Provider returned error", "metadata": metadata}}, 400)
    )
    assert (
        exchange.detail
        == 'HTTP 400: Provider returned error: Cedar: {"message": "max_tokens must be 16 or more"}'
    )


@pytest.mark.parametrize(
    ("deltas", "trouble"),
    [
        (["word " * 40], Reason.TOKEN_CAP_IGNORED),
        (["字"] * 40, Reason.TOKEN_CAP_IGNORED),
        (["ab"] * 40, Reason.TOKEN_CAP_IGNORED),
        (" seven" * 10, Reason.STALLED),
    ],
)
async def test_a_slow_stream_that_is_past_its_cap_is_no_timeout(deltas, trouble):
    async def script():
        yield sse(*(chunk(content=delta) for delta in deltas))
        await asyncio.Event().wait()

    exchange = await exchange_with(streaming(script), {"max_tokens": 16, "stream": True}, timeout=1)
    assert exchange.trouble is trouble


async def test_an_html_page_labelled_as_a_stream_is_unreadable():
    exchange = await exchange_with(answer(b"<html>Sign in</html>", content_type=EVENT_STREAM))
    assert exchange.trouble is Reason.UNREADABLE_REPLY


@pytest.mark.parametrize("content_type", ["application/json", "text/plain", EVENT_STREAM])
@pytest.mark.parametrize(
    ("body", "streamed"), [(HELLO_STREAM, True), (HELLO_BYTES, False)], ids=["sse", "json"]
)
async def test_the_body_outranks_its_content_type(content_type, body, streamed):
    reply = (await exchange_with(answer(body, content_type=content_type))).reply
    assert (reply.content, reply.streamed) == ("hello", streamed)


@pytest.mark.parametrize("damage", [b"\\ud800", b"\xff", b"\xe5\x8c"])
async def test_text_that_is_not_unicode_is_a_defect_and_is_made_safe(damage):
    reply = (await exchange_with(answer(HELLO_BYTES.replace(b"hello", b"hel" + damage)))).reply
    assert [defect.reason for defect in reply.defects] == [Reason.MALFORMED_REPLY]
    assert reply.content.rstrip("\ufffd") == "hel"


async def test_a_stream_that_ends_cleanly_without_a_finish_reason_is_a_reply():
    reply = (await exchange_with(answer(sse(chunk(content="hel")), content_type=EVENT_STREAM))).reply
    assert (reply.content, reply.finish_reason) == ("hel", None)


@pytest.mark.parametrize("sent", [b"", sse(chunk(content="hel")), HELLO_BYTES[:30]])
async def test_a_reset_is_a_failed_connection(sent):
    async def script():
        yield sent
        raise ConnectionResetError

    assert (await exchange_with(streaming(script))).trouble is Reason.CONNECTION_FAILED


async def test_a_closed_port_is_a_failed_connection():
    assert (await chat(f"http://127.0.0.1:{free_port()}/v1")).trouble is Reason.CONNECTION_FAILED


async def test_an_endless_keep_alive_ends_at_the_timeout():
    exchange = await exchange_with(streaming(forever(b": ping\n\n", 0.01)), timeout="300ms")
    # On a busy machine, even the headers may not come in time.
    assert exchange.trouble is (Reason.STALLED if exchange.status else Reason.TIMEOUT)


async def test_a_byte_a_second_ends_at_the_timeout():
    handler = streaming(forever(b" ", 1, after=b"{"), content_type="application/json")
    assert (await exchange_with(handler, timeout="200ms")).trouble is Reason.TIMEOUT


async def test_an_endless_stream_is_dropped_for_ignoring_the_cap():
    exchange = await exchange_with(streaming(forever(sse(chunk(content=" word")) * 50)))
    assert exchange.trouble is Reason.TOKEN_CAP_IGNORED


async def test_a_character_a_delta_is_not_taken_for_an_ignored_cap():
    async def script():
        yield sse(*(chunk(content=character) for character in " seven" * 200))
        await asyncio.sleep(0.02)
        yield sse(chunk("length")) + DONE

    exchange = await exchange_with(streaming(script), REQUEST | {"max_tokens": 200})
    assert exchange.reply.content == " seven" * 200


async def test_a_100_megabyte_line_is_given_up_early():
    sent = []

    async def script():
        yield b"data: "
        for _ in range(100):
            sent.append(1)
            yield b"x" * 2**20

    exchange = await exchange_with(streaming(script))
    assert exchange.trouble is Reason.REPLY_TOO_LARGE
    assert len(sent) < 50
    assert len(exchange.raw) < 40_000


async def test_a_gzip_bomb_is_given_up():
    bomb = gzip.compress(b"0" * 2**24, 1) * 2
    exchange = await exchange_with(answer(bomb, headers={"Content-Encoding": "gzip"}))
    assert exchange.trouble is Reason.REPLY_TOO_LARGE


async def test_a_body_that_is_not_the_gzip_it_claims_gives_a_reason():
    exchange = await exchange_with(answer(HELLO, headers={"Content-Encoding": "gzip"}))
    assert exchange.trouble is Reason.CONNECTION_FAILED


@pytest.mark.parametrize("pause", [0, 60])
async def test_an_error_keeps_its_status_when_its_body_never_ends(pause, short_tail_wait):
    exchange = await exchange_with(streaming(forever(b"x" * 4096, pause), status=429))
    assert exchange.trouble is Reason.RATE_LIMITED


@pytest.mark.parametrize("stream", [HELLO_STREAM, sse(chunk("stop", content="hello"))])
async def test_a_finished_stream_need_not_close(stream, short_tail_wait):
    exchange = await exchange_with(streaming(forever(b": ping\n\n", 0.01, after=stream)))
    assert exchange.reply.content == "hello"


async def test_a_redirect_is_not_followed():
    elsewhere = answer(HELLO)
    async with serving(elsewhere) as url:
        exchange = await exchange_with(answer(b"", 307, headers={"Location": url}))
    assert (exchange.trouble, elsewhere.seen) == (Reason.UNEXPECTED_STATUS, [])


async def test_a_certificate_is_refused_unless_its_private_ca_is_given(tmp_path):
    ca, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(tls)
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    async with serving(answer(HELLO), tls) as url:
        assert (await chat(url)).trouble is Reason.TLS_FAILED
        assert (await chat(url, ca_file=tmp_path / "ca.pem")).reply.content == "hello"


async def test_requests_go_through_the_configured_proxy():
    origin, proxy = answer(HELLO), answer(completion(content="proxied"))
    async with serving(origin) as url, serving(proxy) as proxy_url:
        exchange = await chat(url, proxy=proxy_url.removesuffix("/v1").replace("//", "//me:pw@"))
    [(request, _)] = proxy.seen
    assert (exchange.reply.content, origin.seen) == ("proxied", [])
    assert request.raw_path == f"{url}/chat/completions"
    assert request.headers["Proxy-Authorization"] == "Basic bWU6cHc="


async def test_extra_headers_and_fields_are_sent_and_a_probes_own_win(monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    handler = answer(HELLO)
    settings = {
        "api_key_env": "KEY",
        "headers": {"X-Team": "ml"},
        "headers_env": {"X-Gate": "KEY"},
        "extra_body": {"user": "canary", "max_tokens": 1},
    }
    await exchange_with(handler, REQUEST | {"stream": True}, **settings)
    [(request, body)] = handler.seen
    sent = [request.headers[name] for name in ("Authorization", "X-Team", "X-Gate")]
    assert (request.path, sent) == ("/v1/chat/completions", [f"Bearer {KEY}", "ml", KEY])
    assert (body["model"], body["user"], body["max_tokens"]) == ("kimi-k3", "canary", 64)
    assert body["stream_options"] == {"include_usage": True}


async def test_an_echoed_key_is_kept_out_of_the_detail(monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    exchange = await exchange_with(answer({"error": f"bad key {KEY}"}, 401), api_key_env="KEY")
    assert exchange.detail == "HTTP 401: bad key [redacted]"


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("7", 7), ("1.5", 1.5), ("9" * 400, 3600), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", None)],
    ids=range(5),
)
async def test_retry_after_is_read(header, seconds):
    assert (await exchange_with(answer(b"", 429, headers={"Retry-After": header}))).retry_after == seconds


async def test_a_provider_is_pinned_and_who_served_is_read():
    available = [{"provider": "Novita", "selected": False}, {"provider": "Together", "selected": True}]
    handler = answer(
        HELLO | {"provider": "Novita", "openrouter_metadata": {"endpoints": {"available": available}}}
    )
    exchange = await exchange_with(handler, provider="novita/fp8", extra_body={"provider": {"zdr": True}})
    [(request, body)] = handler.seen
    assert body["provider"] == {"zdr": True, "only": ["novita/fp8"], "allow_fallbacks": False}
    assert [request.headers[f"X-OpenRouter-{name}"] for name in ("Metadata", "Cache")] == ["enabled", "false"]
    assert exchange.reply.provider == "Together"


async def test_a_gateway_cache_hit_is_no_reply():
    handler = answer(HELLO, headers={"X-OpenRouter-Cache-Status": "HIT"})
    assert (await exchange_with(handler, provider="novita")).trouble is Reason.GATEWAY_CACHE_HIT
