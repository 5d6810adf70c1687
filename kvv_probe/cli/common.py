"""What the commands share: the config option, and safe terminal output."""

import re
from pathlib import Path

import click
from rich.console import Console

from kvv_probe.config.secrets import redact

config_option = click.option(
    "--config",
    "-c",
    type=click.Path(path_type=Path),
    envvar="KVV_PROBE_CONFIG",
    help="A YAML config. Without one, KIMI_BASE_URL, KIMI_API_KEY, MODEL_NAME and THINK_MODE are read.",
)

# Markup is off, as much of what we print was written by a provider.
console = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True)

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Without secrets, and with terminal escapes spelled out."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), redact(text))
