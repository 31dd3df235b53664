// Tracing a tree of runs, if the standard variables ask for it. No step waits for any of this.

import { setTimeout as sleep } from 'node:timers/promises';
import type { RunEvent } from '../core/events.ts';
import { eventsAfter } from '../core/journal.ts';
import type { RunState } from '../core/state.ts';
import { findRun, readRun } from '../runs/runs.ts';
import type { AppContext } from '../runtime/contracts.ts';
import { type Span, spansOf } from '../views/spans.ts';

/** How long the last spans may take to leave. */
const PATIENCE_MS = 1000;

export interface Tracer {
  hear(event: RunEvent, state: Readonly<RunState>): void;
  close(): Promise<void>;
}

export function tracerFor(app: AppContext, warn: (text: string) => void): Tracer | undefined {
  const { env } = process;
  const { OTEL_TRACES_EXPORTER: exporters = '', OTEL_SDK_DISABLED: disabled = '' } = env;
  const endpoint = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT;
  if (/^true$/i.test(disabled) || (exporters ? !/otlp/i.test(exporters) : !endpoint)) return undefined;
  const protocol = (env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL || env.OTEL_EXPORTER_OTLP_PROTOCOL)?.toLowerCase();
  if (protocol === 'grpc')
    return void warn('No traces are sent: set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json.');
  const withContent = /^(?:true|span_)/i.test(env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? '');

  const opening = import('./otlp.ts').then(({ openExporter }) => openExporter(protocol === 'http/json'));
  const readers = new Map<string, (event: RunEvent) => Span[]>();
  let queue = Promise.resolve();

  async function trace(event: RunEvent, id: string, agent: string): Promise<void> {
    const read = readers.get(id) ?? spansOf(id, agent, withContent);
    readers.set(id, read);
    if (event.type === 'run.resumed') {
      // To learn what a crash has left open. The spans of the past have been sent.
      await readRun(app, await findRun(app, id), async ({ reader }) => {
        for await (const past of eventsAfter(reader, 0)) if (past.seq < event.seq) read(past);
      });
    }
    if (event.type === 'run.ended') readers.delete(id);
    read(event).forEach((await opening).send);
  }

  return {
    hear(event, { id, terms, driver, usesModelLoop }) {
      const agent = terms?.label ?? (usesModelLoop ? 'longrein' : driver);
      queue = queue.then(() => trace(event, id, agent)).catch(() => {});
    },
    async close() {
      await queue;
      const sent = opening
        .then(({ close }) => close())
        .then(
          () => true,
          () => false,
        );
      if (!(await Promise.race([sent, sleep(PATIENCE_MS, false, { ref: false })])))
        warn('The collector has not taken the last spans.');
    },
  };
}
