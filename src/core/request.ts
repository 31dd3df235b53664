// The one place where a run's context becomes a request.
//
// Whatever the journal holds, the result has every call answered, unique ids, legal names, JSON objects for arguments,
// and no empty or ill-formed text. Each entry is rendered from itself and what stands before it, never from what comes
// after, so a request begins with the whole of the one before and the provider's cache holds. Only a compaction
// changes what has been sent.

import { isObject, parseJson, parseLooseJson } from '../util/json.ts';
import { clip, estimateTokens } from '../util/text.ts';
import type { MessageEntry, StepEntry } from './context.ts';
import { type CallPart, callsOf, type Message, type Prompt, type ReplyPart } from './model.ts';
import type { RunState } from './state.ts';

type PromptSource = Pick<RunState, 'system' | 'tools' | 'context'> & Partial<Pick<RunState, 'settings'>>;

export function buildPrompt({ system, tools, context, settings }: Readonly<PromptSource>, model: string): Prompt {
  const messages: Message[] = [];
  const usedIds = new Set<string>();
  let together: MessageEntry[] = [];
  for (const [index, entry] of context.entries()) {
    if (entry.kind === 'step') {
      messages.push(...stepMessages(entry, entry.model === model, usedIds));
      continue;
    }
    together.push(entry);
    const next = context[index + 1];
    if (next?.kind === 'message' && next.request === entry.request) continue;
    messages.push(userMessage(together, settings?.notes === 'plain'));
    together = [];
  }
  return { system: system.toWellFormed(), tools, messages };
}

/** What was said between two requests is one message: the harness's notes in tags, and the user's words last. */
function userMessage(entries: MessageEntry[], isPlain: boolean): Message {
  const notes = entries
    .filter(({ from }) => from !== 'user')
    .map(({ from, text }) => (isPlain ? `[${from}]\n${text}` : `<${from}>\n${text}\n</${from}>`));
  const words = entries.filter(({ from }) => from === 'user').map(({ text }) => text);
  const images = entries.flatMap((entry) => entry.images ?? []);
  return { role: 'user', text: nonEmpty([...notes, ...words].join('\n\n')), ...(images.length > 0 && { images }) };
}

function stepMessages(entry: StepEntry, isOwn: boolean, usedIds: Set<string>): Message[] {
  let calls = 0;
  const parts = entry.parts.flatMap((part): ReplyPart[] => {
    const signed = isOwn ? part.signed : undefined;
    if (part.type === 'call') {
      const id = uniqueId(part, isOwn, usedIds);
      const written = entry.calls[calls++]?.arguments ?? part.arguments;
      return [{ type: 'call', id, name: legalName(part.name), arguments: legalArguments(written), signed }];
    }
    const isSent = part.type === 'reasoning' ? isOwn : part.text.trim() !== '';
    return isSent ? [{ type: part.type, text: part.text.toWellFormed(), signed }] : [];
  });
  if (parts.every((part) => part.type === 'reasoning')) parts.push({ type: 'text', text: nonEmpty('') });

  const results = callsOf(parts).map(({ id, name }, index): Message => {
    const { status, text, images = [] } = entry.calls[index]?.result ?? { status: 'error', text: 'It was not run.' };
    return { role: 'tool', id, name, text: nonEmpty(text), isError: status !== 'ok', images };
  });
  return [{ role: 'assistant', parts, isRebased: entry.isRebased }, ...results];
}

/** Some providers need their own ids back, however odd. Another model's id must suit every provider. */
function uniqueId(call: CallPart, isOwn: boolean, used: Set<string>): string {
  const isLegal = isOwn ? call.id.trim() !== '' && call.id.isWellFormed() : /^[\w-]{1,40}$/.test(call.id);
  let id = isLegal ? call.id : '';
  for (let number = used.size + 1; !id || used.has(id); number++) id = `call_r${number}`;
  used.add(id);
  return id;
}

const legalName = (name: string): string =>
  name
    .replace(/[^\w-]/g, '_')
    .replace(/^(?![a-z_])/i, '_')
    .slice(0, 64);

function legalArguments(written: string): string {
  // An escaped surrogate may be a lone one, which only rewriting the JSON can fix.
  if (!/\\ud[89a-f]/i.test(written) && isObject(parseJson(written))) return written.toWellFormed();
  const read = parseLooseJson(written.trim() || '{}');
  const value = 'value' in read && isObject(read.value) ? read.value : { unreadable: clip(written, 500) };
  const loneSurrogates = /\\\\|\\ud[89a-f]../g;
  return JSON.stringify(value).replace(loneSurrogates, (found) => (found === '\\\\' ? found : '\ufffd'));
}

const nonEmpty = (text: string): string => (text.trim() ? text.toWellFormed() : '(empty)');

export const TOKENS_FOR_AN_IMAGE = 1500;

export function estimatePrompt({ system, tools, messages }: Prompt): number {
  const fixed = estimateTokens(system) + estimateTokens(JSON.stringify(tools));
  return messages.reduce((sum, message) => sum + 4 + estimateMessage(message), fixed);
}

export function estimateMessage(message: Message): number {
  if (message.role !== 'assistant')
    return estimateTokens(message.text) + (message.images?.length ?? 0) * TOKENS_FOR_AN_IMAGE;
  const texts = message.parts.map((part) => (part.type === 'call' ? part.name + part.arguments : part.text));
  return estimateTokens(texts.join(''));
}
