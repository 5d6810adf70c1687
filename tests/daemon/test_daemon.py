"""The daemon in this process, against simulators."""

import asyncio
import sqlite3
import time
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from kvv_probe.checks import judge
from kvv_probe.daemon import schedule
from kvv_probe.daemon.setup import Shard
from kvv_probe.drift.incident import Ending, Kind
from kvv_probe.simulator import Simulator
from kvv_probe.store import evidence, incidents, requests
from kvv_probe.telemetry import metrics
from kvv_probe.telemetry.meter import FAMILIES
from tests.support.daemons import eventually, running, small_endpoint, total, write_config


@pytest.fixture
async def simulator():
    simulator = Simulator(seed=0)
    async with simulator.serving() as simulator.url:
        yield simulator


@asynccontextmanager
async def armed(config, name="host"):
    async with running(config) as daemon:
        watcher = daemon.fleet.services.watchers[name]
        await asyncio.wait_for(watcher.until_armed(), 60)
        yield daemon, watcher


async def scraped(daemon, name, **labels):
    return total((await daemon.scrape()).decode(), name, **labels)


async def more_requests(simulator, count):
    goal = simulator.requests + count
    await eventually(lambda: simulator.requests >= goal)


async def test_every_family_is_declared_and_the_fixed_series_start_at_zero(tmp_path):
    async with running(write_config(tmp_path, [small_endpoint("http://127.0.0.1:1/v1")])) as daemon:
        text = (await daemon.scrape()).decode()
    assert all(f"# TYPE {family.name} " in text for family in FAMILIES)
    assert 'kvv_probe_results_total{suite="small",target="host",verdict="fail"} 0.0' in text
    assert 'kvv_probe_observations_total{outcome="bad",signal="empty_tool_calls",target="host"} 0.0' in text
    assert 'kvv_probe_regressed{signal="tool_call_accuracy",target="host"} 0.0' in text


async def test_a_regression_is_stored_with_evidence_survives_a_restart_and_recovers(tmp_path, simulator):
    config = write_config(tmp_path, [small_endpoint(simulator.url)])
    async with armed(config) as (daemon, watcher):
        simulator.faults = {"empty_tool_calls": 1}
        [incident] = await eventually(lambda: watcher.journal.shown)
        store = daemon.fleet.services.store
        assert (await store.run(lambda db: incidents.find(db, incident.id))).kind is Kind.REGRESSION
        failure = (await store.run(lambda db: evidence.of_incident(db, incident.id)))[0]
        assert failure.findings[0][0] == "empty_tool_calls"
        assert await store.run(lambda db: evidence.last_success(db, "host", failure.probe))
    async with armed(config) as (daemon, watcher):
        assert [each.id for each in watcher.journal.shown] == [incident.id]
        assert await scraped(daemon, "kvv_probe_regressed") >= 1
        simulator.faults = {}
        await eventually(lambda: not watcher.journal.shown)
        assert await scraped(daemon, "kvv_probe_regressed") == 0


async def test_a_hung_endpoint_delays_no_other_and_has_one_request_in_flight(tmp_path, simulator):
    hung = Simulator({"stall": 1})
    async with hung.serving() as url:
        config = write_config(
            tmp_path, [small_endpoint(url, name="hung", timeout="1h"), small_endpoint(simulator.url)]
        )
        async with running(config) as daemon:
            await more_requests(simulator, 20)
            stuck_at = hung.requests
            await more_requests(simulator, 20)
            assert 0 < hung.requests == stuck_at
            await daemon.fleet.stop(0)


async def test_retry_after_is_honoured(tmp_path, simulator):
    refusals = []

    async def refuse(request):
        refusals.append(request)
        return web.Response(status=429, headers={"Retry-After": "600"})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", refuse)
    async with TestServer(app) as server:
        endpoints = [small_endpoint(str(server.make_url("/v1")), name="busy"), small_endpoint(simulator.url)]
        async with running(write_config(tmp_path, endpoints)):
            await more_requests(simulator, 30)
    assert len(refusals) == 1


async def test_the_cap_is_hard_visible_and_kept_across_restarts(tmp_path, simulator):
    config = write_config(tmp_path, [small_endpoint(simulator.url, budget={"tokens_per_day": 2600})])
    spent = 0
    for _ in range(2):
        async with running(config) as daemon:
            policy = daemon.fleet.services.watchers["host"].policy
            await eventually(lambda policy=policy: policy.turns_over_budget > 10)
            spent += await scraped(daemon, "kvv_probe_tokens_total")
            assert await scraped(daemon, "kvv_probe_turns_over_budget_total") > 10
            assert await scraped(daemon, "kvv_probe_budget_exhausted") == 1
            assert await scraped(daemon, "kvv_probe_budget_used_ratio") == pytest.approx(spent / 2600)
    assert 0 < spent <= 2600


async def test_accept_is_taken_up_while_running(tmp_path, simulator):
    async with armed(write_config(tmp_path, [small_endpoint(simulator.url)])) as (daemon, watcher):
        simulator.faults = {"prompt_tokens_off_by_one": 1}
        [incident] = await eventually(lambda: watcher.journal.shown)
        store = daemon.fleet.services.store
        await store.run(lambda db: requests.ask_to_accept(db, "host"))
        await eventually(lambda: not watcher.journal.shown)
        await more_requests(simulator, 60)
        stored = await store.run(lambda db: incidents.latest(db, 10))
    assert [(each.id, each.ending) for each in stored] == [(incident.id, Ending.ACCEPTED)]


async def test_reload_follows_a_symlink_swap_and_keeps_what_is_unchanged(tmp_path, simulator):
    for version, key in (("one", "first-key"), ("two", "second-key")):
        (tmp_path / version).mkdir()
        (tmp_path / version / "key").write_text(key + "\n")
    (tmp_path / "..data").symlink_to("one")
    (tmp_path / "key").symlink_to("..data/key")
    endpoints = [
        small_endpoint(simulator.url),
        small_endpoint(simulator.url, name="keyed", api_key_file="key"),
    ]
    async with armed(write_config(tmp_path, endpoints), "keyed") as (daemon, keyed):
        watchers = daemon.fleet.services.watchers
        untouched = watchers["host"]
        (tmp_path / "..next").symlink_to("two")
        (tmp_path / "..next").replace(tmp_path / "..data")
        await eventually(lambda: watchers["keyed"] is not keyed)
        assert watchers["keyed"].target.endpoint.all_headers == {"Authorization": "Bearer second-key"}
        assert watchers["keyed"].monitor.state.armed
        assert watchers["host"] is untouched


async def test_a_bad_reload_changes_nothing_and_a_removed_endpoint_is_resolved(tmp_path, simulator):
    config = write_config(tmp_path, [small_endpoint(simulator.url)])
    async with armed(config) as (daemon, watcher):
        config.write_text("endpoints: [")
        await eventually(lambda: daemon.meter.get(metrics.CONFIG_OK) == 0)
        simulator.faults = {"empty_tool_calls": 1}
        [incident] = await eventually(lambda: watcher.journal.shown)
        write_config(tmp_path, [small_endpoint(simulator.url, name="other", api_key_file="late")])
        await more_requests(simulator, 60)
        (tmp_path / "late").write_text("a-key-that-came-late")
        await eventually(lambda: list(daemon.fleet.services.watchers) == ["other"])
        stored = await daemon.fleet.services.store.run(lambda db: incidents.find(db, incident.id))
        assert stored.ending is Ending.RECONFIGURED
        assert b'target="host"' not in await daemon.scrape()
        assert daemon.meter.get(metrics.CONFIG_OK) == 1


async def test_a_bug_in_a_check_is_inconclusive_and_counted(tmp_path, simulator, monkeypatch):
    async with armed(write_config(tmp_path, [small_endpoint(simulator.url)])) as (daemon, watcher):
        monkeypatch.setattr(judge, "FREE_CHECKS", (lambda case: 1 / 0,))
        await eventually(lambda: (watcher.meter.get(metrics.FAILURES, "check_crashed") or 0) > 20)
        assert await scraped(daemon, "kvv_probe_results_total", verdict="fail") == 0
        assert watcher.journal.shown == []


@pytest.mark.parametrize("jump", [7200, -7200])
async def test_a_clock_jump_causes_no_burst_no_stall_and_no_page(tmp_path, simulator, monkeypatch, jump):
    async with armed(write_config(tmp_path, [small_endpoint(simulator.url)])) as (daemon, watcher):
        real_time = time.time

        class JumpedDatetime(schedule.datetime):
            @classmethod
            def now(cls, zone=None):
                return schedule.datetime.fromtimestamp(time.time(), zone)

        monkeypatch.setattr(time, "time", lambda: real_time() + jump)
        monkeypatch.setattr("apscheduler.schedulers.base.datetime", JumpedDatetime)
        began, before = time.monotonic(), await scraped(daemon, "kvv_probe_results_total")
        await more_requests(simulator, 30)
        ran = await scraped(daemon, "kvv_probe_results_total") - before
        assert ran <= (time.monotonic() - began) / watcher.settings.interval + 5
        assert watcher.journal.shown == []


async def test_on_a_full_disk_probing_and_paging_go_on_and_nothing_is_lost(tmp_path, simulator):
    pages = []

    async def receive(request):
        pages.append(await request.json())
        return web.Response()

    app = web.Application()
    app.router.add_post("/", receive)
    async with TestServer(app) as sink:
        alerting = {"webhook": {"url": str(sink.make_url("/"))}}
        async with armed(write_config(tmp_path, [small_endpoint(simulator.url)], alerting=alerting)) as (
            daemon,
            _,
        ):
            store = daemon.fleet.services.store
            # SQLite now answers as it does when the disk is full.
            await store.run(lambda db: db.executescript("VACUUM; PRAGMA max_page_count = 1"))
            simulator.faults = {"empty_tool_calls": 1}
            await eventually(lambda: pages and store.failing)
            assert await scraped(daemon, "kvv_probe_store_ok") == 0
            assert await scraped(daemon, "kvv_probe_regressed") >= 1
            await store.run(lambda db: db.execute("PRAGMA max_page_count = 100000"))
            await eventually(lambda: not store.failing)
    with sqlite3.connect(tmp_path / "state/kvv-probe.db") as db:
        assert incidents.find(db, pages[0]["id"])


async def test_a_gateway_entry_follows_its_provider_list_and_shares_one_budget(tmp_path):
    slugs = ["alpha", "beta/fp8"]

    async def listing(request):
        return web.json_response({"data": {"endpoints": [{"tag": slug} for slug in slugs]}})

    app = Simulator().app()
    app.router.add_get("/v1/models/{model:.+}/endpoints", listing)
    async with TestServer(app) as gateway:
        entry = small_endpoint(str(gateway.make_url("/v1")), provider="*", model="moonshotai/kimi-k3")
        async with running(write_config(tmp_path, [entry], interval="5ms")) as daemon:
            watchers = daemon.fleet.services.watchers
            assert list(watchers) == ["host/alpha", "host/beta/fp8"]
            slugs[0] = "gamma"
            await eventually(lambda: set(watchers) == {"host/gamma", "host/beta/fp8"})
            assert len({id(watcher.policy.wallet) for watcher in watchers.values()}) == 1


async def test_an_opted_in_long_prompt_warns_when_it_is_cut(tmp_path, simulator):
    simulator.faults = {"prompt_truncated": 1}
    long = small_endpoint(simulator.url, suites=["small", "long_context"], long_context={"sizes": [12000]})
    async with armed(write_config(tmp_path, [long])) as (_, watcher):
        [warning] = await eventually(lambda: watcher.monitor.ledger.of_kind(Kind.SHIFT))
    assert "context_truncated" in warning.symptoms[0].note


def test_shards_cover_every_endpoint_once_and_few_move_on_a_resize():
    names = [f"endpoint-{number}" for number in range(400)]
    four, five = (
        {name: [n for n in range(of) if Shard(n, of).owns(name)] for name in names} for of in (4, 5)
    )
    assert all(len(owners) == 1 for owners in (*four.values(), *five.values()))
    moved = [name for name in names if four[name] != five[name]]
    assert 50 < len(moved) < 110
    assert all(five[name] == [4] for name in moved)
