"""The page as plain JSON."""

from dataclasses import asdict

from kvv_probe.alerts.page import Page
from kvv_probe.alerts.receivers.receiver import Post
from kvv_probe.alerts.text import rfc3339


def post(url: str, page: Page) -> Post:
    times = {"opened_at": rfc3339(page.opened_at), "closed_at": page.closed_at and rfc3339(page.closed_at)}
    return Post(url, asdict(page) | times)
