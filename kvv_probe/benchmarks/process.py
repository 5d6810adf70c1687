"""Runs another program, and stops it and its children if cancelled."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress

KEPT_BYTES = 2000
STOP_WAIT = 2.0


async def run_program(
    arguments: Sequence[str], *, variables: Mapping[str, str] = {}, with_stderr: bool = True
) -> tuple[int, str]:
    """Returns its exit status and the end of its output."""
    start = asyncio.create_subprocess_exec(
        *arguments,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT if with_stderr else asyncio.subprocess.DEVNULL,
        env={**os.environ, **variables},
        start_new_session=True,
    )
    started = asyncio.create_task(start)
    tail = b""
    try:
        process = await asyncio.shield(started)  # Cancelled midway, asyncio would leave its children running.
        assert process.stdout
        while chunk := await process.stdout.read(65536):
            tail = (tail + chunk)[-KEPT_BYTES:]
        status = await process.wait()
    except asyncio.CancelledError:
        with suppress(OSError):  # The program could not be started.
            await _stop(await started)
        raise
    if len(tail) == KEPT_BYTES:
        tail = tail.split(maxsplit=1)[-1]  # Half a secret would get past redaction.
    return status, tail.decode(errors="replace").strip()


async def _stop(process: asyncio.subprocess.Process) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, TimeoutError):
            os.killpg(process.pid, number)
            await asyncio.wait_for(process.wait(), STOP_WAIT)
