"""The templates, and the wording that they may use."""

import time
from typing import Any
from urllib.parse import quote

import jinja2
from aiohttp import web

from kvv_probe import __version__
from kvv_probe.alerts.page import headline
from kvv_probe.alerts.text import date_and_time, percent
from kvv_probe.config.secrets import redact_parts
from kvv_probe.views.status import Health
from kvv_probe.vocabulary import PAGING_SIGNALS, Signal
from kvv_probe.web import exchanges
from kvv_probe.web.access import DAEMON, may_see_evidence
from kvv_probe.wire.untrusted import spell_out

_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


def render(request: web.Request, template: str, /, *, http_status: int = 200, **context: Any) -> web.Response:
    html = _TEMPLATES.get_template(f"{template}.html").render(
        # Links are relative, so that the site works under a proxy's path prefix.
        root="../" * (request.rel_url.raw_path.count("/") - 1) or "./",
        locked=request.app[DAEMON].fleet and not may_see_evidence(request),
        now=time.time(),
        **context,
    )
    body = html.encode(errors="backslashreplace")
    return web.Response(body=body, status=http_status, content_type="text/html", charset="utf-8")


def _duration(seconds: float) -> str:
    for unit, length in _UNITS:
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 0):.2g} s"


def _endpoint_path(name: str) -> str:
    # A browser would resolve such segments away.
    has_odd_segment = {"", ".", ".."} & set(name.split("/"))
    return "endpoints/" + quote(name, safe="" if has_odd_segment else "/")


def _visible(value: object) -> object:
    """Every value passes through this, so no template can forget it. HTML is made of such values."""
    is_text = isinstance(value, str) and not hasattr(value, "__html__")
    return spell_out(str(value).replace("\r\n", "\n")) if is_text else value


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("kvv_probe.web"),
    autoescape=True,
    finalize=_visible,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {
    "version": __version__,
    "healths": list(Health),
    "columns": (*PAGING_SIGNALS[:4], Signal.AVAILABILITY),
}
_TEMPLATES.filters |= {
    "percent": percent,
    "duration": _duration,
    "endpoint_path": _endpoint_path,
    "date_and_time": date_and_time,
    "redacted": redact_parts,
    "headline": headline,
    "assembled": exchanges.assembled,
    "last_prompt": exchanges.last_prompt,
    "indented": exchanges.indented,
}
