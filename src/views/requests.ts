// Rebuilds a run's model requests from its journal, with the function that built the originals.
import { applyCompaction, type ContextEntry } from '../core/context.ts';
import type { RunEvent } from '../core/events.ts';
import type { Prompt } from '../core/model.ts';
import { buildPrompt } from '../core/request.ts';
import { applyEvent, emptyState } from '../core/state.ts';
import { fingerprintOf } from '../loop/fingerprint.ts';
import { formatCall, parseCallInput } from './calls.ts';
import { isStep } from './step.ts';

export interface RebuiltRequest extends Prompt {
  model: string;
  /** Whether the rebuilt request has the same fingerprint as the one that was sent. */
  isExact: boolean;
}

/** Rebuilds the request for step `stepNumber`. `state` is the state before `events`, and is mutated. */
export async function rebuildRequest(
  events: AsyncIterable<RunEvent>,
  stepNumber: number,
  state = emptyState(),
): Promise<RebuiltRequest | undefined> {
  let request: RebuiltRequest | undefined;
  for await (const event of events) {
    if (state.steps === stepNumber - 1 && event.type === 'model.asked' && event.purpose === 'step') {
      const prompt = buildPrompt(state, event.model);
      request = { ...prompt, model: event.model, isExact: fingerprintOf(prompt) === event.fingerprint };
    }
    if (state.steps === stepNumber - 1 && isStep(event)) break;
    applyEvent(state, event);
  }
  return request;
}

/** Counts the step requests that rebuild exactly as they were sent, and stops at the first that does not. */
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

export interface CompactionRemoval {
  what: string;
  before: string;
  /** Absent if the text was removed entirely. */
  after?: string;
}

/** What the compaction event with the number `seq` removed from the context. */
export async function findCompactionRemovals(
  events: AsyncIterable<RunEvent>,
  seq: number,
  state = emptyState(),
): Promise<CompactionRemoval[]> {
  for await (const event of events) {
    if (event.seq === seq && event.type === 'context.compacted') {
      const after = contextTexts(applyCompaction(state.context, event, state.requests + 1));
      return [...contextTexts(state.context)]
        .map(([key, { what, text }]) => ({ what, before: text, after: after.get(key)?.text }))
        .filter(({ before, after }) => before && !after?.endsWith(before));
    }
    applyEvent(state, event);
  }
  return [];
}

/** Each text in the context with a description, under a key that is the same before and after a compaction. */
function contextTexts(context: readonly ContextEntry[]): Map<string, { what: string; text: string }> {
  const texts = new Map<string, { what: string; text: string }>();
  for (const entry of context) {
    if (entry.kind === 'message') {
      texts.set(entry.ref || entry.text, { what: `Message from ${entry.from}`, text: entry.text });
      continue;
    }
    const { step, parts, calls } = entry;
    const text = parts.map((part) => (part.type === 'call' ? '' : part.text)).join('');
    texts.set(`s${step}`, { what: `Step ${step}: the model's words`, text });
    for (const { ref, name, arguments: json, result } of calls) {
      texts.set(`${ref} call`, { what: `Step ${step}: the arguments of ${name}`, text: json });
      texts.set(ref, {
        what: `Step ${step}: the result of ${formatCall(name, parseCallInput(json))}`,
        text: result?.text ?? '',
      });
    }
  }
  return texts;
}
