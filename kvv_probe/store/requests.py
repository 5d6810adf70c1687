"""What commands ask of the daemon. They pass through the database, so no network route changes state."""

from sqlite3 import Connection


def ask_to_accept(db: Connection, target: str) -> None:
    db.execute("INSERT OR IGNORE INTO accept_requests VALUES (?)", (target,))


def waiting_accepts(db: Connection) -> list[str]:
    return [target for (target,) in db.execute("SELECT target FROM accept_requests")]


def finish_accept(db: Connection, target: str) -> None:
    db.execute("DELETE FROM accept_requests WHERE target = ?", (target,))
