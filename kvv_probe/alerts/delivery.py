"""One attempt to reach a receiver, and the count of such attempts."""

import asyncio
from enum import StrEnum, auto
from typing import NamedTuple

import aiohttp
from aiohttp.http_exceptions import HttpProcessingError

from kvv_probe.alerts.text import one_line
from kvv_probe.config.connection import Connection
from kvv_probe.telemetry.meter import Family, Meter
from kvv_probe.wire.client import parse_retry_after

TIMEOUT_SECONDS = 10
KEPT_BYTES = 4096
_TRY_AGAIN = (407, 408, 425, 429)  # A 407 comes from the proxy, not from the receiver.

DELIVERIES = Family(
    "kvv_probe_deliveries_total",
    "counter",
    "Attempts to notify: delivered, failed (and tried again), or refused (and tried again slowly).",
    ("receiver", "outcome"),
)
PENDING = Family(
    "kvv_probe_notifications_pending",
    "gauge",
    "Notifications that wait for their receiver. Silenced ones do not count.",
    ("receiver",),
)


class Delivery(StrEnum):
    DELIVERED = auto()
    FAILED = auto()
    REFUSED = auto()


class Attempt(NamedTuple):
    outcome: Delivery
    problem: str = ""
    retry_after: float | None = None


async def attempt(
    session: aiohttp.ClientSession, connection: Connection, url: str, body: object = None
) -> Attempt:
    """POSTs the body, or GETs if there is none. Redirects are not followed, as they would leak the key."""
    method = "GET" if body is None else "POST"
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            session.request(
                method,
                url,
                json=body,
                headers=connection.all_headers,
                proxy=connection.proxy,
                ssl=connection.tls_context() or True,
                allow_redirects=False,
            ) as response,
        ):
            if 200 <= response.status < 300:
                return Attempt(Delivery.DELIVERED)
            answer = (await response.content.read(KEPT_BYTES)).decode(errors="replace")
    except TimeoutError:
        return Attempt(Delivery.FAILED, f"no answer in {TIMEOUT_SECONDS} s")
    except (aiohttp.ClientError, HttpProcessingError, OSError, ValueError) as error:
        return Attempt(Delivery.FAILED, one_line(str(error) or type(error).__name__, 300))
    return Attempt(
        Delivery.FAILED if response.status >= 500 or response.status in _TRY_AGAIN else Delivery.REFUSED,
        one_line(f"HTTP {response.status} {answer}", 300),
        parse_retry_after(response.headers.get("Retry-After")),
    )


def start_at_zero(meter: Meter, receiver: str) -> None:
    for outcome in Delivery:
        meter.add(DELIVERIES, receiver, outcome, amount=0)
