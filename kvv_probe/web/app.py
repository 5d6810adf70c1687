from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from kvv_probe import __version__
from kvv_probe.config.values import Address
from kvv_probe.daemon.daemon import Daemon
from kvv_probe.errors import InputError

DAEMON = web.AppKey("daemon", Daemon)


def make_app(daemon: Daemon) -> web.Application:
    app = web.Application()
    app[DAEMON] = daemon
    app.router.add_get("/metrics", metrics)
    app.router.add_get("/healthz", healthz)
    app.router.add_get("/readyz", readyz)
    app.router.add_get("/api/v1/status", status)
    return app


@asynccontextmanager
async def serving(daemon: Daemon, listen: Address) -> AsyncIterator[Address]:
    """Yields the address bound, which differs from `listen` if its port is 0."""
    runner = web.AppRunner(make_app(daemon), access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, *listen).start()
        except OSError as error:
            raise InputError(
                f"listen: cannot use {listen.host}:{listen.port}: {error.strerror}; choose another"
            ) from None
        yield Address(*runner.addresses[0][:2])
    finally:
        await runner.cleanup()


async def metrics(request: web.Request) -> web.Response:
    return web.Response(
        body=await request.app[DAEMON].scrape(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
    )


async def healthz(request: web.Request) -> web.Response:
    """The process is alive. It says nothing of any provider."""
    return web.Response(text="ok\n")


async def readyz(request: web.Request) -> web.Response:
    """The prober is probing. It says nothing of any provider."""
    return (
        web.Response(text="ready\n")
        if request.app[DAEMON].fleet
        else web.Response(status=503, text="not probing\n")
    )


async def status(request: web.Request) -> web.Response:
    if not (fleet := request.app[DAEMON].fleet):
        return web.json_response({"error": "not probing; see the log"}, status=503)
    endpoints = [each.model_dump(mode="json") for each in await fleet.status()]
    return web.json_response({"version": __version__, "endpoints": endpoints})
