from dataclasses import replace

from aiohttp import web
from aiohttp.test_utils import TestServer

from kvv_probe.alerts.curl import curl_command
from kvv_probe.config.endpoint import Endpoint
from kvv_probe.wire.client import Client, open_session
from kvv_probe.wire.protocols import PROTOCOLS
from kvv_probe.wire.request import Message, Request
from tests.support.probing import endpoint


async def test_one_row_decides_the_path_the_key_s_header_and_the_body(monkeypatch):
    def encode(request):
        return {"input": request.messages[0].content}

    other = replace(PROTOCOLS["chat"], path="ask", key_header="X-Key", key_prefix="", encode=encode)
    monkeypatch.setitem(PROTOCOLS, "other", other)
    monkeypatch.setattr(Endpoint, "api", "other")
    monkeypatch.setenv("KEY", "a-long-enough-key")
    seen = []

    async def ask(request):
        seen.append(
            (request.headers.get("X-Key"), request.headers.get("Authorization"), await request.json())
        )
        return web.Response(status=400)

    app = web.Application()
    app.router.add_post("/v1/ask", ask)
    async with TestServer(app) as server, open_session() as session:
        host = Endpoint(**endpoint(str(server.make_url("/v1")), api_key_env="KEY"))
        exchange = await Client(session, host).chat(Request((Message("user", "hi"),)))
    assert seen == [("a-long-enough-key", None, {"input": "hi", "model": host.model})]
    assert "/v1/ask" in (command := curl_command(host, exchange.body))
    assert '"X-Key: ${KEY:?}"' in command
