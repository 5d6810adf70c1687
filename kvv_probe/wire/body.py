"""Turns a response body into a Reply, a chunk at a time and within a size limit."""

from kvv_probe.vocabulary import Reason
from kvv_probe.wire import strict_json
from kvv_probe.wire.assembly import Assembler
from kvv_probe.wire.reply import Reply
from kvv_probe.wire.sse import EventParser

# A 100,000-token reply streamed a token at a time is about 30 MB of frames.
MAX_STREAM_BYTES = 64 * 1024 * 1024
MAX_EVENT_BYTES = 8 * 1024 * 1024
KEPT_BYTES = 16 * 1024


class BodyError(Exception):
    def __init__(self, reason: Reason, detail: str) -> None:
        self.reason, self.detail = reason, detail


class BodyReader:
    def __init__(self, *, streamed: bool, max_bytes: int = MAX_STREAM_BYTES) -> None:
        self.assembler = Assembler(streamed=streamed)
        self.done = False
        self._max_bytes = max_bytes
        self._events = EventParser()
        self._whole = bytearray()
        self._head = bytearray()
        self._tail = bytearray()
        self._size = self._unparsed = 0

    def feed(self, chunk: bytes) -> None:
        self._keep(chunk)
        self._unparsed += len(chunk)
        if self._size > self._max_bytes or self._unparsed > MAX_EVENT_BYTES:
            raise BodyError(Reason.REPLY_TOO_LARGE, f"gave up after {self._size:,} bytes")
        if not self.assembler.streamed:
            self._whole += chunk
            return
        for event in self._events.feed(chunk):
            self._unparsed = 0
            self._add(event)

    def close(self) -> Reply:
        if not self.assembler.streamed:
            if "choices" not in self._add(bytes(self._whole)) and not self.assembler.error:
                raise BodyError(Reason.UNREADABLE_REPLY, "JSON, but not a chat completion")
        elif last := self._events.close():
            try:
                self._add(last)
            except BodyError:
                if not self.assembler.finish_reason:
                    raise BodyError(Reason.CONNECTION_FAILED, "the stream was cut inside an event") from None
        return self.assembler.reply()

    def excerpt(self) -> str:
        """The raw body for evidence: both ends, as faults show at either."""
        omitted = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{omitted:,} bytes left out]\n".encode() if omitted else b""
        return (self._head + gap + self._tail).decode(errors="replace")

    def _keep(self, chunk: bytes) -> None:
        self._size += len(chunk)
        room = KEPT_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[:-KEPT_BYTES]

    def _add(self, data: bytes) -> dict[str, object]:
        if self.done or data == b"[DONE]":
            self.done = True
            return {}
        try:
            chunk = strict_json.parse(data)
        except ValueError as error:
            raise BodyError(Reason.UNREADABLE_REPLY, f"not valid JSON: {error}") from None
        if not isinstance(chunk, dict):
            raise BodyError(Reason.UNREADABLE_REPLY, "JSON, but not an object")
        self.assembler.add(chunk)
        return chunk
