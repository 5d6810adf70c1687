"""The baseline file, which carries what one deployment learned to its successor."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from kvv_probe.config.files import problems, read_text
from kvv_probe.detect.detector import Detector
from kvv_probe.drift.record import ProbeRecord, ProbeStatus
from kvv_probe.drift.state import EndpointState
from kvv_probe.errors import InputError
from kvv_probe.store.format import ProbeStateRecord


class PinnedEndpoint(BaseModel):
    name: str
    model: str
    probes: dict[str, ProbeStateRecord]


class PinnedBaselines(BaseModel):
    format: Literal[1] = 1
    endpoints: list[PinnedEndpoint]

    def records_for(self, name: str, model: str) -> dict[str, ProbeRecord]:
        """By model, never by URL. The name only chooses among several entries for one model."""
        entries = [entry for entry in self.endpoints if entry.model == model]
        named = [entry for entry in entries if entry.name == name]
        probes = (named or entries)[0].probes if named or len(entries) == 1 else {}
        return {key: record.revived() for key, record in probes.items()}


def export(states: Iterable[tuple[str, EndpointState]]) -> str:
    """Baselines alone: the evidence of any present fault stays behind."""
    endpoints = [
        PinnedEndpoint(
            name=name,
            model=state.model,
            probes={
                key: ProbeStateRecord.of(_without_evidence(record))
                for key, record in sorted(state.records.items())
                if record.status is not ProbeStatus.NEW
            },
        )
        for name, state in states
    ]
    document = PinnedBaselines(endpoints=endpoints).model_dump(
        mode="json", by_alias=True, exclude_defaults=True
    )
    return json.dumps({"format": 1, **document}, separators=(",", ":")) + "\n"


def _without_evidence(record: ProbeRecord) -> ProbeRecord:
    old = record.detector
    return replace(record, detector=Detector(old.signal, old.scope, old.subject, old.baseline))


def read_pinned(path: Path) -> PinnedBaselines:
    try:
        return PinnedBaselines.model_validate_json(read_text(path))
    except ValidationError as error:
        raise InputError(
            f"{path}: not a file from this version's `kvv-probe baseline export`: {problems(error)[0][1]}"
        ) from None
