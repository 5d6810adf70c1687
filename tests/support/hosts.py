"""Hosts with habits of their own: a proxy in front of the simulator, served from a thread."""

import asyncio
import json
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import aiohttp
from aiohttp import web

from kvv_probe.simulator import Simulator
from tests.wire.servers import serving


def refusal(message, status=400, **headers):
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


@contextmanager
def host(on_request=lambda body: None, *, models=None, on_get=lambda: None, headers=None, **simulated):
    """Yields its `url`, and what it has `seen`: each request's body, or the path of a GET.

    `on_request` may change a body in place, or return the response, as `on_get` may.
    `models` is what /v1/models lists.
    """
    state, started, stop = SimpleNamespace(seen=[]), threading.Event(), threading.Event()

    async def serve():
        async with Simulator(seed=0, **simulated).serving() as upstream, aiohttp.ClientSession() as session:

            async def handler(request):
                body = await request.json() if request.method == "POST" else None
                state.seen.append(json.loads(await request.text()) if body else request.path)
                if not body and (response := on_get()) is not None:
                    return response
                if models is not None and request.path == "/v1/models":
                    return web.json_response({"data": models})
                if body and (response := on_request(body)) is not None:
                    return response
                url = upstream.removesuffix("/v1") + request.path
                async with session.request(request.method, url, json=body) as reply:
                    kind = {"Content-Type": reply.content_type}
                    return web.Response(
                        body=await reply.read(), status=reply.status, headers=kind | (headers or {})
                    )

            async with serving(handler) as state.url:
                started.set()
                await asyncio.to_thread(stop.wait)

    thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
    thread.start()
    started.wait()
    try:
        yield state
    finally:
        stop.set()
        thread.join()
