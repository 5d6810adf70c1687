import asyncio
import json
import time
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from kvv_probe.daemon.daemon import Daemon
from kvv_probe.incidents.incident import Kind
from kvv_probe.jobs.engine_version import engine_version_jobs
from kvv_probe.jobs.fingerprint import fingerprint_jobs
from kvv_probe.jobs.probes import probe_jobs
from kvv_probe.simulator import Simulator
from kvv_probe.store import incidents
from kvv_probe.store.store import Store
from kvv_probe.telemetry import metrics
from kvv_probe.vocabulary import Signal
from tests.support.probing import endpoint

PACK = {"suite": "tiny", "probes": [{"id": "hello", "modes": "unstreamed", "prompt": "Say 'hello'."}]}


@pytest.fixture
def watching(tmp_path, monkeypatch):
    monkeypatch.setattr("kvv_probe.jobs.table.JOBS", (probe_jobs, fingerprint_jobs, engine_version_jobs))
    (tmp_path / "pack.yaml").write_text(json.dumps(PACK))

    @asynccontextmanager
    async def watching(*endpoints, **settings):
        usual = {"suites": ["tiny"], "budget": {"tokens_per_day": 10**9}}
        config = {"interval": "10ms", "state_dir": "state", "packs": ["pack.yaml"], **settings}
        path = tmp_path / "config.yaml"
        path.write_text(json.dumps(config | {"endpoints": [usual | each for each in endpoints]}))
        daemon = Daemon(path)
        setup = daemon.load()
        async with daemon.running(setup, Store.open(setup.settings.state_dir)) as fleet:
            yield daemon, fleet.workers["host"]
            assert daemon.meter.get(metrics.INTERNAL_ERRORS) == 0

    return watching


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():  # noqa: ASYNC110 - the daemon has no event to wait on.
            await asyncio.sleep(0.01)


def note(worker):
    return worker.status().notes.get("fingerprint", {})


def warnings(worker):
    return [
        incident
        for incident in worker.status().incidents
        if any(symptom.signal is Signal.FINGERPRINT for symptom in incident.active)
    ]


def answering(simulator, applies, answer):
    """The simulator's app, with `answer` in charge where it applies."""

    @web.middleware
    async def intercept(request, handler):
        return await (answer(request, handler) if applies(request) else handler(request))

    app = simulator.app()
    app.middlewares.append(intercept)
    return TestServer(app)


async def test_a_swap_warns_across_a_restart_and_clears_when_it_is_undone(watching):
    simulator = Simulator()
    async with simulator.serving() as url:
        async with watching(endpoint(url)) as (daemon, worker):
            await until(lambda: note(worker).get("phase") == "watching")
            simulator.faults["requantised"] = 1
            await until(lambda: warnings(worker))
            [warning] = warnings(worker)
            assert (warning.kind, warning.severity) == (Kind.SHIFT, "warning")
            assert "nats" in warning.symptoms[0].note
            assert b'kvv_probe_fingerprint_changed{target="host"} 1.0' in await daemon.scrape()
            assert not any(worker.meter.series(metrics.REGRESSED).values())
        async with watching(endpoint(url)) as (daemon, worker):
            looks = worker.meter.series
            await until(lambda: looks(metrics.OBSERVATIONS).get((Signal.FINGERPRINT, "bad")))
            assert [each.id for each in warnings(worker)] == [warning.id]
            simulator.faults.clear()
            await until(lambda: not warnings(worker))
            assert note(worker)["phase"] == "watching"


@pytest.mark.parametrize("change", [{"fingerprint": False}, {"extra_body": {"seed": 1}}])
async def test_another_config_ends_the_warning(watching, change):
    simulator = Simulator()
    async with simulator.serving() as url:
        async with watching(endpoint(url)) as (_, worker):
            await until(lambda: note(worker).get("phase") == "watching")
            simulator.faults["requantised"] = 1
            await until(lambda: warnings(worker))
        async with watching(endpoint(url, **change)) as (_, worker):
            await until(lambda: not warnings(worker))
            stored = await worker.context.services.store.run(lambda db: incidents.latest(db, 100))
            assert [each.ending for each in stored if each.kind is Kind.SHIFT] == ["reconfigured"]


async def test_each_endpoint_shows_its_distance_from_the_reference(watching):
    async with Simulator().serving() as good, Simulator({"requantised": 1}).serving() as coarse:
        endpoints = endpoint(good, name="maker"), endpoint(good, name="twin"), endpoint(coarse)
        async with watching(*endpoints, reference="maker") as (daemon, host):
            twin = daemon.fleet.workers["twin"]
            await until(lambda: "reference" in note(host) and "reference" in note(twin))
            assert note(twin)["reference"]["distance"] < 0.1 < 0.25 < note(host)["reference"]["distance"]
            assert b'reference_distance{method="logprobs",target="host"}' in await daemon.scrape()
            assert not warnings(host)


async def test_it_says_so_when_no_method_works(watching):
    async def refuse_fingerprints(request, handler):
        is_ours = "hello" not in await request.text()
        return web.Response(status=400) if is_ours else await handler(request)

    server = answering(Simulator(), lambda request: request.method == "POST", refuse_fingerprints)
    async with server, watching(endpoint(str(server.make_url("/v1")))) as (daemon, worker):
        await until(lambda: note(worker).get("phase") == "unavailable")
        assert "logprobs: requests end in request_rejected" in note(worker)["detail"]
        assert b'method_info{method="none",target="host"} 1.0' in await daemon.scrape()


async def test_it_stops_at_a_twentieth_of_the_budget(watching):
    budget = {"tokens_per_day": 40_000}
    async with Simulator().serving() as url, watching(endpoint(url, budget=budget)) as (_, worker):
        # With the endpoint's own pacing out of the way, only the share can stop it.
        worker.context.budget.allows_routine = lambda _: True
        await until(lambda: worker.drift.state.armed)
        worker.set_next_tick(time.monotonic() + 3600)
        budget = worker.context.services.budgets._open["host", "fingerprint"].daily
        granted, reserve = [], budget.reserve
        budget.reserve = lambda *request: granted.append(reserve(*request)) or granted[-1]
        await until(lambda: False in granted)
        assert 1500 < budget.spend.tokens <= 2000
        assert note(worker)["phase"] == "learning"


@pytest.mark.parametrize(
    ("path", "field"), [("/version", "version"), ("/server_info", "version"), ("/props", "build_info")]
)
async def test_a_new_engine_version_is_recorded(watching, path, field):
    answer = {field: "1.0"}

    async def tell(request, _):
        return web.json_response(answer) if request.path == path else web.Response(status=404)

    server = answering(Simulator(), lambda request: request.method == "GET", tell)
    async with server, watching(endpoint(str(server.make_url("/v1")))) as (_, worker):
        identities = worker.drift.state.identities
        await until(lambda: "engine version" in identities)
        answer[field] = "1.1"
        await until(lambda: len(identities["engine version"].values) == 2)
        await worker.context.services.store.flush()
        stored = await worker.context.services.store.run(lambda db: incidents.latest(db, 100))
        changes = [each.note for each in stored if each.kind is Kind.CHANGE]
        assert changes == ["engine version changed from 1.0 to 1.1"]


async def test_a_gateway_is_not_asked_for_its_version(watching):
    asked = []

    async def record(request, handler):
        asked.append(request.path)
        return await handler(request)

    server = answering(Simulator(), lambda request: request.method == "GET", record)
    async with server, watching(endpoint(str(server.make_url("/v1")), gateway="openrouter")) as (_, worker):
        await until(lambda: note(worker).get("phase") == "watching")
    assert not asked
