"""What each endpoint's watcher remembers, as JSON documents by key."""

import secrets
from collections.abc import Mapping
from sqlite3 import Connection

from pydantic import TypeAdapter

from kvv_probe.drift.record import ProbeRecord
from kvv_probe.drift.state import EndpointState

SCHEMA = """
CREATE TABLE IF NOT EXISTS state (
    target TEXT NOT NULL,
    key TEXT NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (target, key)
) WITHOUT ROWID;
"""
MONITOR_KEY = "monitor"
RECORD_PREFIX = "probe/"
_OURSELVES = ""

_STATE = TypeAdapter(EndpointState)
_RECORD = TypeAdapter(ProbeRecord)
_RECORDS = TypeAdapter(list[ProbeRecord])


def put(db: Connection, target: str, key: str, value: bytes | None) -> None:
    if value is None:
        db.execute("DELETE FROM state WHERE target = ? AND key = ?", (target, key))
    else:
        db.execute("INSERT OR REPLACE INTO state VALUES (?, ?, ?)", (target, key, value))


def documents(db: Connection, target: str) -> dict[str, bytes]:
    return dict(db.execute("SELECT key, value FROM state WHERE target = ?", (target,)))


def targets(db: Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT target FROM state WHERE key = ?", (MONITOR_KEY,))]


def instance_id(db: Connection) -> str:
    """Tells this state folder from a replica's, and outlives restarts."""
    db.execute(
        "INSERT OR IGNORE INTO state VALUES (?, 'instance', ?)", (_OURSELVES, secrets.token_hex(4).encode())
    )
    return documents(db, _OURSELVES)["instance"].decode()


def dump_monitor(state: EndpointState) -> bytes:
    """All but the probes' records, which change one at a time and are saved so."""
    return _STATE.dump_json(state, exclude={"records"})


def dump_record(record: ProbeRecord) -> bytes:
    return _RECORD.dump_json(record, exclude_defaults=True)


def load_monitor(stored: Mapping[str, bytes]) -> EndpointState | None:
    if MONITOR_KEY not in stored:
        return None
    state = _STATE.validate_json(stored[MONITOR_KEY])
    records = b",".join(value for key, value in stored.items() if key.startswith(RECORD_PREFIX))
    state.records = {record.gauge.subject: record for record in _RECORDS.validate_json(b"[%b]" % records)}
    return state
