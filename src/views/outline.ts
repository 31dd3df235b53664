// A run as a list of steps: a small row for each, which is all that is kept in memory, and one step in detail.
import type { RunEvent } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import { callsOf, type Image, textOf, type Usage } from '../core/model.ts';
import type { JsonObject } from '../util/json.ts';
import { oneLine } from '../util/text.ts';
import { callLine, inputOf } from './calls.ts';
import { isStep } from './step.ts';
import { timeline } from './timeline.ts';

export interface Row {
  step: number;
  /** Of its first event, and of the first call in it. */
  seq: number;
  call: number;
  elapsed: number;
  line: string;
  input: number;
  cached: number;
  /** With whatever else was asked of a model before the next step. */
  cost: number;
  hasError?: boolean;
  hasEdits?: boolean;
  hasUser?: boolean;
  isCompacted?: boolean;
}

/** Returns the function to give every event to, in order. It adds to `rows`, and changes their last ones. */
export function outlineInto(rows: Row[]): (event: RunEvent) => void {
  let calls = 0;
  return (event) => {
    const start = { step: rows.length, seq: event.seq, call: calls + 1, elapsed: event.elapsed, cost: 0 };
    if (event.type === 'run.started')
      rows.push({ ...start, line: oneLine(event.task, 160), input: 0, cached: 0, hasUser: true });
    if (isStep(event)) {
      const made = callsOf(event.parts).map((call) => callLine(call.name, inputOf(call.arguments), 160));
      calls += made.length;
      const line = oneLine(made.join('  ·  ') || textOf(event.parts), 160);
      rows.push({ ...start, line, input: event.usage.input, cached: event.usage.cacheRead });
    }
    const row = rows.at(-1);
    if (!row) return;
    if ('cost' in event) row.cost += event.cost ?? 0;
    if (event.type === 'model.failed' || (event.type === 'tool.finished' && event.status !== 'ok')) row.hasError = true;
    if (event.type === 'message' && event.from === 'verify' && row.step) row.hasError = true;
    if (event.type === 'run.ended' && event.outcome === 'failed') row.hasError = true;
    if (event.type === 'message' && event.from === 'user') row.hasUser = true;
    if (event.type === 'context.compacted') row.isCompacted = true;
    if (event.type === 'files.changed' && event.files.length) Object.assign(rows[event.step] ?? {}, { hasEdits: true });
  };
}

export interface CallDetail {
  ref: string;
  id: string;
  name: string;
  line: string;
  input: JsonObject;
  /** Absent until it has ended. */
  status?: string;
  text?: string;
  images?: Image[];
  ms?: number;
}

export type Note =
  /** What the model was told. */
  | { kind: 'message'; from: string; text: string; at: number }
  /** What only people are. `child` is the run that it is about; `ref` names the `output` of a command. */
  | { kind: 'line'; text: string; child?: string; ref?: string; output?: string }
  | { kind: 'compaction'; text: string; seq: number; summary?: string; at: number };

export interface Detail {
  at: number;
  model?: string;
  usage?: Usage;
  cost?: number;
  reasoning: string;
  text: string;
  calls: CallDetail[];
  notes: Note[];
}

/** `events` are one step's, and `firstCall` is the number of its first call in the run. */
export function detailOf(events: RunEvent[], firstCall: number, features: readonly Feature[]): Detail {
  const reply = events.find(isStep);
  const { parts = [], model, usage, cost } = reply ?? {};
  const calls = callsOf(parts).map(({ id, name, arguments: written }, index): CallDetail => {
    const [ref, input] = [`c${firstCall + index}`, inputOf(written)];
    const began = events.findLast((event) => event.type === 'tool.started' && event.ref === ref);
    const ended = events.find((event) => event.type === 'tool.finished' && event.ref === ref);
    const { status, text, images } = ended?.type === 'tool.finished' ? ended : ({} as Partial<CallDetail>);
    return {
      ref,
      id,
      name,
      input,
      line: callLine(name, input, 200),
      status,
      text,
      images,
      ms: began && ended && ended.elapsed - began.elapsed,
    };
  });

  const lineFor = timeline(features);
  const notes = events.flatMap((event): Note[] => {
    const { at, seq } = event;
    if (event.type === 'run.started') return [{ kind: 'message', from: 'user', text: event.task, at }];
    if (event.type === 'message') return [{ kind: 'message', from: event.from, text: event.text, at }];
    if (event.type === 'run.ended') return [{ kind: 'line', text: `Ended as ${event.outcome}. ${event.reason}` }];
    const text = event === reply || event.type === 'tool.finished' ? undefined : lineFor(event)?.trim();
    if (!text) return [];
    if (event.type === 'context.compacted')
      return [{ kind: 'compaction', text, seq, at, summary: event.summary?.milestones.join('\n\n') }];
    return [
      {
        kind: 'line',
        text,
        child: 'child' in event ? event.child : undefined,
        ref: event.type === 'command.started' ? event.ref : undefined,
      },
    ];
  });
  const reasoning = parts.map((part) => (part.type === 'reasoning' ? part.text : '')).join('');
  return { at: events[0]?.at ?? 0, model, usage, cost, reasoning, text: textOf(parts), calls, notes };
}
