"""What the outbox knows of a receiver."""

from collections.abc import Callable
from typing import NamedTuple

from kvv_probe.config.connection import Connection
from kvv_probe.incidents.notification import Page
from kvv_probe.vocabulary import Json, Severity


class Post(NamedTuple):
    url: str
    body: Json | list[Json]


class Receiver(NamedTuple):
    name: str
    connection: Connection
    min_severity: Severity
    post: Callable[[Page], Post]
    forgets: bool = False  # The receiver expires an alert unless it is resent regularly.
