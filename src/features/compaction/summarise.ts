// Having a model summarise steps: after the cached request where that fits, and otherwise in chunks of plain text.

import type { Entry } from '../../core/context.ts';
import type { Host } from '../../core/host.ts';
import { callsOf, type Failure, type Message, type Prompt, textOf } from '../../core/model.ts';
import { buildPrompt } from '../../core/request.ts';
import { servicesOf } from '../../core/services.ts';
import { type RunState, windowOf } from '../../core/state.ts';
import { clip, estimateTokens } from '../../util/text.ts';
import { transcriptOf } from './digest.ts';
import { SUMMARISER } from './prompts.ts';

const MOST_CHUNKS = 12;
const MOST_TRIES = 4;
const LONGEST_WAIT_MS = 60_000;

/** A short answer without the headings is a refusal, a "done", or the words before a call. */
function isUseful(text: string, hasCalls: boolean): boolean {
  if (/^(?:<tool_call>|\{\s*"name")/.test(text)) return false;
  return /^(?:#+ |\*\*|Done\b:)/m.test(text) ? text.length >= 60 : text.length >= 200 && !hasCalls;
}

export interface Order {
  /** Who is asked. */
  model: string;
  /** What is asked for, and at most how many tokens of it. */
  ask: string;
  tokens: number;
  /** The size of the context, or Infinity if it is known not to fit. */
  contextTokens: number;
  /** What to summarise, if it must go as plain text. */
  entries: readonly Entry[];
  /** Whether to wait out a provider that is failing. */
  isUrgent: boolean;
}

/** With neither, the model answered and its answer was of no use. */
export type Written = { text?: string; failure?: Failure };

export async function summarise(run: Readonly<RunState>, host: Host, order: Order): Promise<Written> {
  const window = windowOf(run, order.model, (await servicesOf(host).catalog.model(order.model)).window);

  async function ask(prompt: Prompt, tries = 1): Promise<Written> {
    const result = await host.ask('compact', prompt, order.model);
    if ('failure' in result && result.failure.kind === 'transient' && order.isUrgent && tries < MOST_TRIES) {
      await host.wait(Math.min(result.failure.retryAfterMs ?? 500 * 2 ** tries, LONGEST_WAIT_MS));
      return ask(prompt, tries + 1);
    }
    if ('failure' in result) return result.failure.kind === 'broken-reply' ? {} : { failure: result.failure };
    const text = textOf(result.parts)
      .replace(/^\s*<think>.*?(?:<\/think>|$)/s, '')
      .trim();
    return isUseful(text, callsOf(result.parts).length > 0)
      ? { text: withinTokens(text, Math.min(order.tokens, window * 0.15)) }
      : {};
  }

  if (order.model === run.model && order.contextTokens + order.tokens / 2 < window * 0.95) {
    const prompt = buildPrompt(run, run.model);
    const request: Message = { role: 'user', text: `<compaction>\n${order.ask}\n</compaction>` };
    const written = await ask({ ...prompt, messages: [...prompt.messages, request] });
    if (written.failure?.kind !== 'overflow') return written;
  }

  // This share leaves room for the task, the notes so far, the answer, and a wrong estimate.
  const words = run.context.flatMap((entry) => (entry.kind === 'message' && entry.from === 'user' ? [entry.text] : []));
  const task = `The task, and what else stays in view:\n${withinTokens(
    [
      ...words,
      ...servicesOf(host)
        .catalog.pinned()
        .map(({ text }) => text)
        .reverse(),
    ].join('\n\n'),
    window * 0.1,
  )}`;
  let notes: string | undefined;
  for (const chunk of chunksOf(order.entries.map(transcriptOf), window * 0.6)) {
    const soFar = notes ? [`Your notes on the part before this, which the new ones replace:\n${notes}`] : [];
    const text = [task, ...soFar, `The record of the work:\n${chunk}`, order.ask].join('\n\n').toWellFormed();
    const written = await ask({ system: SUMMARISER, tools: [], messages: [{ role: 'user', text }] });
    // Notes with a part missing would pass for complete.
    if (!written.text) return written;
    notes = written.text;
  }
  return { text: notes };
}

export function withinTokens(text: string, tokens: number): string {
  const estimate = estimateTokens(text);
  return estimate <= tokens ? text : clip(text, Math.floor((text.length * tokens) / estimate));
}

/** Where there would be too many chunks, each piece gives up its end. */
function chunksOf(pieces: string[], tokens: number): string[] {
  const total = pieces.reduce((sum, piece) => sum + estimateTokens(piece), 0);
  const share = Math.min(1, (MOST_CHUNKS * tokens * 0.8) / total);
  const chunks: string[][] = [];
  let room = 0;
  for (const piece of pieces.map((each) => withinTokens(each, Math.min(tokens, estimateTokens(each) * share)))) {
    if (estimateTokens(piece) > room) {
      chunks.push([]);
      room = tokens;
    }
    chunks.at(-1)?.push(piece);
    room -= estimateTokens(piece);
  }
  return chunks.map((chunk) => chunk.join('\n\n'));
}
