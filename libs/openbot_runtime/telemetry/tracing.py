"""One OpenTelemetry trace from the gateway to the App. It costs nothing until an exporter is set."""

import os
import ssl
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_PROPAGATOR = TraceContextTextMapPropagator()
_NO_SPAN = nullcontext(trace.INVALID_SPAN)
_tracer: trace.Tracer | None = None


@contextmanager
def exporting(service: str) -> Iterator[None]:
    global _tracer
    if not any(os.environ.get(f"OTEL_EXPORTER_OTLP{signal}_ENDPOINT") for signal in ("", "_TRACES")):
        yield
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    # Not the global provider: libraries would add spans of their own, with URLs and error texts.
    provider = TracerProvider(resource=Resource.create({"service.name": service}))
    # The exporter has a list of authorities of its own, in which a company's is missing.
    if authorities := ssl.get_default_verify_paths().cafile:
        os.environ.setdefault("OTEL_EXPORTER_OTLP_CERTIFICATE", authorities)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    _tracer = provider.get_tracer("openbot")
    try:
        yield
    finally:
        provider.shutdown()


def is_on() -> bool:
    return _tracer is not None


def span(name: str, parent: str | None = None, **attributes: Any) -> AbstractContextManager[trace.Span]:
    """`parent` is a `traceparent`. By default, the parent is the current span."""
    if _tracer is None:
        return _NO_SPAN
    return _tracer.start_as_current_span(
        name,
        _PROPAGATOR.extract({"traceparent": parent}) if parent else None,
        attributes=attributes,
        # An exception's text may quote a secret.
        record_exception=False,
        set_status_on_exception=False,
    )


def carrier() -> dict[str, str]:
    """`{"traceparent": ...}` for the current span, or nothing."""
    fields: dict[str, str] = {}
    if _tracer is not None:
        _PROPAGATOR.inject(fields)
    return fields
