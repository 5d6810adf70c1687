import json
import sqlite3
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import pytest
from pydantic import ValidationError

from kvv_probe.detect import detector
from kvv_probe.detect.detector import Sensitivity
from kvv_probe.errors import InputError
from kvv_probe.store import database, format, state
from kvv_probe.store.database import FILE_NAME, connect
from kvv_probe.store.lock import LOCK_NAME, take
from kvv_probe.vocabulary import Reason
from tests.release.names import walk

RELEASED = Path(__file__).parents[1] / "release/0c3d765/kvv-probe.sql"
RECORDS = [each for name, each in vars(format).items() if name.endswith("Record") and hasattr(each, "live")]
NOT_STORED = {"EndpointState": {"records"}, "PendingNotification": {"failures", "refusals", "tried_at"}}


@pytest.fixture
def released(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.executescript(RELEASED.read_text())
    return tmp_path


def rows(folder, query):
    with closing(sqlite3.connect(folder / FILE_NAME)) as db:
        return db.execute(query).fetchall()


def written_again(key, document):
    records = {"drift": format.EndpointRecord, "probe": format.ProbeStateRecord, "trend": format.TrendRecord}
    if record := (records | {"spend": format.SpendRecord}).get(key.partition("/")[0]):
        return record.of(record.load(document)).model_dump_json(by_alias=True)
    if key.startswith(state.STATUS):
        return document
    states = {
        "job/probes": format.ProbesState,
        "job/fingerprint": format.FingerprintState,
        "job/replay": format.ReplayState,
        "job/benchmark scores": format.ScoresState,
    }
    saved = states.get(key, format.LongContextState).model_validate_json(document)
    return saved.model_dump_json(by_alias=True)


def values(document):
    return {path: value for path, value in walk(json.loads(document)) if not isinstance(value, dict | list)}


@pytest.mark.parametrize("record", RECORDS)
def test_a_record_has_every_field_of_its_live_class(record):
    live = {each.name for each in fields(record.live) if each.init}
    assert record.model_fields.keys() == live - NOT_STORED.get(record.live.__name__, set())


def test_a_field_that_is_not_known_is_refused_and_not_lost():
    with pytest.raises(ValidationError, match="tokens_spent"):
        format.SpendRecord.load(b'{"tokens_spent": 5}')


def test_every_released_document_keeps_every_value(released):
    [(before,)] = rows(released, "SELECT count(*) FROM state WHERE key LIKE 'probe/%'")
    connect(released).close()
    documents = rows(released, "SELECT key, value FROM state WHERE target != ''")
    assert sum(key.startswith(state.PROBE) for key, _ in documents) == before > 100
    for key, document in documents:
        assert values(document).items() <= values(written_again(key, document)).items(), key
    for table, record in (("incidents", format.IncidentRecord), ("outbox", format.NotificationRecord)):
        for (body,) in rows(released, f"SELECT body FROM {table}"):
            assert values(body).items() <= values(record.of(record.load(body)).model_dump_json()).items()


def test_a_migrated_database_has_the_tables_of_a_new_one(released, tmp_path_factory):
    def schema(folder):
        connect(folder).close()
        return {
            name: sql and sql.split() for name, sql in rows(folder, "SELECT name, sql FROM sqlite_master")
        }

    assert schema(released) == schema(tmp_path_factory.mktemp("new"))


def test_a_new_table_reaches_an_old_database(released, monkeypatch):
    monkeypatch.setattr(
        database, "MIGRATIONS", (*database.MIGRATIONS, lambda db: db.execute("CREATE TABLE t (x)"))
    )
    connect(released).close()
    assert rows(released, "SELECT count(*) FROM t") == [(0,)]


def test_a_migration_that_meets_damage_changes_nothing(released):
    with closing(sqlite3.connect(released / FILE_NAME)) as db, db:
        db.execute("UPDATE state SET value = '{' WHERE key = 'monitor' AND target = 'shipped'")
    before = rows(released, "SELECT * FROM state")
    with pytest.raises(InputError, match="damaged"):
        connect(released)
    assert (rows(released, "PRAGMA user_version"), rows(released, "SELECT * FROM state")) == ([(1,)], before)


def test_a_command_does_not_migrate_under_an_older_daemon(released):
    with (released / LOCK_NAME).open("a") as lock:
        take(lock)
        with pytest.raises(InputError, match="older kvv-probe is running"):
            connect(released)
    assert rows(released, "PRAGMA user_version") == [(1,)]


def test_stored_evidence_outlasts_a_further_hypothesis(released, monkeypatch):
    with closing(connect(released)) as db:
        stored = state.load_drift(state.documents(db, "shipped"))
    suspect = next(each for each in stored.detectors.values() if each.evidence and not each.trip)
    tuning, before = detector.TUNING[suspect.scope], suspect.evidence.seen.bad
    monkeypatch.setitem(detector.TUNING, suspect.scope, tuning._replace(drops=(0.02, *tuning.drops)))
    suspect.observe(False, Reason.WRONG_ANSWER, 0, Sensitivity(60, 1e6), frozen=False)
    assert (0.02 in suspect.evidence.cusums, suspect.evidence.seen.bad) == (True, before + 1)
