"""Asks a gateway who serves a model, so that one config entry can watch every provider."""

import asyncio
from dataclasses import replace

import aiohttp
import structlog

from kvv_probe.catalog.target import Target
from kvv_probe.config.endpoint import EVERY_PROVIDER, Endpoint
from kvv_probe.wire import openrouter
from kvv_probe.wire.client import Client

MAX_PROVIDERS = 64

log = structlog.get_logger()


async def expand_providers(targets: list[Target], session: aiohttp.ClientSession) -> list[Target]:
    """An entry for every provider comes back unchanged if its listing cannot be had, or is empty."""
    models = {_model(target): target.endpoint for target in targets if target.endpoint.provider}
    answers = await asyncio.gather(*(_providers(endpoint, session) for endpoint in models.values()))
    listings = dict(zip(models, answers, strict=True))
    taken = {target.name for target in targets}
    expanded = []
    for target in targets:
        pinned, names = target.endpoint.provider, listings.get(_model(target))
        if not (pinned and names):
            expanded.append(target)
        elif pinned == EVERY_PROVIDER:
            # An entry that the user wrote under the same name wins.
            expanded += [each for each in _one_each(target, names) if each.name not in taken]
        else:
            expanded.append(replace(target, provider_name=_display_name(pinned, names)))
    return expanded


def _model(target: Target) -> tuple[str, str]:
    return target.endpoint.base_url, target.endpoint.model


async def _providers(endpoint: Endpoint, session: aiohttp.ClientSession) -> dict[str, str]:
    listing = await Client(session, endpoint).get_json(endpoint.url(f"models/{endpoint.model}/endpoints"))
    return openrouter.provider_names(listing)


def _one_each(entry: Target, names: dict[str, str]) -> list[Target]:
    if len(names) > MAX_PROVIDERS:
        log.warning("providers left out", target=entry.name, listed=len(names), limit=MAX_PROVIDERS)
    return [
        replace(
            entry,
            endpoint=entry.endpoint.model_copy(update={"name": f"{entry.name}/{slug}", "provider": slug}),
            provider_name=names[slug],
            budget_owner=entry.name,
        )
        for slug in sorted(names)[:MAX_PROVIDERS]
    ]


def _display_name(pinned: str, names: dict[str, str]) -> str | None:
    """`deepinfra` pins any of its variants, such as `deepinfra/fp8`."""
    return next((name for slug, name in names.items() if pinned in (slug, slug.partition("/")[0])), None)
