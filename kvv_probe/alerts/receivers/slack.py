"""A Slack incoming webhook. Only our own links are marked up; all else is plain text."""

import html

from kvv_probe.alerts.receivers.receiver import Post
from kvv_probe.incidents.notification import Page
from kvv_probe.vocabulary import Json

MAX_SECTION = 3000


def post(url: str, page: Page) -> Post:
    title = _escaped(page.summary if page.event == "closed" else f"[{page.severity}] {page.summary}")
    texts: list[Json] = [{"type": "plain_text", "text": title, "emoji": False}]
    if page.event == "opened" and page.details:
        details = _escaped("\n".join(f"{key}: {text}" for key, text in page.details.items()))
        texts.append({"type": "plain_text", "text": details, "emoji": False})
    if page.links:
        links = "  ".join(f"<{_escaped(link)}|{name}>" for name, link in page.links.items())
        texts.append({"type": "mrkdwn", "text": links, "verbatim": True})
    blocks = [{"type": "section", "text": text} for text in texts]
    return Post(url, {"text": title, "mrkdwn": False, "unfurl_links": False, "blocks": blocks})


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)[:MAX_SECTION]
