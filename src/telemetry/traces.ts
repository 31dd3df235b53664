// Traces a run and its children, if the standard OTEL_ environment variables ask for it. No step waits for tracing.

import { setTimeout as sleep } from 'node:timers/promises';
import type { RunEvent } from '../core/events.ts';
import { eventsAfter } from '../core/journal.ts';
import type { RunState } from '../core/state.ts';
import { findRun, readRun } from '../runs/runs.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { createSpanBuilder, type TraceSpan } from '../views/spans.ts';

/** How long to wait for the last spans to be sent. */
const FLUSH_TIMEOUT_MS = 1000;

export interface Tracer {
  onEvent(event: RunEvent, state: Readonly<RunState>): void;
  close(): Promise<void>;
}

export function createTracer(app: AppContext, warn: (text: string) => void): Tracer | undefined {
  const { env } = process;
  const { OTEL_TRACES_EXPORTER: exporters = '', OTEL_SDK_DISABLED: disabled = '' } = env;
  const endpoint = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT;
  const isRequested = exporters ? /otlp/i.test(exporters) : Boolean(endpoint);
  if (/^true$/i.test(disabled) || !isRequested) return undefined;
  const protocol = (env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL)?.toLowerCase();
  if (protocol === 'grpc') {
    warn('No traces are sent: set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json.');
    return undefined;
  }
  const withContent = /^(?:true|span_)/i.test(env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? '');

  const exporter = import('./otlp.ts').then(({ openExporter }) => openExporter(protocol === 'http/json'));
  const spanBuilders = new Map<string, (event: RunEvent) => TraceSpan[]>();
  let queue = Promise.resolve();

  async function trace(event: RunEvent, id: string, agent: string): Promise<void> {
    const buildSpans = spanBuilders.get(id) ?? createSpanBuilder(id, agent, withContent);
    spanBuilders.set(id, buildSpans);
    if (event.type === 'run.resumed') {
      // Replay earlier events to find the spans that a crash left open. Those that ended were sent before, and are dropped.
      await readRun(app, await findRun(app, id), async ({ reader }) => {
        for await (const past of eventsAfter(reader, 0)) if (past.seq < event.seq) buildSpans(past);
      });
    }
    if (event.type === 'run.ended') spanBuilders.delete(id);
    buildSpans(event).forEach((await exporter).send);
  }

  return {
    onEvent(event, { id, terms, driver, usesModelLoop }) {
      const agent = terms?.label ?? (usesModelLoop ? 'longrein' : driver);
      queue = queue.then(() => trace(event, id, agent)).catch(() => {});
    },
    async close() {
      await queue;
      const sent = exporter
        .then(({ close }) => close())
        .then(
          () => true,
          () => false,
        );
      if (!(await Promise.race([sent, sleep(FLUSH_TIMEOUT_MS, false, { ref: false })])))
        warn('The collector has not taken the last spans.');
    },
  };
}
