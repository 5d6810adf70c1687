"""The life cycle of one endpoint's incidents."""

import hashlib
from copy import deepcopy

from kvv_probe.config.settings import Severities
from kvv_probe.detect.detector import Scope
from kvv_probe.incidents.event import Change, IncidentEvent
from kvv_probe.incidents.incident import Ending, Incident, Kind, Symptom
from kvv_probe.vocabulary import Reason, Severity, Signal


class IncidentTracker:
    """Opens, joins and closes incidents. `take_events` says what has changed since it was last called."""

    def __init__(self, target: str, ongoing: list[Incident], severities: Severities, salt: str = "") -> None:
        self.ongoing = ongoing
        self._changes: list[tuple[Change, Incident]] = []
        self._target = target
        self._severities = severities
        self._salt = salt

    def take_events(self) -> list[IncidentEvent]:
        """Each holds a copy of its incident, since it is written from another thread."""
        changes, self._changes = self._changes, []
        return [IncidentEvent(change, deepcopy(incident)) for change, incident in changes]

    def of_kind(self, kind: Kind) -> list[Incident]:
        return [incident for incident in self.ongoing if incident.kind is kind]

    def holds(self, key: str) -> bool:
        return any(symptom.key == key for incident in self.ongoing for symptom in incident.active)

    def explains(self, reason: Reason | None) -> bool:
        return any(incident.explains(reason) for incident in self.of_kind(Kind.REGRESSION))

    def accounts_for(self, signal: Signal, reason: Reason | None) -> bool:
        """Whether an open incident already says that this whole signal fails this way."""
        return any(
            incident.explains(reason, by_one_probe=False)
            and any(each.signal is signal and each.scope is not Scope.PROBE for each in incident.active)
            for incident in self.of_kind(Kind.REGRESSION)
        )

    def open(self, kind: Kind, now: float, symptom: Symptom | None = None, note: str = "") -> None:
        # The salt differs between replicas, so that they never resolve each other's pages.
        identity = f"{self._salt} {self._target} {kind} {now} {symptom.key if symptom else note}"
        incident = Incident(
            id=hashlib.sha256(identity.encode()).hexdigest()[:12],
            target=self._target,
            kind=kind,
            severity=getattr(self._severities, kind, Severity.INFO),
            opened_at=now,
            symptoms=[symptom] if symptom else [],
            note=note,
            closed_at=now if kind is Kind.CHANGE else None,
        )
        if not incident.closed_at:
            self.ongoing.append(incident)
        self._changes.append((Change.OPENED, incident))

    def join(self, incident: Incident, symptom: Symptom) -> None:
        incident.symptoms = [each for each in incident.symptoms if each.key != symptom.key] + [symptom]
        self._changes.append((Change.UPDATED, incident))

    def recover(self, key: str, now: float, ending: Ending = Ending.RECOVERED) -> None:
        for incident in list(self.ongoing):
            for symptom in incident.active:
                if symptom.key == key:
                    symptom.recovered = True
                    if incident.active:
                        self._changes.append((Change.UPDATED, incident))
                    else:
                        self.close(incident, now, ending)

    def close(self, incident: Incident, now: float, ending: Ending) -> None:
        incident.closed_at, incident.ending = now, ending
        self.ongoing.remove(incident)
        self._changes.append((Change.CLOSED, incident))
