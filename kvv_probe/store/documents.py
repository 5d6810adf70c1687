"""One endpoint's stored documents, as the daemon writes them."""

from collections.abc import Callable
from dataclasses import dataclass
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
        self._store.snapshot_later((self._target, key), _Save(self._target, key, dump))


@dataclass(frozen=True, slots=True)
class _Save:
    target: str
    key: str
    dump: Callable[[], bytes | None]

    def __call__(self) -> Write:
        return partial(state.put, target=self.target, key=self.key, value=self.dump())


async def read_documents(store: Store, target: str) -> state.Documents:
    """As they were last saved, even if a full disk has kept that from being written."""
    stored, waiting = await store.read(partial(state.documents, target=target))
    unwritten = {
        save.key: save.dump() for save in waiting if isinstance(save, _Save) and save.target == target
    }
    return {key: value for key, value in (stored | unwritten).items() if value is not None}


async def read_targets(store: Store) -> set[str]:
    stored, waiting = await store.read(state.targets)
    return {
        *stored,
        *(save.target for save in waiting if isinstance(save, _Save) and save.key == state.DRIFT),
    }
