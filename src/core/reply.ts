// Decides whether a reply is complete enough to act on, and extracts tool calls that were written into its text.
import { isObject, type Json, parseLooseJson } from '../util/json.ts';
import { stringifyExactly, wrapLargeIntegers } from '../util/large-integers.ts';
import { type CallPart, callsOf, type Failure, type MalformedReply, type ReplyPart, textOf } from './model.ts';

type ParsedReply = { parts: ReplyPart[] } | { failure: Failure };

export const brokenReply = (flaw: MalformedReply, message: string): { failure: Failure } => ({
  failure: { kind: 'broken-reply', flaw, message },
});

export function readReply(parts: ReplyPart[], isTool: (name: string) => boolean): ParsedReply {
  const calls = callsOf(parts);
  if (calls.some(stopsShort)) return brokenReply('cut-off', 'The arguments of a call stop short.');
  if (calls.length) return { parts };

  const text = withoutThoughts(textOf(parts));
  if (!text) return brokenReply('empty', 'The reply was empty.');

  if (/^<(?:tool_response|tools)>/.test(text))
    return brokenReply('markup', "The reply is the chat template's markup, not an answer.");
  const written = taggedCalls(text) ?? bareCalls(text, isTool);
  if (!written) return { parts };
  if (!written.calls.length) return brokenReply('call-in-text', 'A call was written as text, with no single reading.');
  const reasoning = parts.filter((part) => part.type === 'reasoning');
  return { parts: [...reasoning, { type: 'text', text: written.prose }, ...written.calls] };
}

function stopsShort(call: CallPart): boolean {
  const read = parseLooseJson(call.arguments);
  return 'problem' in read && read.unfinished;
}

/** Servers without a reasoning parser leave the model's thoughts in the text. Thoughts alone are no answer. */
const withoutThoughts = (text: string): string => text.replace(/^\s*<think>.*?(?:<\/think>|$)/s, '').trim();

/** An empty `calls` means that the text attempts a call which cannot be read with certainty. */
type CallsInText = { prose: string; calls: CallPart[] };

/** The markup of chat templates: `<tool_call>{…}</tool_call>` and `<function=NAME><parameter=KEY>…`. */
function taggedCalls(text: string): CallsInText | undefined {
  const start = text.search(
    /(?<!`)(?:<tool_call>|<function=|<function_calls>|<invoke name=|\[TOOL_CALLS\]|<[|｜]tool[_▁]call)/,
  );
  const prose = text.slice(0, start);
  const isQuoted = prose.split('```').length % 2 === 0;
  if (start < 0 || isQuoted) return undefined;

  const calls: CallPart[] = [];
  let read = start;
  const blocks = /(?:<tool_call>(.*?)<\/tool_call>|(<function=.*?<\/function>))\s*/gsy;
  for (const [whole, wrapped, bare] of text.slice(start).matchAll(blocks)) {
    const body = (wrapped ?? bare ?? '').trim();
    const found = body.startsWith('<') ? markupCall(body) : jsonCalls(body);
    if (!found.length) break;
    calls.push(...found);
    read += whole.length;
  }
  return { prose: prose.trim(), calls: read === text.length ? calls : [] };
}

function markupCall(body: string): CallPart[] {
  const [, name, inside = ''] = /^<function=([^>]+)>(.*)<\/function>$/s.exec(body) ?? [];
  if (!name) return [];
  if (inside.trim().startsWith('{')) return [{ type: 'call', id: '', name, arguments: inside }];
  const pairs = [...inside.matchAll(/\s*<parameter=([^>]+)>\n?(.*?)\n?<\/parameter>/gsy)];
  if (pairs.reduce((length, [whole]) => length + whole.length, 0) < inside.trimEnd().length) return [];
  const input = Object.fromEntries(pairs.map(([, key, value]) => [key, value]));
  return [{ type: 'call', id: '', name, arguments: JSON.stringify(input) }];
}

/** A reply that is nothing but a call in JSON is that call. Within prose it may be an example, so the model is asked again. */
function bareCalls(text: string, isTool: (name: string) => boolean): CallsInText | undefined {
  const isCalls = (calls: CallPart[]): boolean => calls.length > 0 && calls.every(({ name }) => isTool(name));
  const whole = jsonCalls(text);
  if (isCalls(whole)) return { prose: '', calls: whole };

  const named = /(?:^|\n|```\w*\s*)\{\s*"name":\s*"([^"]{1,64})",\s*"(?:arguments|parameters)":/g;
  const isAttempt = [...text.matchAll(named)].some(([, name = '']) => isTool(name));
  return isAttempt ? { prose: text, calls: [] } : undefined;
}

function jsonCalls(text: string): CallPart[] {
  const read = parseLooseJson(wrapLargeIntegers(text));
  if (!('value' in read)) return [];
  const calls = (Array.isArray(read.value) ? read.value : [read.value]).map(jsonCall);
  return calls.every((call) => call !== undefined) ? calls : [];
}

function jsonCall(value: Json): CallPart | undefined {
  if (!isObject(value)) return undefined;
  const call = isObject(value.function) ? value.function : value;
  const name = call.name ?? call.tool;
  const input = call.arguments ?? call.parameters ?? call.input ?? call.args;
  if (typeof name !== 'string' || input === undefined) return undefined;
  return { type: 'call', id: '', name, arguments: typeof input === 'string' ? input : stringifyExactly(input) };
}
