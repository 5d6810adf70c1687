"""PagerDuty's Events API v2."""

from kvv_probe.alerts.receivers.receiver import Post
from kvv_probe.alerts.text import rfc3339
from kvv_probe.config.alerting import PagerDuty
from kvv_probe.incidents.incident import Kind
from kvv_probe.incidents.notification import Page
from kvv_probe.vocabulary import Json


def post(config: PagerDuty, page: Page) -> Post:
    body: Json = {"routing_key": config.routing_key}
    alert = {"dedup_key": f"kvv-probe/{page.key or page.id}"}
    if page.event == "closed":
        return Post(config.url, body | alert | {"event_action": "resolve"})
    body["links"] = [{"href": url, "text": text} for text, url in page.links.items()]
    body["payload"] = {
        "summary": page.summary,
        "source": page.target,
        "timestamp": rfc3339(page.opened_at),
        "custom_details": {"Incident": page.id, "Cause": page.cause, **page.details},
    }
    if page.kind is Kind.CHANGE:  # Sent as a change event, since nothing would resolve an alert.
        return Post(config.url.replace("/v2/enqueue", "/v2/change/enqueue"), body)
    body["payload"] |= {"severity": page.severity, "class": page.kind, "component": page.signal or page.kind}
    return Post(config.url, body | alert | {"event_action": "trigger", "client": "kvv-probe"})
