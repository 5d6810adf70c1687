"""The lock that a daemon holds on its state folder. The kernel drops it when the process dies."""

import fcntl
from pathlib import Path
from typing import IO

LOCK_NAME = "daemon.lock"


def take(lock: IO[str], mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_in_use(state_dir: Path) -> bool:
    """Whether a daemon is running on the folder."""
    try:
        with (state_dir / LOCK_NAME).open() as lock:
            return not take(lock, fcntl.LOCK_SH)
    except OSError:
        return False
