"""What becomes of incident events: they are stored, then notified, then counted."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

from kvv_probe.alerts.outbox import Outbox
from kvv_probe.drift.state import EndpointState
from kvv_probe.drift.tracker import DriftTracker
from kvv_probe.incidents.event import Change, IncidentEvent
from kvv_probe.incidents.incident import TOGETHER_INTERVALS, Incident, Kind
from kvv_probe.jobs.context import JobContext
from kvv_probe.store import evidence, incidents
from kvv_probe.store.documents import EndpointDocuments
from kvv_probe.store.format import EndpointRecord
from kvv_probe.store.state import DRIFT
from kvv_probe.store.store import Store
from kvv_probe.telemetry import metrics
from kvv_probe.telemetry.meter import Meter

FEWEST_TO_BLAME_US = 3  # Endpoints that must fail together.


@dataclass
class EventHandler:
    """For one endpoint."""

    store: Store
    outbox: Outbox
    documents: EndpointDocuments
    meter: Meter
    fleet: Mapping[str, JobContext]
    open_incidents: Sequence[Incident] = ()  # As last stored. The site and the metrics show these.

    async def apply(self, events: Sequence[IncidentEvent], state: EndpointState) -> None:
        """The state, the incidents and their pages go in one transaction, and no page leaves before that."""
        self.documents.save(DRIFT, partial(EndpointRecord.dump, state))
        if not events:
            return
        for event in events:
            incident = event.incident
            never_passed = list(event.circumstances.never_passed) if event.circumstances else []
            self.store.later(object(), partial(incidents.save, incident=incident))
            self.store.later(
                object(), partial(evidence.claim, incident=incident, exclude_probes=never_passed)
            )
            everywhere = event.change is Change.OPENED and is_everywhere(
                incident, [each.drift for each in self.fleet.values()]
            )
            self.outbox.enqueue(event, everywhere=everywhere)
        stored = deepcopy(state.incidents)
        try:
            await self.store.flush()
        finally:
            self.outbox.release()
            self.show(stored)

    def show(self, open_incidents: list[Incident]) -> None:
        self.open_incidents = open_incidents
        metrics.show_incidents(
            self.meter, open_incidents, filter(None, map(self.outbox.cause_of, open_incidents))
        )


def is_everywhere(incident: Incident, fleet: Sequence[DriftTracker]) -> bool:
    """Whether all endpoints, on more than one host, began to fail together. Then the fault may be ours."""
    if incident.kind not in (Kind.REGRESSION, Kind.UNAVAILABLE) or len(fleet) < FEWEST_TO_BLAME_US:
        return False
    lately = incident.since - TOGETHER_INTERVALS * fleet[0].sensitivity.interval
    all_troubled = all(each.is_troubled(incident.kind, lately) for each in fleet)
    return all_troubled and len({each.target.endpoint.host for each in fleet}) > 1
