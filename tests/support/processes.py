"""Ports and waiting, for tests that start servers."""

import socket
import time

_handed_out = set()


def free_port():
    """Return an unused loopback port, never the same one twice: its first taker may not have bound it yet."""
    while True:
        with socket.socket() as listener:
            listener.bind(("127.0.0.1", 0))
            port = listener.getsockname()[1]
        if port not in _handed_out:
            _handed_out.add(port)
            return port


def wait_until(predicate, timeout, what, pause=0.05):
    """Poll `predicate` and return its first truthy value; fail naming `what` after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out after {timeout} s waiting for {what}")
        time.sleep(pause)
    return value
