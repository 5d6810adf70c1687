"""Turns incident events into pages. Endpoints that fail together, for one reason, get one page."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from kvv_probe.alerts.cause import Cause, probable_cause
from kvv_probe.alerts.page import write_outage_page, write_page
from kvv_probe.config.settings import Settings
from kvv_probe.drift.tracker import DriftTracker
from kvv_probe.incidents.event import Change, IncidentEvent
from kvv_probe.incidents.incident import TOGETHER_INTERVALS, Incident, Kind
from kvv_probe.incidents.notification import Page
from kvv_probe.incidents.outage import Outage

SHARED_KINDS = (Kind.UNAVAILABLE, Kind.ACCOUNT, Kind.BUDGET_SPENT)
# The fault is probably ours when this many endpoints fail together, and this share of them and their hosts.
FEWEST_TO_BLAME_US, SHARE_TO_BLAME_US = 3, 2 / 3


class Notice(NamedTuple):
    page: Page
    is_new: bool


class Pager:
    def __init__(
        self,
        settings: Settings,
        save_cause: Callable[[str, Cause], None] = lambda *_: None,
        save_outage: Callable[[str, Outage | None], None] = lambda *_: None,
    ) -> None:
        self.settings = settings
        self.causes: dict[str, Cause] = {}  # Of the open incidents.
        self._save_cause, self._save_outage = save_cause, save_outage
        self._outages: dict[str, Outage] = {}  # By the id of each open member.
        self._last_seen: dict[str, float] = {}

    def resume(self, outages: Iterable[Outage]) -> None:
        self._outages = {member: outage for outage in outages for member in outage.members}

    def outage_of(self, incident: Incident) -> Outage | None:
        return self._outages.get(incident.id)

    def notice(self, event: IncidentEvent, fleet: Sequence[DriftTracker]) -> Notice:
        change, incident, around = event
        is_new = change is Change.OPENED
        troubled = self._troubled(incident, fleet) if is_new else []
        everywhere = incident.kind in (Kind.REGRESSION, Kind.UNAVAILABLE) and _is_most_of(troubled, fleet)
        if incident.id not in self.causes:
            self.causes[incident.id] = probable_cause(incident, around, everywhere=everywhere)
            self._save_cause(incident.id, self.causes[incident.id])
        cause = self.causes[incident.id]
        page = write_page(incident, cause, self.settings)
        if is_new and incident.kind in SHARED_KINDS and troubled:
            is_new = self._share(incident, page, troubled, everywhere=everywhere)
        if outage := self._outages.get(incident.id):
            page = self._outage_page(outage, incident, page)
        if incident.closed_at:
            del self.causes[incident.id]
            self._last_seen.pop(incident.id, None)
        return Notice(page, is_new)

    def seen_again(self, incidents: Sequence[Incident]) -> list[str]:
        """The ids of the pages whose fault has shown since the last call."""
        seen = [each for each in incidents if self._last_seen.get(each.id) not in (None, each.last_seen_at)]
        self._last_seen |= {each.id: each.last_seen_at for each in incidents}
        return [outage.page.id if (outage := self.outage_of(each)) else each.id for each in seen]

    def _troubled(self, incident: Incident, fleet: Sequence[DriftTracker]) -> list[DriftTracker]:
        """The incident's endpoint first, then those that began to fail in the same way at about that time."""
        if incident.kind not in (Kind.REGRESSION, *SHARED_KINDS):
            return []
        lately = incident.since - TOGETHER_INTERVALS * self.settings.interval
        own = [each for each in fleet if each.target.name == incident.target]
        return own and own + [
            each for each in fleet if each not in own and each.is_troubled(incident.kind, lately)
        ]

    def _share(
        self, incident: Incident, page: Page, troubled: list[DriftTracker], *, everywhere: bool
    ) -> bool:
        """Makes the incident a member of an outage. Returns whether that is a new one."""
        host, together = troubled[0].target.endpoint.host, TOGETHER_INTERVALS * self.settings.interval
        names = [each.target.name for each in troubled if everywhere or each.target.endpoint.host == host]
        fitting = (
            each
            for each in self._outages.values()
            if (each.page.kind, each.page.severity) == (page.kind, page.severity)
            and incident.since - each.latest_since <= together
            and (everywhere or each.everywhere or each.host == host)
        )
        cause, since = self.causes[incident.id].text, incident.since
        outage = self._outages[incident.id] = next(fitting, None) or Outage(page, host, cause, since, since)
        if everywhere and not outage.everywhere:
            outage.everywhere, outage.cause = True, cause
            outage.page = replace(outage.page, cause=page.cause, details=page.details, links=page.links)
        outage.latest_since = max(outage.latest_since, since)
        outage.members[incident.id] = incident.target
        outage.targets = list(dict.fromkeys(outage.targets + names))
        return outage.page.id == incident.id

    def _outage_page(self, outage: Outage, incident: Incident, own: Page) -> Page:
        if incident.closed_at:
            del outage.members[incident.id], self._outages[incident.id]
        elif not outage.page.escalated:
            outage.page = replace(
                outage.page, escalated=own.escalated, outlook=own.outlook or outage.page.outlook
            )
        self._save_outage(outage.page.id, outage if outage.members else None)
        if len(outage.targets) == 1 and incident.id == outage.page.id:
            return own
        return write_outage_page(outage, incident)


def _is_most_of(troubled: Sequence[DriftTracker], fleet: Sequence[DriftTracker]) -> bool:
    if len(troubled) < max(FEWEST_TO_BLAME_US, SHARE_TO_BLAME_US * len(fleet)):
        return False
    failing, hosts = ({each.target.endpoint.host for each in some} for some in (troubled, fleet))
    return len(failing) >= max(2, SHARE_TO_BLAME_US * len(hosts))
