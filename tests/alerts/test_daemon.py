"""Paging as the whole daemon does it."""

import asyncio

from kvv_probe.simulator import Simulator
from tests.support.daemons import DaemonProcess, eventually, running, small_endpoint, write_config


async def test_the_page_arrives_though_the_daemon_is_killed_while_pagerduty_is_down(tmp_path, pagerduty):
    simulator = Simulator()
    async with simulator.serving() as url:
        config = write_config(tmp_path, [small_endpoint(url)], alerting={"pagerduty": pagerduty.config})
        with DaemonProcess(config) as daemon:
            await asyncio.to_thread(daemon.wait_for, "kvv_probe_armed")
            pagerduty.down, simulator.faults = True, {"tool_parser_off": 1}
            await eventually(lambda: pagerduty.attempts)
            daemon.kill()
        # The fault is gone too, so only the stored page can tell of it.
        simulator.faults = {}
        async with running(config):
            pagerduty.down = False
            await eventually(lambda: pagerduty.resolves)
    [trigger], [resolve] = pagerduty.triggers, pagerduty.resolves
    assert "tool parser" in trigger["payload"]["summary"]
    assert pagerduty.events == [trigger, resolve]
    assert not pagerduty.open_alerts


async def test_the_heartbeat_goes_on_while_the_budget_holds_probes_back(tmp_path, hook):
    async with Simulator().serving() as url:
        entry = small_endpoint(url, budget={"tokens_per_day": 1})
        async with running(write_config(tmp_path, [entry], alerting={"heartbeat": hook.config})):
            await eventually(lambda: len(hook.events) >= 5)


async def test_the_heartbeat_stops_while_the_only_probe_hangs(tmp_path, hook, pagerduty):
    pagerduty.answering.clear()
    config = write_config(tmp_path, [small_endpoint(pagerduty.url)], alerting={"heartbeat": hook.config})
    async with running(config):
        await eventually(lambda: pagerduty.attempts)
        await asyncio.sleep(0.3)
        assert len(hook.events) <= 1
        pagerduty.down = True
        pagerduty.answering.set()
        await eventually(lambda: len(hook.events) >= 3)
