// A run as a list of steps: a small row for each step, to keep in memory, and the details of one step.
import type { Spend } from '../core/children.ts';
import type { RunEvent } from '../core/events.ts';
import type { Feature } from '../core/feature.ts';
import { callsOf, type ReplyPart, type StoredImage, textOf, type Usage } from '../core/model.ts';
import type { JsonObject } from '../util/json.ts';
import { oneLine } from '../util/text.ts';
import { formatCall, parseCallInput } from './calls.ts';
import { isStep, startsStep } from './step.ts';
import { createTimeline } from './timeline.ts';

export interface StepRow {
  step: number;
  /** The number of the step's first event. */
  seq: number;
  /** The number of the step's first tool call, counted over the whole run. */
  call: number;
  elapsed: number;
  line: string;
  /** Input tokens, and how many of them came from the cache. */
  input: number;
  cached: number;
  /** Both include what was spent before the next step on other requests, such as summaries, and by children that stopped. */
  cost: number;
  uncached: number;
  hasError?: boolean;
  hasEdits?: boolean;
  hasUser?: boolean;
  isCompacted?: boolean;
}

const uncachedTokens = (usage: Usage | undefined): number => (usage ? usage.input - usage.cacheRead : 0);

/** Returns a function to call with every event in order. It appends to `rows` and updates the rows that are there. */
export function createRowBuilder(rows: StepRow[]): (event: RunEvent) => void {
  let calls = 0;
  /** A child that is resumed reports its totals again, from its start. */
  const counted = new Map<string, Spend>();
  return (event) => {
    const start = { step: rows.length, seq: event.seq, call: calls + 1, elapsed: event.elapsed, cost: 0, uncached: 0 };
    if (event.type === 'run.started')
      rows.push({ ...start, line: oneLine(event.task, 160), input: 0, cached: 0, hasUser: true });
    if (isStep(event)) {
      const callLines = callsOf(event.parts).map((call) => formatCall(call.name, parseCallInput(call.arguments), 160));
      calls += callLines.length;
      const line = oneLine(callLines.join('  ·  ') || textOf(event.parts), 160);
      rows.push({ ...start, line, input: event.usage.input, cached: event.usage.cacheRead });
    }
    if (event.type === 'step.started') rows.push({ ...start, line: '', input: 0, cached: 0 });
    const row = rows.at(-1);
    if (!row) return;
    if (event.type === 'step.reported') {
      const reported = callsOf(event.parts);
      calls += reported.length;
      const [latest] = reported.map((call) => formatCall(call.name, parseCallInput(call.arguments), 160));
      row.line = latest ?? (oneLine(textOf(event.parts), 160) || row.line);
      row.input += event.usage?.input ?? 0;
      row.cached += event.usage?.cacheRead ?? 0;
    }
    if ('cost' in event) row.cost += event.cost ?? 0;
    if ('usage' in event) row.uncached += uncachedTokens(event.usage);
    if (event.type === 'child.ended') {
      const earlier = counted.get(event.child);
      row.cost += (event.spend.cost ?? 0) - (earlier?.cost ?? 0);
      row.uncached += uncachedTokens(event.spend.usage) - uncachedTokens(earlier?.usage);
      counted.set(event.child, event.spend);
    }
    if (event.type === 'model.failed' || (event.type === 'tool.finished' && event.status !== 'ok')) row.hasError = true;
    if (event.type === 'message' && event.from === 'verify' && row.step) row.hasError = true;
    if (event.type === 'run.ended' && event.outcome === 'failed') row.hasError = true;
    if (event.type === 'message' && event.from === 'user') row.hasUser = true;
    if (event.type === 'context.compacted') row.isCompacted = true;
    if (event.type === 'files.changed' && event.files.length) {
      const editedRow = rows[event.step];
      if (editedRow) editedRow.hasEdits = true;
    }
  };
}

export interface CallDetail {
  ref: string;
  id: string;
  name: string;
  line: string;
  input: JsonObject;
  /** Absent until the call has finished. */
  status?: string;
  hasStarted: boolean;
  text?: string;
  images?: StoredImage[];
  ms?: number;
}

export type StepNote =
  /** A message that the model received. */
  | { kind: 'message'; from: string; text: string; images?: StoredImage[]; at: number }
  /** A timeline line, for people only. `child` is the child run that it is about, and `label` that run's name. */
  | { kind: 'line'; text: string; child?: string; label?: string }
  /** A command of Longrein's own, such as the check. `output` is an excerpt. */
  | { kind: 'command'; text: string; label?: string; ref: string; isOver: boolean; output?: string }
  | { kind: 'compaction'; text: string; seq: number; summary?: string; at: number };

export interface StepDetail {
  at: number;
  model?: string;
  usage?: Usage;
  cost?: number;
  reasoning: string;
  text: string;
  calls: CallDetail[];
  notes: StepNote[];
}

/** All that another agent has reported in a step, as if it were one reply. */
function sumReports(events: RunEvent[]): { parts: ReplyPart[]; model?: string; usage?: Usage; cost?: number } {
  const reports = events.filter((event) => event.type === 'step.reported');
  const costs = reports.flatMap(({ cost }) => cost ?? []);
  return {
    parts: reports
      .flatMap(({ parts }) => parts)
      .map((part) => (part.type === 'call' ? part : { ...part, text: `${part.text}\n\n` })),
    usage: reports.findLast(({ usage }) => usage)?.usage,
    cost: costs.length ? costs.reduce((sum, each) => sum + each) : undefined,
  };
}

/** `events` are one step's, and `firstCall` is the number of its first call in the run. */
export function buildStepDetail(events: RunEvent[], firstCall: number, features: readonly Feature[]): StepDetail {
  const reply = events.find(isStep);
  const { parts, model, usage, cost } = reply ?? sumReports(events);
  const calls = callsOf(parts).map(({ id, name, arguments: written }, index): CallDetail => {
    const ref = `c${firstCall + index}`;
    const input = parseCallInput(written);
    const began = events.findLast((event) => event.type === 'tool.started' && event.ref === ref);
    const ended = events.find((event) => event.type === 'tool.finished' && event.ref === ref);
    const result = ended?.type === 'tool.finished' ? ended : undefined;
    return {
      ref,
      id,
      name,
      input,
      line: formatCall(name, input, 200),
      status: result?.status,
      hasStarted: began !== undefined,
      text: result?.text,
      images: result?.images,
      ms: began && ended ? ended.elapsed - began.elapsed : undefined,
    };
  });

  const formatEvent = createTimeline(features);
  const finished = new Set(events.flatMap((event) => (event.type === 'command.finished' ? event.ref : [])));
  const notes = events.flatMap((event): StepNote[] => {
    const { at, seq } = event;
    if (event.type === 'run.started')
      return [{ kind: 'message', from: 'user', text: event.task, images: event.images, at }];
    if (event.type === 'message')
      return [{ kind: 'message', from: event.from, text: event.text, images: event.images, at }];
    if (event.type === 'run.ended') return [{ kind: 'line', text: `Ended as ${event.outcome}. ${event.reason}` }];
    const isShownAbove = startsStep(event) || event.type === 'step.reported' || event.type === 'tool.finished';
    const text = isShownAbove ? undefined : formatEvent(event)?.trim();
    if (!text) return [];
    if (event.type === 'context.compacted')
      return [{ kind: 'compaction', text, seq, at, summary: event.summary?.milestones.join('\n\n') }];
    if (event.type === 'command.started')
      return [{ kind: 'command', text, label: event.label, ref: event.ref, isOver: finished.has(event.ref) }];
    return [{ kind: 'line', text, ...('child' in event && { child: event.child, label: event.label }) }];
  });
  const reasoning = parts.map((part) => (part.type === 'reasoning' ? part.text : '')).join('');
  return { at: events[0]?.at ?? 0, model, usage, cost, reasoning, text: textOf(parts), calls, notes };
}
