"""Exports traces and metrics to Application Insights."""

import os

from azure.monitor.opentelemetry.exporter import AzureMonitorMetricExporter, AzureMonitorTraceExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


def exporting(connection: str) -> tuple[TracerProvider, MeterProvider]:
    """The exporters sign in as `APPLICATIONINSIGHTS_AUTHENTICATION_STRING` says."""
    # Otherwise they report on themselves to Microsoft, and ask a metadata address where they run.
    for switch in ("STATSBEAT_DISABLED_ALL", "SDKSTATS_DISABLED", "CONTROLPLANE_DISABLED"):
        os.environ[f"APPLICATIONINSIGHTS_{switch}"] = "true"
    options = {"connection_string": connection, "disable_offline_storage": True}
    resource = Resource({"service.name": "onceward"})
    traces = TracerProvider(resource=resource)
    traces.add_span_processor(BatchSpanProcessor(AzureMonitorTraceExporter(tracer_provider=traces, **options)))
    return traces, MeterProvider([PeriodicExportingMetricReader(AzureMonitorMetricExporter(**options))], resource)
