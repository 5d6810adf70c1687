"""An incident's page, and the state of its delivery to one receiver."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Literal

from kvv_probe.incidents.incident import Kind
from kvv_probe.vocabulary import CauseName, Severity


@dataclass(frozen=True)
class Page:
    """Every text is one line, free of secrets."""

    event: Literal["opened", "closed"]
    id: str
    target: str
    kind: Kind
    severity: Severity
    summary: str
    cause: CauseName
    opened_at: float
    closed_at: float | None = None
    signal: str = ""
    details: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)


class Stage(StrEnum):
    NEW = auto()
    TRIED = auto()
    TOLD = auto()


@dataclass
class PendingNotification:
    trigger: Page
    resolve: Page | None = None
    stage: Stage = Stage.NEW
    failures: int = 0
    repeat_at: float = 0  # On the monotonic clock.

    @property
    def next_page(self) -> Page:
        return self.resolve if self.resolve and self.stage is Stage.TOLD else self.trigger
