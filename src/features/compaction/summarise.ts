// Has a model summarise steps: at the end of the cached request if that fits, and otherwise in chunks of plain text.

import type { ContextEntry } from '../../core/context.ts';
import type { Host } from '../../core/host.ts';
import { callsOf, type Failure, type Message, type Prompt, textOf } from '../../core/model.ts';
import { buildPrompt } from '../../core/request.ts';
import { servicesOf } from '../../core/services.ts';
import { type RunState, windowOf } from '../../core/state.ts';
import { estimateTokens } from '../../util/text.ts';
import { SUMMARISER_SYSTEM_PROMPT } from './prompts.ts';
import { clipToTokens } from './token-count.ts';
import { formatEntry } from './transcript.ts';

const MAX_CHUNKS = 12;
const MAX_ATTEMPTS = 4;
const MAX_WAIT_MS = 60_000;
/**
 * A chunk's share of the context window. It leaves room for the task, the notes so far, the reply and a wrong estimate.
 */
const CHUNK_SHARE = 0.6;

interface SummaryRequest {
  /** The model that writes the summary. */
  model: string;
  instruction: string;
  maxTokens: number;
  /** The size of the context, or Infinity if it is known not to fit. */
  contextTokens: number;
  /** What to summarise, if it must be sent as plain text. */
  entries: readonly ContextEntry[];
  /** Whether to wait and try again after a transient failure. */
  isUrgent: boolean;
}

/** If both are absent, the model replied, but not with a usable summary. */
type SummaryResult = { text?: string; failure?: Failure };

export async function summarise(run: Readonly<RunState>, host: Host, request: SummaryRequest): Promise<SummaryResult> {
  const { catalog } = servicesOf(host);
  const window = windowOf(run, request.model, (await catalog.model(request.model)).window);

  async function ask(prompt: Prompt, attempt = 1): Promise<SummaryResult> {
    const reply = await host.ask('compact', prompt, request.model);
    if ('failure' in reply) {
      const { failure } = reply;
      if (failure.kind === 'transient' && request.isUrgent && attempt < MAX_ATTEMPTS) {
        await host.wait(Math.min(failure.retryAfterMs ?? 500 * 2 ** attempt, MAX_WAIT_MS));
        return ask(prompt, attempt + 1);
      }
      return failure.kind === 'broken-reply' ? {} : { failure };
    }
    const text = textOf(reply.parts)
      .replace(/^\s*<think>.*?(?:<\/think>|$)/s, '')
      .trim();
    if (!looksLikeSummary(text, callsOf(reply.parts).length > 0)) return {};
    return { text: clipToTokens(text, Math.min(request.maxTokens, window * 0.15)) };
  }

  if (request.model === run.model && request.contextTokens + request.maxTokens / 2 < window * 0.95) {
    const prompt = buildPrompt(run, run.model);
    const instruction: Message = { role: 'user', text: `<compaction>\n${request.instruction}\n</compaction>` };
    const result = await ask({ ...prompt, messages: [...prompt.messages, instruction] });
    if (result.failure?.kind !== 'overflow') return result;
  }

  const userTexts = run.context.flatMap((entry) =>
    entry.kind === 'message' && entry.from === 'user' ? [entry.text] : [],
  );
  const pinnedTexts = catalog.pinned().map(({ text }) => text);
  const background = clipToTokens([...userTexts, ...pinnedTexts.toReversed()].join('\n\n'), window * 0.1);
  const task = `The task, and what else stays in view:\n${background}`;
  let notes: string | undefined;
  for (const chunk of packIntoChunks(request.entries.map(formatEntry), window * CHUNK_SHARE)) {
    const soFar = notes ? [`Your notes on the part before this, which the new ones replace:\n${notes}`] : [];
    const text = [task, ...soFar, `The record of the work:\n${chunk}`, request.instruction].join('\n\n').toWellFormed();
    const result = await ask({ system: SUMMARISER_SYSTEM_PROMPT, tools: [], messages: [{ role: 'user', text }] });
    // Notes that skip a chunk would be taken for complete, so one failure fails the whole summary.
    if (!result.text) return result;
    notes = result.text;
  }
  return { text: notes };
}

/** A short reply without headings is a refusal, a "done", or the sentence before a tool call. */
function looksLikeSummary(text: string, hasCalls: boolean): boolean {
  const isToolCall = /^(?:<tool_call>|\{\s*"name")/.test(text);
  if (isToolCall) return false;
  const hasHeadings = /^(?:#+ |\*\*|Done\b:)/m.test(text);
  return hasHeadings ? text.length >= 60 : text.length >= 200 && !hasCalls;
}

/** If there would be too many chunks, every text is clipped by the same proportion. */
function packIntoChunks(texts: string[], chunkTokens: number): string[] {
  const totalTokens = texts.reduce((sum, text) => sum + estimateTokens(text), 0);
  const keptShare = Math.min(1, (MAX_CHUNKS * chunkTokens * 0.8) / totalTokens);
  const chunks: string[][] = [];
  let tokensLeft = 0;
  for (const text of texts) {
    const clipped = clipToTokens(text, Math.min(chunkTokens, estimateTokens(text) * keptShare));
    if (estimateTokens(clipped) > tokensLeft) {
      chunks.push([]);
      tokensLeft = chunkTokens;
    }
    chunks.at(-1)?.push(clipped);
    tokensLeft -= estimateTokens(clipped);
  }
  return chunks.map((chunk) => chunk.join('\n\n'));
}
