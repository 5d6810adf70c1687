"""JSON logs, or readable ones on a terminal. Either way they pass through redaction."""

import logging
import sys
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

from kvv_probe.config.secrets import redact


def configure_logs(level: str = "info", *, as_json: bool | None = None) -> None:
    readable = sys.stderr.isatty() if as_json is None else not as_json
    # Values are shown by repr, so a provider's terminal escapes stay text.
    console = structlog.dev.ConsoleRenderer(
        repr_native_str=True, exception_formatter=structlog.dev.plain_traceback
    )
    processors: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
        _redacted,
    ]
    renderer: Processor = console if readable else structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[*processors, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Stderr(),
    )
    # Libraries log through the standard library; their warnings take the same path.
    handler = logging.StreamHandler(_Stderr())
    handler.terminator = ""
    wrapped = [structlog.stdlib.ProcessorFormatter.remove_processors_meta, renderer]
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processors=wrapped, foreign_pre_chain=processors)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)


def _redacted(_logger: Any, _method: str, event: EventDict) -> EventDict:
    return {key: redact(value) for key, value in event.items()}


class _Stderr:
    def write(self, line: str) -> None:
        try:
            print(line, file=sys.stderr, flush=True)
        except OSError:
            return  # A log on a full disk must not stop the probing.

    debug = info = warning = error = critical = write
