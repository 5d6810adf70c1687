"""Spans as a collector receives them: the real exporter's POSTs, decoded."""

import asyncio
import json
import os
from contextlib import asynccontextmanager
from functools import partial
from random import Random

import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from structlog.testing import capture_logs

from kvv_probe.errors import InputError
from kvv_probe.runner.prober import Prober
from kvv_probe.simulator import Simulator
from kvv_probe.store import evidence
from kvv_probe.store.database import connect
from kvv_probe.telemetry import traces
from kvv_probe.telemetry.traces import Tracing
from kvv_probe.wire.client import Client, open_session
from kvv_probe.wire.protocols.chat import decode
from tests.support.daemons import SMALL_PACK, DaemonProcess, eventually, small_endpoint, write_config
from tests.support.probing import make_target
from tests.wire.servers import REQUEST, answer, serving

COMPLETION = {
    "id": "cmpl-1",
    "model": "kimi-k3-0131",
    "choices": [{"index": 0, "message": {"content": "a private reply"}, "finish_reason": "stop"}],
    "usage": {
        "prompt_tokens": 90,
        "completion_tokens": 7,
        "total_tokens": 97,
        "prompt_tokens_details": {"cached_tokens": 64},
        "completion_tokens_details": {"reasoning_tokens": 3},
    },
}


@pytest.fixture(autouse=True)
def _no_ambient_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(traces, "FLUSH_SECONDS", 60)


class Collector:
    def __init__(self):
        self.bodies = []

    async def __call__(self, request):
        assert request.path == "/v1/traces"
        self.bodies.append(await request.read())
        return web.Response(content_type="application/x-protobuf")

    @property
    def batches(self):
        return [b for body in self.bodies for b in ExportTraceServiceRequest.FromString(body).resource_spans]

    @property
    def spans(self):
        return [span for batch in self.batches for scope in batch.scope_spans for span in scope.spans]


@pytest.fixture
async def collector(monkeypatch):
    collector = Collector()
    async with serving(collector) as url:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url.removesuffix("/v1"))
        yield collector


def plain(value):
    held = getattr(value, value.WhichOneof("value"))
    return [plain(item) for item in held.values] if value.HasField("array_value") else held


def attributes(holder):
    return {pair.key: plain(pair.value) for pair in holder.attributes}


@asynccontextmanager
async def traced(base_url):
    """Yields a function that sends a request, and one that runs a probe of the small pack."""
    target = make_target(base_url, packs=[SMALL_PACK], suites=["small"])
    tracing = Tracing()
    async with open_session() as session:
        send = partial(tracing.chat, Client(session, target.endpoint), timeout=None)
        prober = Prober(send, target.rules, Random(0))

        def run(name, streamed, work=prober.run):
            [probe] = [each for each in target.probes if name in each.id and each.streamed == streamed]
            return tracing.probe(target.name, probe, work)

        try:
            yield send, run
        finally:
            await asyncio.to_thread(tracing.close)


async def test_a_request_follows_the_genai_conventions_and_carries_traceparent(collector):
    endpoint = answer(COMPLETION)
    body = REQUEST | {"temperature": 1, "top_p": 0.95, "seed": 7, "response_format": {"type": "json_object"}}
    async with serving(endpoint) as url, traced(url) as (send, _):
        await send(decode(body))
    [span], [(request, _)] = collector.spans, endpoint.seen
    assert (span.name, span.kind) == ("chat kimi-k3", Span.SPAN_KIND_CLIENT)
    assert request.headers["traceparent"].startswith(f"00-{span.trace_id.hex()}-{span.span_id.hex()}-")
    assert attributes(collector.batches[0].resource)["service.name"] == "kvv-probe"
    assert isinstance(attributes(span)["gen_ai.request.temperature"], float)
    assert attributes(span) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "127.0.0.1",
        "gen_ai.request.model": "kimi-k3",
        "gen_ai.request.stream": False,
        "gen_ai.request.max_tokens": 64,
        "gen_ai.request.temperature": 1,
        "gen_ai.request.top_p": 0.95,
        "gen_ai.request.seed": 7,
        "gen_ai.output.type": "json",
        "gen_ai.response.id": "cmpl-1",
        "gen_ai.response.model": "kimi-k3-0131",
        "gen_ai.response.finish_reasons": ["stop"],
        "gen_ai.usage.input_tokens": 90,
        "gen_ai.usage.output_tokens": 7,
        "gen_ai.usage.cache_read.input_tokens": 64,
        "gen_ai.usage.reasoning.output_tokens": 3,
        "server.address": "127.0.0.1",
        "server.port": request.url.port,
        "http.response.status_code": 200,
    }


async def test_a_failed_probe_is_the_parent_of_its_request(collector):
    simulator = Simulator({"markup_in_content_streamed": 1})
    async with simulator.serving() as url, traced(url) as (_, run):
        result = await run("call", streamed=True)
    chat, probe = collector.spans
    assert (chat.trace_id.hex(), chat.parent_span_id) == (result.trace_id, probe.span_id)
    assert (probe.name, probe.status.code) == ("probe small", Status.STATUS_CODE_ERROR)
    assert attributes(probe)["kvv_probe.reason"] == "call_in_content"
    assert chat.status.code == Status.STATUS_CODE_UNSET
    assert attributes(chat)["gen_ai.response.time_to_first_chunk"] > 0


@pytest.mark.parametrize(
    "endpoint",
    [
        answer(COMPLETION),
        answer({"error": {"message": "a private complaint"}}, 500),
        answer({"choices": [{"index": 0, "message": {"content": "x"}, "finish_reason": "private words"}]}),
    ],
)
async def test_no_text_is_exported(collector, endpoint):
    async def crash(_):
        raise RuntimeError("a private quotation")

    async with serving(endpoint) as url, traced(url) as (send, run):
        await send(
            decode({"messages": [{"role": "user", "content": "a private prompt"}], "top_p": "private"})
        )
        with pytest.raises(RuntimeError):
            await run("call", streamed=True, work=crash)
    assert attributes(collector.spans[1])["error.type"] == "RuntimeError"
    assert b"private" not in b"".join(collector.bodies)


async def test_an_outage_is_an_error_of_the_request_and_not_of_the_probe(collector):
    async with serving(answer({}, 503)) as url, traced(url) as (_, run):
        await run("call", streamed=False)
    chat, probe = collector.spans
    assert (chat.status.code, attributes(chat)["error.type"]) == (Status.STATUS_CODE_ERROR, "server_error")
    assert probe.status.code == Status.STATUS_CODE_UNSET


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("OTEL_SDK_DISABLED", "true"),
        ("OTEL_TRACES_EXPORTER", "none"),
        ("OTEL_TRACES_SAMPLER", "always_off"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
    ],
)
async def test_the_standard_variables_turn_export_off(collector, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    async with Simulator().serving() as url, traced(url) as (_, run):
        assert (await run("call", streamed=False)).verdict == "pass"
    assert collector.bodies == []


async def test_asking_for_grpc_is_answered_with_a_warning(collector, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    with capture_logs() as logs:
        Tracing().close()
    assert "http/protobuf" in logs[0]["event"]


async def test_a_bad_variable_is_the_users_error(collector, monkeypatch):
    monkeypatch.setenv("OTEL_BSP_MAX_QUEUE_SIZE", "0")
    with pytest.raises(InputError, match=r"OTEL_.*max_queue_size"):
        Tracing()


async def test_a_hung_collector_holds_up_neither_probes_nor_the_exit(monkeypatch):
    reached, released = asyncio.Event(), asyncio.Event()

    async def hang(_):
        reached.set()
        await released.wait()
        return web.Response()

    monkeypatch.setattr(traces, "FLUSH_SECONDS", 0.05)
    async with serving(hang) as collector_url, Simulator().serving() as url:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"{collector_url}/traces")
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "3600")
        monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "1")
        async with asyncio.timeout(60), traced(url) as (_, run):
            await run("call", streamed=False)
            await reached.wait()
            verdicts = {(await run("call", streamed=False)).verdict for _ in range(10)}
        released.set()
    assert verdicts == {"pass"}


async def test_the_daemon_puts_one_trace_id_in_spans_logs_and_evidence(collector, tmp_path):
    environment = os.environ | {
        "OTEL_SERVICE_NAME": "canary",
        "OTEL_BSP_SCHEDULE_DELAY": "20",
        "OTEL_EXPORTER_OTLP_HEADERS": "Authorization: Bearer collector-password",
    }
    async with Simulator({"markup_in_content_streamed": 1}).serving() as url:
        with DaemonProcess(write_config(tmp_path, [small_endpoint(url)]), env=environment) as daemon:
            await eventually(
                lambda: any(span.name == "probe small" and span.status.code for span in collector.spans)
            )
            assert await asyncio.to_thread(daemon.terminate) == 0
    log = daemon.log.read_text()
    kept = {each.trace_id for each in evidence.latest_failures(connect(tmp_path / "state"), "host", None, 99)}
    logged = {json.loads(line).get("trace_id") for line in log.splitlines()}
    assert kept & logged & {span.trace_id.hex() for span in collector.spans}
    assert attributes(collector.batches[0].resource)["service.name"] == "canary"
    assert "collector-password" not in log
