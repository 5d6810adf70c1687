"""Asks a gateway who serves a model, with which parameters and at what price."""

import asyncio
from dataclasses import replace

import structlog

from kvv_probe.catalog.clients import Clients
from kvv_probe.catalog.target import Target
from kvv_probe.config.endpoint import EVERY_PROVIDER, Prices
from kvv_probe.wire.openrouter import Offer, offers_in
from kvv_probe.wire.request import merge

MAX_PROVIDERS = 64

Listings = dict[tuple[str, str], dict[str, Offer]]  # By URL and model, and then by slug.

log = structlog.get_logger()


async def expand_providers(
    targets: list[Target], clients: Clients, listings: Listings | None = None
) -> list[Target]:
    """`listings` keeps the last good ones between calls. A target with no listing comes back unchanged."""
    listings = {} if listings is None else listings
    asking = {_model(target): target for target in targets if target.endpoint.provider}
    answers = await asyncio.gather(*(_offers(target, clients) for target in asking.values()))
    listings |= {model: offers for model, offers in zip(asking, answers, strict=True) if offers}
    taken = {target.name for target in targets}
    expanded = []
    for target in targets:
        pinned, offers = target.endpoint.provider, listings.get(_model(target))
        if not (pinned and offers):
            expanded.append(target)
        elif pinned == EVERY_PROVIDER:
            # An entry that the user wrote under the same name wins.
            expanded += [each for each in _one_each(target, offers) if each.name not in taken]
        else:
            expanded.append(_as_listed(target, _matching(pinned, offers)))
    return expanded


def _model(target: Target) -> tuple[str, str]:
    return target.endpoint.base_url, target.endpoint.model


async def _offers(target: Target, clients: Clients) -> dict[str, Offer]:
    endpoint = target.endpoint
    listing = await clients.of(target).get(endpoint.url(f"models/{endpoint.model}/endpoints"))
    return offers_in(listing.value)


def _matching(pinned: str, offers: dict[str, Offer]) -> dict[str, Offer]:
    """`deepinfra` pins any of its variants, such as `deepinfra/fp8`."""
    return {slug: offer for slug, offer in offers.items() if pinned in (slug, slug.partition("/")[0])}


def _one_each(entry: Target, offers: dict[str, Offer]) -> list[Target]:
    if len(offers) > MAX_PROVIDERS:
        log.warning("providers left out", target=entry.name, listed=len(offers), limit=MAX_PROVIDERS)
    targets = []
    for slug in sorted(offers)[:MAX_PROVIDERS]:
        variants = sorted(_matching(slug, offers).keys() - {slug})
        own = {
            "name": f"{entry.name}/{slug}",
            "provider": slug,
            "prices": offers[slug].prices or entry.endpoint.prices,
            "extra_body": merge(
                entry.endpoint.extra_body, {"provider": {"ignore": variants}} if variants else {}
            ),
        }
        target = replace(entry, endpoint=entry.endpoint.model_copy(update=own), budget_owner=entry.name)
        targets.append(_as_listed(target, {slug: offers[slug]}))
    return targets


def _as_listed(target: Target, offers: dict[str, Offer]) -> Target:
    """Any of the offers may serve, so it is held to what they all support, at the highest price."""
    if not (offers and target.stack.gateway):
        return target
    endpoint, warnings = target.endpoint, []
    insisted = {promise for promise, kept in endpoint.promises.items() if kept}
    lacking = {
        parameter: promises
        for parameter, promises in target.stack.gateway.parameters.items()
        if any(offer.parameters and parameter not in offer.parameters for offer in offers.values())
        and insisted.isdisjoint(promises)
    }
    narrowed = target.without({promise for lost in lacking.values() for promise in lost}, lacking)
    # With nothing left to send, it could not even be seen to answer.
    if 0 < (left := len(narrowed.probes)) < len(target.probes):
        warnings.append(
            f"the provider does not list {', '.join(lacking)}; {len(target.probes) - left} probes are skipped"
        )
        target = narrowed
    if len(offers) > 1:
        warnings.append(f"{endpoint.provider} matches {' and '.join(offers)}, so its results mix them")
    if not endpoint.prices and (listed := [offer.prices for offer in offers.values() if offer.prices]):
        highest = Prices(input=max(p.input for p in listed), output=max(p.output for p in listed))
        endpoint = endpoint.model_copy(update={"prices": highest})
    name = next(iter(offers.values())).name
    return replace(target, endpoint=endpoint, provider_name=name, listing_warnings=tuple(warnings))
