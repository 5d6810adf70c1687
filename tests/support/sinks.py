"""Stand-ins for the services that receive alerts. They serve from a thread, so any test can use them."""

import json
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

from tests.support.processes import free_port

ROUTING_KEY = "0123456789abcdef0123456789abcdef"
CONFIG = Path(__file__).parents[2] / "config"
RULES = CONFIG / "prometheus-rules.yaml"


class Sink:
    """Takes any request, and keeps its JSON in `events` (None for a GET).

    Set `down` to answer 503, put `(status, headers, text)` in `script` to answer the next requests so,
    or clear `answering` to make requests hang. `attempts` counts them all.
    """

    path = "/hook"

    def __init__(self, tls=None):
        self.events, self.paths, self.headers, self.script = [], [], [], []
        self.down, self.attempts = False, 0
        self.answering = threading.Event()
        self.answering.set()
        port = free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{port}{self.path}"
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.sink = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path, body):
        self.attempts += 1
        self.answering.wait()
        if self.script:
            return self.script.pop(0)
        return (503, {}, "down") if self.down else self.take(path, body)

    def take(self, path, body):
        self.paths.append(path)
        self.events.append(json.loads(body) if body else None)
        return 200, {}, "ok"


class PagerDutySink(Sink):
    """Holds events to the Events API v2 contract. One that breaks it gets 400, and fails the test on exit."""

    path = "/v2/enqueue"

    def __init__(self):
        super().__init__()
        self.violations = []
        self.open_alerts = set()
        self.pages = []  # The triggers that opened an alert.
        self.dropped = []  # Resolves of no open alert. They are not among the events.

    def __exit__(self, kind, *rest):
        super().__exit__()
        assert kind or not self.violations, self.violations

    @property
    def triggers(self):
        return [event for event in self.events if event.get("event_action") == "trigger"]

    @property
    def resolves(self):
        return [event for event in self.events if event.get("event_action") == "resolve"]

    def take(self, path, body):
        try:
            event = json.loads(body)
            _check_event(path, event, len(body))
        except (AssertionError, KeyError, TypeError, ValueError) as error:
            self.violations.append(repr(error))
            return 400, {}, json.dumps({"status": "invalid event", "errors": [repr(error)]})
        action, alert = event.get("event_action"), (event["routing_key"], event.get("dedup_key"))
        if action == "resolve" and alert not in self.open_alerts:
            self.dropped.append(event)
        else:
            super().take(path, body)
        if action == "trigger" and alert not in self.open_alerts:
            self.pages.append(event)
            self.open_alerts.add(alert)
        elif action == "resolve":
            self.open_alerts.discard(alert)
        return 202, {}, json.dumps({"status": "success", "dedup_key": event.get("dedup_key")})


def _check_event(path, event, size):
    assert path in ("/v2/enqueue", "/v2/change/enqueue"), "path"
    assert size <= 512_000, "size"
    assert len(event["routing_key"]) == 32, "routing_key"
    if path == "/v2/enqueue":
        assert event["event_action"] in ("trigger", "acknowledge", "resolve"), "event_action"
        assert len(event.get("dedup_key", "")) <= 255, "dedup_key"
        if event["event_action"] != "trigger":
            assert event["dedup_key"], "dedup_key"
            return
        assert event["payload"]["source"], "source"
        assert event["payload"]["severity"] in ("critical", "error", "warning", "info"), "severity"
    payload = event["payload"]
    assert 0 < len(payload["summary"]) <= 1024, "summary"
    assert all(isinstance(payload.get(key, ""), str) for key in ("source", "component", "group", "class"))
    assert isinstance(payload.get("custom_details", {}), dict), "custom_details"
    assert all(link["href"] for link in event.get("links", [])), "links"
    if "timestamp" in payload:
        datetime.fromisoformat(payload["timestamp"])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.sink.headers.append(self.headers)
        status, headers, text = self.server.sink.answer(self.path, body)
        self.send_response(status)
        for name, value in {"Content-Length": len(text.encode()), **headers}.items():
            self.send_header(name, value)
        try:
            self.end_headers()
            self.wfile.write(text.encode())
        except ConnectionError:
            return  # The sender gave up, or was killed.

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


def fast_alertmanager_config(sink):
    """The shipped example, with waits of a second and the sink in PagerDuty's place."""
    config = yaml.safe_load((CONFIG / "alertmanager.yaml").read_text())
    config["route"] |= {"group_wait": "1s", "group_interval": "1s"}
    for receiver in config["receivers"]:
        for pagerduty in receiver.get("pagerduty_configs", []):
            del pagerduty["routing_key_file"]
            pagerduty |= {"routing_key": ROUTING_KEY, "url": sink.url}
    return config
