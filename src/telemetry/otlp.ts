// Sends spans over OTLP. The exporters read the standard OTEL_ environment variables themselves.
import { SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { OTLPTraceExporter as AsJson } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as AsProtobuf } from '@opentelemetry/exporter-trace-otlp-proto';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BatchSpanProcessor } from '@opentelemetry/sdk-trace';
import { version } from '../util/version.ts';
import type { TraceSpan } from '../views/spans.ts';

/** Short, because a crash loses the spans that have not been sent. */
const EXPORT_INTERVAL_MS = 1000;

const toHrTime = (ms: number): [number, number] => [Math.floor(ms / 1000), (ms % 1000) * 1e6];

export function openExporter(isJson: boolean): { send(span: TraceSpan): void; close(): Promise<void> } {
  const exporter = isJson ? new AsJson() : new AsProtobuf();
  const processor = new BatchSpanProcessor({ exporter, scheduledDelayMillis: EXPORT_INTERVAL_MS });
  const defaults = resourceFromAttributes({ 'service.name': 'longrein', 'service.version': version });
  const resource = defaults.merge(detectResources({ detectors: [envDetector] }));
  const instrumentationScope = { name: 'longrein', version };
  return {
    close: () => processor.shutdown(),
    send: ({ name, isClient, traceId, spanId, parentId, from, to, attributes, error }) =>
      processor.onEnd({
        name,
        kind: isClient ? SpanKind.CLIENT : SpanKind.INTERNAL,
        spanContext: () => ({ traceId, spanId, traceFlags: 1 }),
        parentSpanContext: parentId ? { traceId, spanId: parentId, traceFlags: 1 } : undefined,
        startTime: toHrTime(from),
        endTime: toHrTime(to),
        duration: toHrTime(to - from),
        status: { code: error ? SpanStatusCode.ERROR : SpanStatusCode.UNSET },
        attributes: Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined)),
        resource,
        instrumentationScope,
        ended: true,
        links: [],
        events: [],
        droppedAttributesCount: 0,
        droppedEventsCount: 0,
        droppedLinksCount: 0,
      }),
  };
}
