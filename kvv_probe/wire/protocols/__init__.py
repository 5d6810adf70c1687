"""The APIs that an endpoint may speak: one module and one row for each."""

from kvv_probe.wire.protocols import chat
from kvv_probe.wire.protocols.protocol import Protocol

PROTOCOLS: dict[str, Protocol] = {
    "chat": chat.PROTOCOL,
}
DEFAULT_PROTOCOL = PROTOCOLS["chat"]
