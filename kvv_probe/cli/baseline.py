from pathlib import Path

import click

from kvv_probe.cli.common import config_option
from kvv_probe.config.settings import load_settings
from kvv_probe.errors import InputError
from kvv_probe.store import pinned
from kvv_probe.store.database import opened
from kvv_probe.views.stored import stored_endpoints


@click.group()
def command() -> None:
    """Carry baselines from one deployment to the next."""


@command.command()
@config_option
@click.option("--endpoint", metavar="NAME", help="Only this endpoint.")
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Standard output by default."
)
def export(config: Path | None, endpoint: str | None, output: Path | None) -> None:
    """Write the baselines as a file for `detection.pinned_baselines`."""
    settings = load_settings(config)
    with opened(settings.state_dir) as db:
        states = [(each.name, each.state) for each in stored_endpoints(db, settings, endpoint)]
    if learning := [name for name, state in states if not state.armed] or ([] if states else ["the daemon"]):
        raise InputError(f"{learning[0]} is still learning; export once `kvv-probe status` no longer says so")
    try:
        with click.open_file(output or "-", "w", atomic=bool(output)) as file:
            file.write(pinned.export(states))
    except OSError as error:
        raise InputError(f"{output}: {error.strerror}") from None
