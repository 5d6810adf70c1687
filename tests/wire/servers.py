"""Loopback servers that answer as a test scripts them."""

import json
from contextlib import asynccontextmanager

from aiohttp import web

from kvv_probe.catalog.catalog import shipped_catalog
from kvv_probe.config.endpoint import Endpoint
from kvv_probe.wire.client import Client, open_session
from kvv_probe.wire.protocols.chat import decode
from tests.support.probing import endpoint

REQUEST = {"messages": [{"role": "user", "content": "hi"}], "max_tokens": 64}
EVENT_STREAM = "text/event-stream"


@asynccontextmanager
async def serving(handler, tls=None):
    """Yields the base URL."""
    runner = web.ServerRunner(web.Server(handler, handler_cancellation=True), shutdown_timeout=0.01)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}/v1"
    finally:
        await runner.cleanup()


def answer(body, status=200, content_type="application/json", headers=None):
    """A handler with one answer, which keeps the requests that it saw in `seen`."""

    async def handler(request):
        text = await request.text()
        handler.seen.append((request, json.loads(text) if text else None))
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        return web.Response(body=data, status=status, content_type=content_type, headers=headers)

    handler.seen = []
    return handler


def streaming(script, status=200, content_type=EVENT_STREAM):
    """A handler that sends what an async generator yields. If that raises, the connection is reset."""

    async def handler(request):
        response = web.StreamResponse(status=status, headers={"Content-Type": content_type})
        await response.prepare(request)
        try:
            async for piece in script():
                await response.write(piece)
        except ConnectionError:
            if request.transport:
                request.transport.abort()
        return response

    return handler


async def chat(base_url, request=REQUEST, **fields):
    async with open_session() as session:
        return await Client(
            session, Endpoint(**endpoint(base_url, **fields)), shipped_catalog().error_texts
        ).chat(decode(request), resends=0)


async def exchange_with(handler, request=REQUEST, **fields):
    async with serving(handler) as base_url:
        return await chat(base_url, request, **fields)
