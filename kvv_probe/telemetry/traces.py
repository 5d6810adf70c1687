"""A span for each probe, with a child for each request, under the GenAI conventions of semconv 1.41.

No prompt or reply text is ever recorded.
"""

import os
import threading
from collections.abc import Awaitable, Callable
from dataclasses import replace

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode, format_trace_id
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from yarl import URL

from kvv_probe import __version__
from kvv_probe.catalog.probe import Probe
from kvv_probe.config.secrets import redact
from kvv_probe.runner.result import Result
from kvv_probe.vocabulary import Json, Verdict
from kvv_probe.wire.client import Client
from kvv_probe.wire.exchange import Exchange
from kvv_probe.wire.request import output_cap

FLUSH_SECONDS = 2
_PROPAGATOR = TraceContextTextMapPropagator()


class Tracing:
    def __init__(self) -> None:
        resource = Resource.create({"service.version": __version__})
        if str(resource.attributes["service.name"]).startswith("unknown_service"):
            resource = resource.merge(Resource({"service.name": "kvv-probe"}))
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        self._exporting = _export_is_wanted()
        if self._exporting:
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

            self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("kvv_probe", __version__)

    async def probe(self, target: str, probe: Probe, run: Callable[[Probe], Awaitable[Result]]) -> Result:
        attributes = {"kvv_probe.target": target, "kvv_probe.suite": probe.suite, "kvv_probe.probe": probe.id}
        with self._tracer.start_as_current_span(
            f"probe {probe.suite}", attributes=attributes, record_exception=False
        ) as span:
            result = await run(probe)
            span.set_attribute("kvv_probe.verdict", result.verdict.value)
            if result.reason:
                span.set_attribute("kvv_probe.reason", result.reason.value)
            if result.verdict is Verdict.FAIL:
                span.set_status(StatusCode.ERROR)
            trace_id = span.get_span_context().trace_id
        return replace(result, trace_id=format_trace_id(trace_id) if trace_id else None)

    async def chat(self, client: Client, body: Json, timeout: float | None) -> Exchange:
        endpoint = client.endpoint
        name = f"chat {endpoint.model}"
        with self._tracer.start_as_current_span(name, kind=SpanKind.CLIENT, record_exception=False) as span:
            headers: dict[str, str] = {}
            _PROPAGATOR.inject(headers)
            exchange = await client.chat(body, timeout=timeout, headers=headers)
            if exchange.trouble:
                span.set_status(StatusCode.ERROR)
            if self._exporting:
                attributes = _attributes(URL(endpoint.base_url), endpoint.provider, exchange)
                span.set_attributes({key: value for key, value in attributes.items() if value is not None})
        return exchange

    def close(self) -> None:
        """A dead collector must not hold up our exit."""
        closing = threading.Thread(target=self._provider.shutdown, daemon=True)
        closing.start()
        closing.join(FLUSH_SECONDS)


def _export_is_wanted() -> bool:
    exporter = os.environ.get("OTEL_TRACES_EXPORTER")
    address = os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get(
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"
    )
    return "otlp" in exporter if exporter else bool(address)


def _attributes(server: URL, provider: str | None, exchange: Exchange) -> Json:
    request = exchange.request
    attributes: Json = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": provider or server.host,
        "gen_ai.request.model": request["model"],
        "gen_ai.request.stream": bool(request.get("stream")),
        "gen_ai.request.max_tokens": output_cap(request) or None,
        "gen_ai.request.temperature": request.get("temperature"),
        "gen_ai.request.top_p": request.get("top_p"),
        "gen_ai.response.time_to_first_chunk": exchange.first_token_seconds,
        "server.address": server.host,
        "server.port": server.port,
        "http.response.status_code": exchange.status,
        "error.type": exchange.trouble and exchange.trouble.value,
    }
    if reply := exchange.reply:
        attributes |= {
            "gen_ai.response.id": redact(reply.id),
            "gen_ai.response.model": redact(reply.model),
            "gen_ai.response.finish_reasons": [reply.finish_reason] if reply.finish_reason else None,
            "gen_ai.usage.input_tokens": reply.usage.prompt,
            "gen_ai.usage.output_tokens": reply.usage.completion,
            "gen_ai.usage.cache_read.input_tokens": reply.usage.cached,
            "gen_ai.usage.reasoning.output_tokens": reply.usage.reasoning,
        }
    return attributes
