"""What a host says of itself: its models, its context length and its version."""

from typing import Any

from yarl import URL

from kvv_probe.catalog.engine import Route
from kvv_probe.vocabulary import Json
from kvv_probe.wire.client import Client, Lookup

# vLLM and SGLang; Moonshot, OpenRouter and Together; Groq; llama.cpp.
CONTEXT_FIELDS = ("max_model_len", "context_length", "context_window", "meta.n_ctx")


def models_in(listing: Any) -> dict[str, Json]:
    """The entries of a `/models` reply, by id."""
    entries = listing.get("data") if isinstance(listing, dict) else listing
    return {
        entry["id"]: entry
        for entry in (entries if isinstance(entries, list) else ())
        if isinstance(entry, dict) and isinstance(entry.get("id"), str) and entry["id"].isprintable()
    }


async def model_entry(client: Client) -> Json:
    """Empty if the host does not list the endpoint's model."""
    listing = await client.get(client.endpoint.url("models"))
    return models_in(listing.value).get(client.endpoint.model, {})


def context_in(entry: Json) -> int | None:
    lengths = (_dig(entry, field) for field in CONTEXT_FIELDS)
    return next((length for length in lengths if type(length) is int and length > 0), None)


async def served_context(client: Client) -> Lookup:
    """Its value is None if the host does not say."""
    if client.endpoint.is_openrouter:
        return Lookup()  # The gateway reports the longest context of all its providers.
    listing = await client.get(client.endpoint.url("models"))
    return listing._replace(value=context_in(models_in(listing.value).get(client.endpoint.model, {})))


async def ask(client: Client, route: Route) -> Any:
    base = URL(client.endpoint.base_url)
    # A proxy may serve the engine under a prefix, and paths above that belong to other services.
    root = base.with_path(base.path.removesuffix("/v1"))
    answer = await client.get(root.joinpath(route.path.lstrip("/")).with_query(base.query))
    return _dig(answer.value, route.field)


def _dig(value: Any, field: str) -> Any:
    for key in field.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
