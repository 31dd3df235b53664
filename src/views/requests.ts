// The requests of a run, built again from its journal by the function that built them then.
import { compacted, type Entry } from '../core/context.ts';
import type { RunEvent } from '../core/events.ts';
import type { Prompt } from '../core/model.ts';
import { buildPrompt } from '../core/request.ts';
import { applyEvent, emptyState } from '../core/state.ts';
import { fingerprintOf } from '../loop/fingerprint.ts';
import { callLine, inputOf } from './calls.ts';
import { isStep } from './step.ts';

export interface Request extends Prompt {
  model: string;
  /** Whether it has the fingerprint of the one that was sent. */
  isExact: boolean;
}

/** The request that step `wanted` is the reply to. `state` is what came before `events`, and is changed. */
export async function requestFor(
  events: AsyncIterable<RunEvent>,
  wanted: number,
  state = emptyState(),
): Promise<Request | undefined> {
  let request: Request | undefined;
  for await (const event of events) {
    if (state.steps === wanted - 1 && event.type === 'model.asked' && event.purpose === 'step') {
      const prompt = buildPrompt(state, event.model);
      request = { ...prompt, model: event.model, isExact: fingerprintOf(prompt) === event.fingerprint };
    }
    if (state.steps === wanted - 1 && isStep(event)) break;
    applyEvent(state, event);
  }
  return request;
}

/** How many requests for steps are as they were sent, up to the first that is not. */
export async function checkRequests(
  events: AsyncIterable<RunEvent>,
  to = Infinity,
): Promise<{ same: number; differs?: { step: number; seq: number } }> {
  const state = emptyState();
  let same = 0;
  for await (const event of events) {
    if (state.steps >= to) break;
    if (event.type === 'model.asked' && event.purpose === 'step') {
      if (fingerprintOf(buildPrompt(state, event.model)) !== event.fingerprint)
        return { same, differs: { step: state.steps + 1, seq: event.seq } };
      same++;
    }
    applyEvent(state, event);
  }
  return { same };
}

export interface Removal {
  what: string;
  before: string;
  /** Absent if nothing is left of it. */
  after?: string;
}

/** What the compaction with that number took out of the context. */
export async function removedBy(
  events: AsyncIterable<RunEvent>,
  seq: number,
  state = emptyState(),
): Promise<Removal[]> {
  for await (const event of events) {
    if (event.seq === seq && event.type === 'context.compacted') {
      const after = textsOf(compacted(state.context, event, state.requests + 1));
      return [...textsOf(state.context)]
        .map(([key, { what, text }]) => ({ what, before: text, after: after.get(key)?.text }))
        .filter(({ before, after }) => before && !after?.endsWith(before));
    }
    applyEvent(state, event);
  }
  return [];
}

function textsOf(context: readonly Entry[]): Map<string, { what: string; text: string }> {
  return new Map(
    context.flatMap((entry): [string, { what: string; text: string }][] => {
      if (entry.kind === 'message')
        return [[entry.ref || entry.text, { what: `Message from ${entry.from}`, text: entry.text }]];
      const { step, parts, calls } = entry;
      const words = parts.map((part) => (part.type === 'call' ? '' : part.text)).join('');
      return [
        [`s${step}`, { what: `Step ${step}: the model's words`, text: words }],
        ...calls.flatMap(({ ref, name, arguments: written, result }): [string, { what: string; text: string }][] => [
          [`${ref} call`, { what: `Step ${step}: the arguments of ${name}`, text: written }],
          [ref, { what: `Step ${step}: the result of ${callLine(name, inputOf(written))}`, text: result?.text ?? '' }],
        ]),
      ];
    }),
  );
}
