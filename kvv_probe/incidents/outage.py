"""Incidents of several endpoints that have one cause, and so share a page."""

from dataclasses import dataclass, field

from kvv_probe.incidents.notification import Page


@dataclass(slots=True)
class Outage:
    page: Page  # That of its first incident, whose id and target it goes by.
    host: str
    cause: str  # In words.
    since: float
    latest_since: float  # When the latest of its incidents began.
    everywhere: bool = False  # It has spread over most hosts, so the fault is probably ours.
    members: dict[str, str] = field(default_factory=dict)  # The target of each open incident.
    recovered: list[str] = field(default_factory=list)  # Of the targets.
    targets: list[str] = field(default_factory=list)  # All that have failed, with an incident or not yet.
