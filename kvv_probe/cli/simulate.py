import asyncio
from collections.abc import Mapping

import click

from kvv_probe.cli.signals import run_until_signalled
from kvv_probe.config.files import suggest
from kvv_probe.errors import InputError
from kvv_probe.simulator import DIALECTS, FAULTS, Simulator


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True)
@click.option(
    "--fault", "faults", multiple=True, metavar="NAME[=RATE]", help="A fault, at a rate from 0 to 1."
)
@click.option(
    "--dialect", "dialects", multiple=True, metavar="NAME", help="A harmless difference on the wire."
)
@click.option("--seed", type=int, help="Make its random choices repeatable.")
@click.option("--list", "list_names", is_flag=True, help="List the faults and dialects.")
def command(
    port: int, faults: tuple[str, ...], dialects: tuple[str, ...], seed: int | None, list_names: bool
) -> None:
    """Serve a stand-in for Kimi K3 on 127.0.0.1, healthy or faulty."""
    if list_names:
        for option, table in (("--fault", FAULTS), ("--dialect", DIALECTS)):
            for name, quirk in table.items():
                click.echo(f"{option} {name:<34} {quirk.description}")
        return
    known_dialects = [_known(name, DIALECTS, "--dialect") for name in dialects]
    run_until_signalled(_serve(Simulator(dict(map(_fault, faults)), known_dialects, seed), port))


def _known(name: str, table: Mapping[str, object], option: str) -> str:
    if name not in table:
        raise InputError(f"{option} {name}: unknown; {suggest(name, list(table))} (--list shows all)")
    return name


def _fault(text: str) -> tuple[str, float]:
    name, _, rate = text.partition("=")
    if rate and not (rate.replace(".", "", 1).isdecimal() and float(rate) <= 1):
        raise InputError(f"--fault {text}: the rate is a number from 0 to 1, such as 0.05")
    return _known(name, FAULTS, "--fault"), float(rate or 1)


async def _serve(simulator: Simulator, port: int) -> None:
    try:
        async with simulator.serving(port) as base_url:
            click.echo(f"Serving kimi-k3 at {base_url}")
            await asyncio.Future()
    except OSError as error:
        raise InputError(f"--port {port}: {error.strerror}") from None
