"""Notices what replies reveal of the deployment: its engine, and any change of its model or provider."""

from kvv_probe.catalog.stack import recognised_stack
from kvv_probe.catalog.target import Target
from kvv_probe.config.secrets import redact
from kvv_probe.drift.state import EndpointState, Identity
from kvv_probe.incidents.incident import Kind
from kvv_probe.incidents.tracker import IncidentTracker
from kvv_probe.runner.result import Result


class Deployment:
    def __init__(
        self, target: Target, state: EndpointState, incidents: IncidentTracker, interval: float
    ) -> None:
        self.stack = target.stack  # Updated from replies, so that a page can name a flag.
        self._engines = target.catalog.engines
        self._state, self._incidents, self._interval = state, incidents, interval

    def observe(self, result: Result, now: float) -> None:
        if not (result.exchanges and (reply := result.exchanges[0].reply)):
            return
        if not self.stack.engine:
            self.stack = recognised_stack(self.stack, self._engines, result.exchanges[0])
        named = {
            "model": reply.model,
            "system_fingerprint": reply.system_fingerprint,
            "provider": reply.provider,
        }
        for what, value in named.items():
            if value:
                self.see(what, redact(value), now)

    def see(self, what: str, value: str, now: float) -> None:
        if before := self._state.identities.setdefault(what, Identity()).see(value, now, self._interval):
            self._incidents.open(Kind.CHANGE, now, note=f"{what} changed from {before} to {value}")
