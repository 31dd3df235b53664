// Collects a streamed reply, and classifies how the stream ended. A stream that does not report a normal finish has
// failed.
import type { LanguageModelV3FinishReason, LanguageModelV3StreamPart, LanguageModelV3Usage } from '@ai-sdk/provider';
import type { Failure, ProviderData, ReplyPart } from '../core/model.ts';
import { brokenReply } from '../core/reply.ts';
import { unwrapLargeIntegers } from '../util/large-integers.ts';
import { classifyError } from './failures.ts';
import { withoutRepeats } from './replies/call-arguments.ts';

/** No model's output limit comes near this, so a longer stream is a runaway. */
const MAX_REPLY_CHARS = 4e6;

type SdkStream = AsyncIterable<LanguageModelV3StreamPart>;
type ProgressListener = (chunk: LanguageModelV3StreamPart) => void;

export interface StreamedReply {
  parts: ReplyPart[];
  /** The number of characters received, including those of unfinished parts. */
  charCount: number;
  /** The provider began to answer, so it bills the prompt even if nothing more arrives. */
  wasAccepted?: boolean;
  usage?: LanguageModelV3Usage;
  failure?: Failure;
}

/** `onProgress` is called for content only: a server that sends nothing but pings has stalled. */
export async function collectStream(
  response: PromiseLike<{ stream: SdkStream }>,
  onProgress: ProgressListener,
): Promise<StreamedReply> {
  const streamed: StreamedReply = { parts: [], charCount: 0 };
  try {
    const { stream } = await response;
    streamed.wasAccepted = true;
    streamed.failure = await readChunks(stream, streamed, onProgress);
  } catch (error) {
    streamed.failure = classifyError(error);
  }
  return streamed;
}

/** Fills `streamed` as the chunks arrive, so that what came before an error is still counted. */
async function readChunks(
  stream: SdkStream,
  streamed: StreamedReply,
  onProgress: ProgressListener,
): Promise<Failure | undefined> {
  const { parts } = streamed;
  const openParts = new Map<string, ReplyPart & { text: string }>();
  /** The fragments of each call's arguments, by its id. */
  const unfinishedCalls = new Map<string, string[]>();
  let failure: Failure | undefined;

  for await (const chunk of stream) {
    if ('delta' in chunk && chunk.delta) {
      onProgress(chunk);
      streamed.charCount += chunk.delta.length;
      if (streamed.charCount > MAX_REPLY_CHARS) return brokenReply('cut-off', 'The reply would not end.').failure;
    }
    switch (chunk.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end': {
        const type = chunk.type.startsWith('text') ? 'text' : 'reasoning';
        const key = `${type} ${chunk.id}`;
        const part = openParts.get(key) ?? { type, text: '' };
        if (!openParts.has(key)) parts.push(part);
        if ('delta' in chunk) part.text += chunk.delta;
        if (chunk.providerMetadata) part.signed = mergeSigned(part.signed, chunk.providerMetadata);
        if (chunk.type.endsWith('end')) openParts.delete(key);
        else openParts.set(key, part);
        if (chunk.type === 'reasoning-end') onProgress(chunk);
        break;
      }
      case 'tool-input-start':
        unfinishedCalls.set(chunk.id, []);
        break;
      case 'tool-input-delta':
        if (chunk.delta) unfinishedCalls.get(chunk.id)?.push(chunk.delta);
        break;
      case 'tool-call':
        parts.push({
          type: 'call',
          id: chunk.toolCallId,
          name: chunk.toolName,
          arguments: unwrapLargeIntegers(withoutRepeats(chunk.input, unfinishedCalls.get(chunk.toolCallId) ?? [])),
          signed: chunk.providerMetadata,
        });
        unfinishedCalls.delete(chunk.toolCallId);
        onProgress(chunk);
        break;
      case 'error':
        failure ??= classifyError(chunk.error);
        break;
      case 'finish': {
        // Metadata that an adapter keeps under `reply` belongs to the whole reply. An empty reasoning part carries it.
        const reply = chunk.providerMetadata?.reply;
        if (reply) parts.unshift({ type: 'reasoning', text: '', signed: { reply } });
        failure ??= classifyFinishReason(chunk.finishReason);
        if (unfinishedCalls.size) failure ??= brokenReply('cut-off', 'A call was begun and not finished.').failure;
        streamed.usage = chunk.usage;
        return failure;
      }
    }
  }
  return failure ?? ENDED_EARLY;
}

const ENDED_EARLY: Failure = { kind: 'transient', message: 'The stream ended before the reply did.' };

function mergeSigned(old: ProviderData | undefined, added: ProviderData): ProviderData {
  const both = Object.entries(added).map(([provider, fields]) => [provider, { ...old?.[provider], ...fields }]);
  return { ...old, ...Object.fromEntries(both) };
}

function classifyFinishReason({ unified, raw }: LanguageModelV3FinishReason): Failure | undefined {
  if (raw === 'model_context_window_exceeded')
    return { kind: 'overflow', message: 'The reply filled the context window.' };
  if (/MALFORMED|UNEXPECTED_TOOL_CALL|schema_enforcement/i.test(raw ?? '')) {
    return brokenReply('malformed', `The provider could not read a call of the reply (${raw}).`).failure;
  }
  if (raw === 'RECITATION')
    return brokenReply('filtered', 'The provider stopped the reply for reciting a known text.').failure;
  if (unified === 'length') return brokenReply('cut-off', 'The reply reached the output limit.').failure;
  if (unified === 'content-filter') return { kind: 'refused', message: `The provider refused to answer (${raw}).` };
  const isComplete = unified === 'stop' || unified === 'tool-calls' || /^(?:eos|end|stop)/i.test(raw ?? '');
  if (isComplete && raw !== 'pause_turn') return undefined;
  return raw ? { kind: 'transient', message: `The provider broke the reply off (${raw}).` } : ENDED_EARLY;
}
