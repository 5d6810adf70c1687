"""A real daemon and its site, watching a provider that has turned hostile."""

import json
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiohttp import ClientSession, web
from aiohttp.test_utils import TestServer
from yarl import URL

from kvv_probe.config.values import Address
from kvv_probe.daemon.daemon import Daemon
from kvv_probe.incidents.incident import Incident, Kind
from kvv_probe.simulator import Simulator
from kvv_probe.web.app import serving
from tests.support.daemons import eventually, running, small_endpoint, write_config

HOSTILE = '</pre>"><script>document.title="pwned"</script><img src=x onerror="document.title=\'pwned\'">'
VICTIM = "gateway/shady host"
TOKEN = "open:sesame 123"


class Site(NamedTuple):
    url: str
    daemon: Daemon
    incident: Incident | None = None

    async def get(self, path, authorization=None):
        """The response and its text."""
        headers = {"Authorization": authorization} if authorization else {}
        async with ClientSession() as session:
            address = URL(self.url + path, encoded=True)
            async with session.get(address, headers=headers, allow_redirects=False) as response:
                return response, await response.text()


@asynccontextmanager
async def site_of(daemon):
    async with serving(daemon, Address("127.0.0.1", 0)) as address:
        yield Site(f"http://{address.host}:{address.port}", daemon)


@asynccontextmanager
async def regressed_site(folder):
    """Its evidence is behind TOKEN. VICTIM now answers tool requests with HOSTILE, and has it for a name."""
    hostile = False

    @web.middleware
    async def misbehave(request, handler):
        if not (hostile and '"tools"' in await request.text()):
            return await handler(request)
        message = {"role": "assistant", "content": HOSTILE, "reasoning_content": f"\ud800 {HOSTILE}"}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return web.json_response({"id": HOSTILE, "model": HOSTILE, "choices": [choice]})

    provider = Simulator().app()
    provider.middlewares.append(misbehave)
    (folder / "token").write_text(TOKEN)
    async with TestServer(provider) as shady, Simulator().serving() as steady:
        endpoints = [
            small_endpoint(steady, name="calm"),
            small_endpoint(str(shady.make_url("/v1")), name=VICTIM),
        ]
        config = write_config(folder, endpoints, web={"token_file": str(folder / "token")})
        async with running(config) as daemon, site_of(daemon) as site:
            workers = daemon.fleet.workers
            await eventually(lambda: all(worker.drift.state.armed for worker in workers.values()))
            hostile = True
            context, events = workers[VICTIM].context, workers[VICTIM].events
            incident, *_ = await eventually(
                lambda: [i for i in events.open_incidents if i.kind is Kind.REGRESSION]
            )
            context.documents.put("status/replay", json.dumps(f"line 3: {HOSTILE}").encode())
            context.drift.incidents.open(Kind.CHANGE, incident.opened_at, note=f"changed to {HOSTILE}")
            await events.apply(context.drift.incidents.take_events(), context.drift.state)
            yield site._replace(incident=incident)
