"""What `bench` and `replay` show before and while they spend: an estimate, and a progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import MofNCompleteColumn, Progress

from kvv_probe.cli.common import errors
from kvv_probe.config.endpoint import Prices
from kvv_probe.runner.estimate import Cost


def describe_estimate(typical: Cost, at_cap: Cost, prices: Prices | None) -> str:
    def amount(cost: Cost) -> str:
        money = f" (cost {prices.cost(cost.prompt_tokens, cost.completion_tokens):,.2f})" if prices else ""
        return f"{cost.tokens:,.0f} tokens{money}"

    return f"about {amount(typical)}, or {amount(at_cap)} if every reply reaches its cap"


@contextmanager
def progress_bar(title: str, total: float, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yields what moves it on by one."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as progress:
        bar = progress.add_task(title, total=total, completed=done)
        yield lambda: progress.advance(bar)
