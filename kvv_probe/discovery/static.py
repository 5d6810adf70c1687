"""An entry that is one endpoint, just as it is written."""

from kvv_probe.catalog.clients import Clients
from kvv_probe.catalog.target import Target


class StaticSource:
    may_change = False

    def __init__(self, _clients: Clients) -> None:
        pass

    def takes(self, _entry: Target, /) -> bool:
        return True

    async def targets(self, entry: Target) -> list[Target]:
        return [entry]
