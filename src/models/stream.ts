// Gathering a streamed reply, and judging how the stream ended. Only a stream that says it is complete is a reply.
import type { LanguageModelV3FinishReason, LanguageModelV3StreamPart, LanguageModelV3Usage } from '@ai-sdk/provider';
import type { Failure, Part, Signed } from '../core/model.ts';
import { broken } from '../core/reply.ts';
import { failureOf } from './failures.ts';

/** No model's output limit comes near this many characters. A stream that does has run away. */
const LONGEST_REPLY = 4e6;

type Stream = AsyncIterable<LanguageModelV3StreamPart>;
type Progress = (piece: LanguageModelV3StreamPart) => void;

export interface Gathered {
  parts: Part[];
  /** How many characters came, in whole parts or not. */
  length: number;
  usage?: LanguageModelV3Usage;
  failure?: Failure;
}

/** `progress` is called for content only: a server that sends nothing but pings has stalled. */
export async function gather(opening: PromiseLike<{ stream: Stream }>, progress: Progress): Promise<Gathered> {
  const gathered: Gathered = { parts: [], length: 0 };
  const failure = await Promise.resolve(opening)
    .then(({ stream }) => read(stream, gathered, progress))
    .catch(failureOf);
  return { ...gathered, failure };
}

async function read(stream: Stream, gathered: Gathered, progress: Progress): Promise<Failure | undefined> {
  const { parts } = gathered;
  const open = new Map<string, Part & { text: string }>();
  const unfinishedCalls = new Set<string>();
  let failure: Failure | undefined;

  for await (const piece of stream) {
    if ('delta' in piece && piece.delta) {
      progress(piece);
      gathered.length += piece.delta.length;
      if (gathered.length > LONGEST_REPLY) return broken('cut-off', 'The reply would not end.').failure;
    }
    switch (piece.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end': {
        const type = piece.type.startsWith('text') ? 'text' : 'reasoning';
        const key = `${type} ${piece.id}`;
        const part = open.get(key) ?? { type, text: '' };
        if (!open.has(key)) parts.push(part);
        if ('delta' in piece) part.text += piece.delta;
        if (piece.providerMetadata) part.signed = merged(part.signed, piece.providerMetadata);
        if (piece.type.endsWith('end')) open.delete(key);
        else open.set(key, part);
        if (piece.type === 'reasoning-end') progress(piece);
        break;
      }
      case 'tool-input-start':
        unfinishedCalls.add(piece.id);
        break;
      case 'tool-call':
        unfinishedCalls.delete(piece.toolCallId);
        parts.push({
          type: 'call',
          id: piece.toolCallId,
          name: piece.toolName,
          arguments: piece.input,
          signed: piece.providerMetadata,
        });
        progress(piece);
        break;
      case 'error':
        failure ??= failureOf(piece.error);
        break;
      case 'finish': {
        // What a dialect keeps under `reply` belongs to the reply as a whole.
        const reply = piece.providerMetadata?.reply;
        if (reply) parts.unshift({ type: 'reasoning', text: '', signed: { reply } });
        failure ??= failureAtEnd(piece.finishReason);
        if (unfinishedCalls.size) failure ??= broken('cut-off', 'A call was begun and not finished.').failure;
        gathered.usage = piece.usage;
        return failure;
      }
    }
  }
  return failure ?? ENDED_EARLY;
}

const ENDED_EARLY: Failure = { kind: 'transient', message: 'The stream ended before the reply did.' };

function merged(old: Signed | undefined, added: Signed): Signed {
  const both = Object.entries(added).map(([provider, fields]) => [provider, { ...old?.[provider], ...fields }]);
  return { ...old, ...Object.fromEntries(both) };
}

function failureAtEnd({ unified, raw }: LanguageModelV3FinishReason): Failure | undefined {
  if (raw === 'model_context_window_exceeded')
    return { kind: 'overflow', message: 'The reply filled the context window.' };
  if (/MALFORMED|UNEXPECTED_TOOL_CALL|schema_enforcement/.test(raw ?? '')) {
    return broken('malformed', `The provider could not read a call of the reply (${raw}).`).failure;
  }
  if (unified === 'length') return broken('cut-off', 'The reply reached the output limit.').failure;
  if (unified === 'content-filter') return { kind: 'refused', message: `The provider refused to answer (${raw}).` };
  const isComplete = unified === 'stop' || unified === 'tool-calls' || /^(?:eos|end|stop)/i.test(raw ?? '');
  if (isComplete && raw !== 'pause_turn') return undefined;
  return raw ? { kind: 'transient', message: `The provider broke the reply off (${raw}).` } : ENDED_EARLY;
}
