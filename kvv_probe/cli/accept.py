import time
from pathlib import Path

import click

from kvv_probe.cli.common import config_option, console
from kvv_probe.config.settings import load_settings
from kvv_probe.errors import InputError
from kvv_probe.store import requests
from kvv_probe.store.database import opened
from kvv_probe.store.lock import is_in_use
from kvv_probe.views.stored import stored_endpoints

WAIT_SECONDS = 10


@click.command()
@config_option
@click.argument("name", required=False, metavar="[ENDPOINT]")
@click.option(
    "--endpoint", metavar="NAME", help="The same as the argument. With one endpoint, both may be left out."
)
def command(config: Path | None, name: str | None, endpoint: str | None) -> None:
    """Adopt an endpoint's present behaviour as its baseline.

    Its incidents are resolved, and it warms up again to learn new baselines.
    """
    settings = load_settings(config)
    if not (name or endpoint) and len(settings.endpoints) > 1:
        raise InputError("say which endpoint to accept; `kvv-probe status` lists them")
    with opened(settings.state_dir) as db:
        names = [
            each.name
            for each in stored_endpoints(db, settings, name or endpoint or settings.endpoints[0].name)
        ]
        for each in names:
            requests.ask_to_accept(db, each)
    if _is_taken_up(settings.state_dir, names):
        console.print(f"Accepted. Learning {', '.join(names)} anew.")
    else:
        console.print("Queued: the daemon will take it up when it next runs.")


def _is_taken_up(state_dir: Path, names: list[str]) -> bool:
    deadline = time.monotonic() + WAIT_SECONDS
    while is_in_use(state_dir) and time.monotonic() < deadline:
        time.sleep(0.1)
        with opened(state_dir) as db:
            if not set(names) & set(requests.waiting_accepts(db)):
                return True
    return False
