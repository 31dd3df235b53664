// Sending spans over OTLP. The exporters read the standard variables themselves.
import { SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { OTLPTraceExporter as AsJson } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as AsProtobuf } from '@opentelemetry/exporter-trace-otlp-proto';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BatchSpanProcessor } from '@opentelemetry/sdk-trace';
import { version } from '../util/version.ts';
import type { Span } from '../views/spans.ts';

/** A crash loses what has not been sent. */
const EVERY_MS = 1000;

const timeOf = (ms: number): [number, number] => [Math.floor(ms / 1000), (ms % 1000) * 1e6];

export function openExporter(isJson: boolean): { send(span: Span): void; close(): Promise<void> } {
  const exporter = isJson ? new AsJson() : new AsProtobuf();
  const processor = new BatchSpanProcessor({ exporter, scheduledDelayMillis: EVERY_MS });
  const own = resourceFromAttributes({ 'service.name': 'longrein', 'service.version': version });
  const resource = own.merge(detectResources({ detectors: [envDetector] }));
  const instrumentationScope = { name: 'longrein', version };
  return {
    close: () => processor.shutdown(),
    send: ({ name, isClient, traceId, spanId, parentId, from, to, attributes, error }) =>
      processor.onEnd({
        name,
        kind: isClient ? SpanKind.CLIENT : SpanKind.INTERNAL,
        spanContext: () => ({ traceId, spanId, traceFlags: 1 }),
        parentSpanContext: parentId ? { traceId, spanId: parentId, traceFlags: 1 } : undefined,
        startTime: timeOf(from),
        endTime: timeOf(to),
        duration: timeOf(to - from),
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
