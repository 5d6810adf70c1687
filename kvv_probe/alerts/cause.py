"""The probable cause of an incident or a failed check, with the flag to try."""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

from kvv_probe.alerts.clues import Clues, gather_clues
from kvv_probe.alerts.rules import first_fitting
from kvv_probe.drift.incident import Incident, Kind
from kvv_probe.drift.monitor import Monitor
from kvv_probe.store import outbox
from kvv_probe.vocabulary import CauseName, Reason


class Cause(NamedTuple):
    name: CauseName
    text: str


NO_RULE_FITS = Cause(CauseName.UNKNOWN, "No known cause fits the evidence")


def cause_from(clues: Clues) -> Cause:
    if not (rule := first_fitting(clues)):
        return NO_RULE_FITS
    return Cause(rule.name, f"{rule.text}; {clues.change}" if clues.change else rule.text)


def probable_cause(
    incident: Incident, monitor: Monitor | None = None, fleet: Sequence[Monitor] = ()
) -> Cause:
    """The incident alone will do. Its monitor and the fleet add what else was going on, and the cure."""
    if incident.symptoms:
        cause = cause_from(gather_clues(incident, monitor, fleet))
    elif incident.kind is Kind.NONCONFORMING and monitor:
        broken = monitor.unexplained
        del broken[Reason.NOT_REJECTED]  # A lenient server is different, and not broken.
        cause = cause_from(Clues(incident.kind, set(), broken))
    else:
        return NO_RULE_FITS
    cure = monitor and monitor.stack.cure(cause.name, monitor.target.profile.values)
    return cause._replace(text=f"{cause.text}. {cure}") if cure else cause


def stored_cause(db: Connection, incident: Incident) -> Cause:
    """The cause that the page gave."""
    found = outbox.cause(db, incident.id)
    return Cause(CauseName(found[0]), found[1]) if found else probable_cause(incident)
