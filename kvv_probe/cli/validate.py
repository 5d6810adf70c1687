from pathlib import Path

import click

from kvv_probe.catalog.catalog import load_catalog
from kvv_probe.catalog.target import resolve_targets
from kvv_probe.cli.common import config_option, printable
from kvv_probe.config.settings import load_settings


@click.command()
@config_option
def command(config: Path | None) -> None:
    """Check the config and packs, and say how they were understood. Nothing is sent. Exits 0 or 2."""
    settings = load_settings(config)
    for target in resolve_targets(settings, load_catalog(settings)):
        endpoint = target.endpoint
        key = endpoint.api_key_env or endpoint.api_key_file
        lines = [
            f"{target.name}: {endpoint.model} at {endpoint.base_url}",
            f"  profile {target.profile.profile}, think mode {target.think_mode}, "
            + (f"key from {key}" if key else "no key"),
            f"  {len(target.probes)} probes, {len(target.selection.skipped)} skipped",
            *(f"warning: {warning}" for warning in target.warnings),
        ]
        click.echo(printable("\n".join(lines)))
    click.echo("The config is valid.")
