"""Server-sent events: bytes in, each event's data out, however the bytes are split."""


class EventParser:
    def __init__(self) -> None:
        self._partial_line: list[bytes] = []
        self._data: list[bytes] = []
        self._after_carriage_return = False

    def feed(self, chunk: bytes) -> list[bytes]:
        if self._after_carriage_return and chunk:
            self._after_carriage_return = False
            chunk = chunk.removeprefix(b"\n")
        events = []
        # Unlike str's, this splitlines breaks at CR, LF and CRLF only, as the specification does.
        for piece in chunk.splitlines(keepends=True):
            self._partial_line.append(piece)
            self._after_carriage_return = piece.endswith(b"\r")
            if piece.endswith((b"\n", b"\r")) and (event := self._end_line()):
                events.append(event)
        return events

    def close(self) -> bytes:
        """The event that lacks its closing blank line, if any."""
        return self._end_line() or self._end_line()

    def _end_line(self) -> bytes:
        line = b"".join(self._partial_line).rstrip(b"\r\n")
        self._partial_line.clear()
        if line.startswith(b"data:"):
            self._data.append(line[5:].removeprefix(b" "))
        elif not line:
            event = b"\n".join(self._data)
            self._data.clear()
            return event.strip()
        return b""
