"""Names an endpoint's alerts so that they can be resolved even when the state folder has been lost.

Each endpoint has a few fixed keys, which its incidents take in turn.
"""

import hashlib
import socket
from collections import Counter, deque
from collections.abc import Container

from kvv_probe.config.settings import Settings
from kvv_probe.incidents.incident import Kind
from kvv_probe.incidents.notification import Page
from kvv_probe.vocabulary import CauseName, Severity

KEYS_PER_ENDPOINT = 4
# A large fleet's resolves are spaced out, so that they leave room under PagerDuty's rate limit.
SECONDS_BETWEEN_RESOLVES = 1


class AlertKeys:
    def __init__(self) -> None:
        self._taken: Counter[str] = Counter()
        self._forgotten: deque[Page] = deque()
        self._resolved_at = 0.0

    def take(self, settings: Settings, target: str, in_use: Container[str]) -> str | None:
        """None if all are in use."""
        keys, turn = _keys_of(settings, target), self._taken[target] % KEYS_PER_ENDPOINT
        self._taken[target] += 1
        return next((key for key in keys[turn:] + keys[:turn] if key not in in_use), None)

    def forget(self, settings: Settings, target: str, now: float) -> None:
        """Any of the endpoint's keys may belong to an alert that is still open."""
        self._forgotten += (
            Page(
                "closed", "", target, Kind.REGRESSION, Severity.INFO, "", CauseName.UNKNOWN, now, now, key=key
            )
            for key in _keys_of(settings, target)
        )

    def next_resolve(self, in_use: Container[str], now: float) -> Page | None:
        while self._forgotten and self._forgotten[0].key in in_use:
            self._forgotten.popleft()
        too_soon = abs(now - self._resolved_at) < SECONDS_BETWEEN_RESOLVES
        if not self._forgotten or (too_soon and len(self._forgotten) > KEYS_PER_ENDPOINT):
            return None
        self._resolved_at = now
        return self._forgotten[0]

    def resolved(self) -> None:
        self._forgotten.popleft()


def _keys_of(settings: Settings, target: str) -> list[str]:
    sender = settings.alerting.instance or f"{socket.gethostname()} {settings.state_dir.absolute()}"
    digest = hashlib.sha256(f"{sender} {target}".encode(errors="replace")).hexdigest()[:12]
    return [f"{digest}-{number}" for number in range(KEYS_PER_ENDPOINT)]
