"""Reads what the daemon has stored, whether or not it is running."""

from collections.abc import Iterator
from sqlite3 import Connection
from typing import NamedTuple

from kvv_probe.config.endpoint import EVERY_PROVIDER, Endpoint
from kvv_probe.config.files import suggest
from kvv_probe.config.settings import Settings
from kvv_probe.drift.state import EndpointState
from kvv_probe.errors import InputError
from kvv_probe.store import state


class Stored(NamedTuple):
    name: str
    entry: Endpoint  # The config entry that it is, or was expanded from.
    state: EndpointState
    documents: dict[str, bytes]


def stored_endpoints(db: Connection, settings: Settings, only: str | None = None) -> Iterator[Stored]:
    """`only` names an endpoint, or an entry that stands for several."""
    entries = {entry.name: entry for entry in settings.endpoints}
    gateways = [entry for entry in settings.endpoints if entry.provider == EVERY_PROVIDER]
    owners = {
        name: entry
        for name in state.targets(db)
        if (entry := entries.get(name) or next((g for g in gateways if name.startswith(f"{g.name}/")), None))
    }
    chosen = {name: entry for name, entry in owners.items() if only in (None, name, entry.name)}
    if only and not chosen:
        raise InputError(f"nothing is stored of an endpoint named {only!r}; {suggest(only, list(owners))}")
    for name, entry in chosen.items():
        documents = state.documents(db, name)
        if remembered := state.load_monitor(documents):
            yield Stored(name, entry, remembered, documents)
