"""One module for each kind of receiver. Each turns a page into a request, and sends nothing itself."""

from functools import partial

from kvv_probe.alerts.receivers import alertmanager, pagerduty, slack, webhook
from kvv_probe.alerts.receivers.receiver import Receiver
from kvv_probe.config.alerting import Alerting


def configured(alerting: Alerting) -> list[Receiver]:
    found = []
    if duty := alerting.pagerduty:
        receiver = Receiver("pagerduty", duty, duty.min_severity, partial(pagerduty.post, duty))
        found.append(receiver._replace(keeps_alerts=True, takes_updates=True, reuses_keys=True))
    if manager := alerting.alertmanager:
        for number, url in enumerate(manager.replicas, start=1):
            name = "alertmanager" if number == 1 else f"alertmanager-{number}"
            post = partial(alertmanager.post, url, manager.labels)
            found.append(Receiver(name, manager, manager.min_severity, post, forgets=True, keeps_alerts=True))
    if hook := alerting.slack:
        found.append(
            Receiver("slack", hook, hook.min_severity, partial(slack.post, hook.address), takes_updates=True)
        )
    if hook := alerting.webhook:
        found.append(Receiver("webhook", hook, hook.min_severity, partial(webhook.post, hook.address)))
    return found
