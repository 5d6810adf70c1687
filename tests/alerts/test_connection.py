"""Receivers behind a private CA, a proxy and a gate that asks for headers."""

import asyncio
import base64
import socket
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme
from structlog.testing import capture_logs

from kvv_probe.simulator import Simulator
from tests.alerts.rig import incident, post_office
from tests.cli.test_test_alert import send
from tests.support.daemons import eventually, running, small_endpoint, write_config
from tests.support.sinks import Sink

TOKEN, LOGIN = "token-for-the-gate", "me:pw"
HEADERS = {"headers": {"X-Team": "ml"}, "headers_env": {"X-Gate": "GATE"}}


class Proxy(BaseHTTPRequestHandler):
    """Tunnels to loopback, for those who log in."""

    def do_CONNECT(self):
        self.server.heard.append(str(self.headers))
        if self.headers["Proxy-Authorization"] != f"Basic {base64.b64encode(LOGIN.encode()).decode()}":
            self.send_error(407)
            return
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as origin:
            self.send_response(200)
            self.end_headers()
            threading.Thread(target=pipe, args=(self.connection, origin), daemon=True).start()
            pipe(origin, self.connection)

    def log_message(self, *_):
        pass


def pipe(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)


@pytest.fixture
def proxy():
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.heard, server.url = [], f"http://{LOGIN}@127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def private(tmp_path, monkeypatch):
    monkeypatch.setenv("GATE", TOKEN)
    ca, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("127.0.0.1").configure_cert(tls)
    ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Sink(tls) as sink:
        sink.config = {"url": sink.url, "ca_file": str(tmp_path / "ca.pem")}
        yield sink


def gate_saw(sink):
    return {(headers["X-Team"], headers["X-Gate"]) for headers in sink.headers}


@pytest.mark.parametrize("kind", ["pagerduty", "alertmanager", "slack", "webhook"])
def test_a_test_alert_takes_the_receivers_whole_route(tmp_path, private, proxy, kind):
    bare = {"url": private.url} | ({"routing_key_env": "KEY"} if kind == "pagerduty" else {})
    assert "certificate verify failed" in send(tmp_path, {kind: bare}).output
    result = send(tmp_path, {kind: bare | private.config | HEADERS | {"proxy": proxy.url}})
    assert result.output == f"{kind}: delivered\n"
    assert (len(private.events), len(proxy.heard), gate_saw(private)) == (2, 2, {("ml", TOKEN)})
    assert TOKEN not in str(proxy.heard)


async def test_pages_and_heartbeats_take_theirs(tmp_path, private, proxy):
    route = private.config | HEADERS | {"proxy": proxy.url}
    async with post_office(tmp_path / "state", webhook=route, heartbeat=route) as post:
        (tmp_path / "ca.pem").write_text("broken since the config was accepted")
        post.outbox.pulse()
        await post.open(incident())
        await eventually(lambda: len(private.events) == 2)
    assert (private.events.count(None), len(proxy.heard), gate_saw(private)) == (1, 2, {("ml", TOKEN)})


async def test_a_page_waits_for_a_proxy_that_refuses_our_login(tmp_path, hook):
    hook.script = [(407, {}, "who are you?")]
    async with post_office(tmp_path, webhook={"url": "http://127.0.0.1:1/hook", "proxy": hook.url}) as post:
        await post.open(incident())
        await eventually(lambda: hook.events)
    assert hook.paths == ["http://127.0.0.1:1/hook"]


@pytest.mark.parametrize("password", ["short", "a-long%40password"])
def test_no_secret_shows_in_a_failure(tmp_path, private, proxy, password):
    private.script = [(403, {}, f"{TOKEN} and inline-secret are wrong")]
    alerting = {
        "slack": private.config | {"proxy": proxy.url.replace(LOGIN, f"me:{password}")},
        "webhook": private.config | HEADERS | {"headers": {"Authorization": "Bearer inline-secret"}},
    }
    slack, webhook = send(tmp_path, alerting).output.splitlines()
    assert slack.startswith("slack: failed: 407")
    assert password not in slack
    assert webhook == "webhook: refused: HTTP 403 [redacted] and [redacted] are wrong"


async def test_the_daemon_takes_up_a_changed_bundle(tmp_path, private):
    bundle = tmp_path / "ca.pem"
    right = bundle.read_bytes()
    trustme.CA().cert_pem.write_to_path(bundle)
    async with Simulator().serving() as url:
        config = write_config(tmp_path, [small_endpoint(url)], alerting={"heartbeat": private.config})
        with capture_logs() as logs:
            async with running(config):
                await eventually(lambda: any("certificate" in entry.get("problem", "") for entry in logs))
                await asyncio.to_thread(bundle.write_bytes, right)
                await eventually(lambda: private.events)
