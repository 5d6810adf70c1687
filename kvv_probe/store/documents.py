"""One endpoint's stored documents, as the daemon writes them."""

from collections.abc import Callable
from functools import partial

from kvv_probe.store import state
from kvv_probe.store.store import Store, Write


class EndpointDocuments:
    """Jobs' documents are also held in memory, as JSON text, which is a fifth the size of objects."""

    def __init__(self, store: Store, target: str, stored: state.Documents) -> None:
        self.of_jobs = {
            key: text for key, text in stored.items() if key.startswith((state.JOB, state.STATUS))
        }
        self._store, self._target = store, target

    def put(self, key: str, document: bytes | None) -> None:
        """For a job's document. None deletes it."""
        if document == self.of_jobs.get(key):
            return
        if document is None:
            del self.of_jobs[key]
        else:
            self.of_jobs[key] = document
        self.save(key, partial(self.of_jobs.get, key))

    def save(self, key: str, dump: Callable[[], bytes | None]) -> None:
        """`dump` is called as the next flush begins, so many changes cost one write."""

        def snapshot() -> Write:
            return partial(state.put, target=self._target, key=key, value=dump())

        self._store.snapshot_later((self._target, key), snapshot)
