"""When a batch stops sending to an endpoint."""

from dataclasses import dataclass

from kvv_probe.vocabulary import Blame, Reason


@dataclass
class GiveUpRule:
    """Trips at `limit` failures in a row. A late reply to a request in flight does not undo that."""

    limit: int
    failures: int = 0
    tripped_by: Reason | None = None

    def record(self, reason: Reason | None) -> None:
        """An outage or a refused key is a failure. Any other result shows that the endpoint is up."""
        if reason and reason.blame in (Blame.OUTAGE, Blame.ACCOUNT):
            self.count_failure(reason)
        else:
            self.failures = 0

    def count_failure(self, reason: Reason) -> None:
        self.failures += 1
        if self.failures >= self.limit:
            self.tripped_by = reason
