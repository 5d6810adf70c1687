"""Runs an engine again and again in forks of one process, since importing it is most of its start-up.

Standard input gives a line of JSON for each step: a list of arguments starts the engine, and `null` stops it.
The fork server ends when the engine does so unasked, or when its input ends, as when the tests are killed.
"""

import json
import multiprocessing
import sys
from contextlib import suppress
from multiprocessing.connection import wait

import psutil


def serve(main):
    while line := sys.stdin.readline():
        sys.argv[1:] = json.loads(line)
        engine = multiprocessing.get_context("fork").Process(target=_run, args=[main])
        engine.start()
        if sys.stdin not in wait([sys.stdin, engine.sentinel]):
            engine.join()
            sys.exit(engine.exitcode)
        sys.stdin.readline()
        _kill_descendants()
        engine.join()


def _run(main):
    try:
        main()
    finally:
        _kill_descendants()  # Or multiprocessing would wait for them before it reports a crash.


def _kill_descendants():
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()
