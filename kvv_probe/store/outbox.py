"""What alerting must remember: notifications under way, and each incident's cause as first found."""

from sqlite3 import Connection


def put(db: Connection, receiver: str, incident_id: str, body: bytes | None) -> None:
    if body is None:
        db.execute("DELETE FROM outbox WHERE receiver = ? AND incident = ?", (receiver, incident_id))
    else:
        db.execute("INSERT OR REPLACE INTO outbox VALUES (?, ?, ?)", (receiver, incident_id, body))


def waiting(db: Connection) -> list[tuple[str, bytes]]:
    """The pending notifications, each with its receiver."""
    return db.execute("SELECT receiver, body FROM outbox").fetchall()


def save_cause(db: Connection, incident_id: str, name: str, text: str) -> None:
    db.execute("INSERT OR REPLACE INTO causes VALUES (?, ?, ?)", (incident_id, name, text))


def cause(db: Connection, incident_id: str) -> tuple[str, str] | None:
    """The name and text of an incident's cause."""
    found: tuple[str, str] | None = db.execute(
        "SELECT name, text FROM causes WHERE incident = ?", (incident_id,)
    ).fetchone()
    return found


def open_causes(db: Connection) -> list[tuple[str, str, str]]:
    """The id of each open incident, with its cause's name and text."""
    return db.execute(
        "SELECT id, name, text FROM causes JOIN incidents ON id = incident WHERE closed_at IS NULL"
    ).fetchall()
