import pytest

from kvv_probe.catalog.clients import Clients
from kvv_probe.catalog.providers import MAX_PROVIDERS, expand_providers
from kvv_probe.wire.client import open_session
from tests.support.probing import make_target
from tests.wire.servers import answer, serving


def listing(*entries):
    return {"data": {"endpoints": list(entries)}}


LISTING = listing(
    {"tag": "moonshotai", "provider_name": "Moonshot AI"},
    {"tag": "deepinfra/fp8", "provider_name": "DeepInfra"},
    {"tag": 'bad"\nlabel', "provider_name": "Bad"},
    None,
)


async def expand(handler, *entries):
    async with serving(handler) as url, open_session() as session:
        targets = [make_target(url, model="moonshotai/kimi-k3", **entry) for entry in entries]
        return await expand_providers(targets, Clients(session))


async def test_one_entry_becomes_a_target_for_each_provider(monkeypatch):
    monkeypatch.setenv("KEY", "a-long-enough-key")
    handler = answer(LISTING)
    targets = await expand(handler, {"provider": "*", "api_key_env": "KEY"})
    assert [(t.name, t.endpoint.provider, t.provider_name, t.budget_owner) for t in targets] == [
        ("host/deepinfra/fp8", "deepinfra/fp8", "DeepInfra", "host"),
        ("host/moonshotai", "moonshotai", "Moonshot AI", "host"),
    ]
    assert targets[0].endpoint.all_headers == {"Authorization": "Bearer a-long-enough-key"}
    assert [request.path for request, _ in handler.seen] == ["/v1/models/moonshotai/kimi-k3/endpoints"]


async def test_pinned_providers_learn_their_names_from_one_lookup():
    handler = answer(LISTING)
    targets = await expand(handler, {"provider": "deepinfra"}, {"provider": "unlisted"}, {})
    assert [target.provider_name for target in targets] == ["DeepInfra", None, None]
    assert len(handler.seen) == 1


async def test_an_entry_of_the_same_name_wins():
    targets = await expand(answer(LISTING), {"provider": "*"}, {"name": "host/moonshotai"})
    assert [(t.name, t.budget_owner) for t in targets] == [
        ("host/deepinfra/fp8", "host"),
        ("host/moonshotai", None),
    ]


@pytest.mark.parametrize("handler", [answer(LISTING, 503), answer(b"<html>"), answer([]), answer(listing())])
async def test_without_a_listing_the_entry_is_unchanged(handler):
    [target] = await expand(handler, {"provider": "*"})
    assert (target.name, target.endpoint.provider) == ("host", "*")


async def test_the_number_of_providers_is_capped():
    targets = await expand(answer(listing(*({"tag": f"p{n}"} for n in range(500)))), {"provider": "*"})
    assert len(targets) == MAX_PROVIDERS
