"""How much a request asks the model to think. Each protocol spells it for the endpoint's think mode."""

from enum import StrEnum, auto


class Thinking(StrEnum):
    LOW = auto()
    HIGH = auto()
    MAX = auto()
    ON = auto()  # On, with no effort named.
    OFF = auto()
    UNSET = auto()  # Nothing is sent.


EFFORTS = (Thinking.LOW, Thinking.HIGH, Thinking.MAX)
