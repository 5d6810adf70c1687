"""Tells a dead man's switch that probing goes on."""

import asyncio

import aiohttp
import structlog

from kvv_probe.alerts.delivery import DELIVERIES, Delivery, attempt, start_at_zero
from kvv_probe.config.alerting import Heartbeat
from kvv_probe.telemetry.meter import Meter

NAME = "heartbeat"

log = structlog.get_logger(receiver=NAME)


async def beat(
    session: aiohttp.ClientSession, meter: Meter, switch: Heartbeat, every: float, pulse: asyncio.Event
) -> None:
    """Calls the heartbeat URL only after a new `pulse`, so a prober that is up but stuck goes silent."""
    start_at_zero(meter, NAME)
    while True:
        await pulse.wait()
        pulse.clear()
        sent = await attempt(session, switch, switch.address)
        meter.add(DELIVERIES, NAME, sent.outcome)
        if sent.outcome is not Delivery.DELIVERED:
            log.warning("heartbeat failed", problem=sent.problem)
        await asyncio.sleep(every)
