// The reply of Chat Completions, as its many servers send it.
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import type { EventNormalizer, ReplyFormat } from './format.ts';
import { InStreamError } from './normalize.ts';

const NORMAL_FINISH = /^(?:stop|end|eos|complete|finish|tool_?(?:call|use)|function_call)/i;
const CUT_OFF_FINISH = /^(?:max_(?:output_)?tokens|(?:model_)?length)$/i;

export const chatReplies: ReplyFormat = {
  toEvents: (reply) => (isObject(firstChoice(reply).message) ? [reply, { choices: [], usage: {} }] : undefined),
  createNormalizer,
};

function firstChoice({ choices }: JsonObject): JsonObject {
  const [choice] = Array.isArray(choices) ? choices : [];
  return isObject(choice) ? choice : {};
}

/** The finish reason and the usage are gathered from wherever they appear, and sent once, at the end. */
function createNormalizer(): EventNormalizer {
  const normalizeCall = createCallNormalizer();
  const usage: JsonObject = {};
  let finishReason: string | undefined;
  let hasContent = false;
  let endsWithUsage = false;

  return {
    normalize(chunk) {
      const choice = firstChoice(chunk);
      if (choice.error) throw new InStreamError({ error: choice.error });
      const usages = [chunk.usage, choice.usage, isObject(chunk.x_groq) ? chunk.x_groq.usage : null].filter(isObject);
      if (!('choices' in chunk) && !usages.length) return undefined;
      for (const fields of usages) addUsage(usage, fields);

      // A reason such as `length` stands, even if a gateway adds a `stop` of its own.
      if (!finishReason || finishReason === 'stop') finishReason = standardReason(choice.finish_reason) ?? finishReason;

      // Some servers repeat the whole message in the last chunk. It counts only if nothing was streamed.
      const given =
        (!hasContent && isObject(choice.message) && !hasAnyContent(choice.delta) && choice.message) || choice.delta;
      const { role: _, tool_calls, function_call, ...delta } = isObject(given) ? given : {};
      for (const field of ['reasoning', 'reasoning_content'])
        if (!delta[field] || typeof delta[field] !== 'string') delete delta[field];
      const calls = Array.isArray(tool_calls) ? tool_calls.filter(isObject) : [];
      if (isObject(function_call) && !calls.length) calls.push({ index: 0, function: function_call });
      hasContent ||= hasAnyContent(given);
      endsWithUsage = hasContent && usages.length > 0 && !Object.keys(choice).length;
      return [{ choices: [{ delta: { ...delta, tool_calls: calls.map(normalizeCall) } }] }];
    },
    state: () => (finishReason || endsWithUsage ? 'complete' : 'open'),
    closingEvents(sawDone) {
      const isComplete = finishReason || endsWithUsage || (sawDone && hasContent);
      return isComplete ? [{ choices: [{ finish_reason: finishReason ?? 'stop' }], usage }] : [];
    },
  };
}

/** Gateways pass on the words of the API behind them. DashScope writes "null" until the reply ends. */
function standardReason(reason: Json | undefined): string | undefined {
  if (typeof reason !== 'string' || !reason || reason === 'null') return undefined;
  if (NORMAL_FINISH.test(reason)) return 'stop';
  return CUT_OFF_FINISH.test(reason) ? 'length' : reason;
}

function hasAnyContent(delta: Json | undefined): boolean {
  if (!isObject(delta)) return false;
  const hasCalls = Array.isArray(delta.tool_calls) && delta.tool_calls.length > 0;
  return hasCalls || Boolean(delta.content || delta.function_call || delta.reasoning_content || delta.reasoning);
}

/** A later chunk's zero or null does not replace a count. Counts in quotes become numbers. */
function addUsage(usage: JsonObject, fields: JsonObject): void {
  for (const [name, value] of Object.entries(fields)) {
    if (name === '__proto__') continue;
    if (isObject(value)) {
      const details = isObject(usage[name]) ? usage[name] : {};
      addUsage(details, value);
      usage[name] = details;
    } else if (Number(value) > 0) usage[name] = Number(value);
  }
}

/** Returns a function that gives each fragment of a call an index, and its arguments as text. */
function createCallNormalizer(): (fragment: JsonObject) => JsonObject {
  const indexById = new Map<string, number>();
  const sentByCall = new Map<number, { id: string; name: Json | undefined; text: string }>();
  let lastIndex = -1;
  let callCount = 0;

  function indexOf(given: Json | undefined, id: string, name: Json | undefined, text: string): number {
    if (typeof given === 'number') return given;
    const known = indexById.get(id);
    if (known !== undefined) return known;
    // Some servers repeat the name in each fragment, so without an id only the start of an object begins a call.
    const beginsCall = id ? Boolean(name) : Boolean(name) && /^\s*(?:\{|$)/.test(text);
    return beginsCall || lastIndex < 0 ? callCount : lastIndex;
  }

  return (fragment) => {
    const { name, arguments: written } = isObject(fragment.function) ? fragment.function : {};
    const id = String(fragment.id ?? '');
    const text = typeof written === 'string' ? written : written ? JSON.stringify(written) : '';
    lastIndex = indexOf(fragment.index, id, name, text);
    callCount = Math.max(callCount, lastIndex + 1);
    if (id) indexById.set(id, lastIndex);

    // With its name, a call that comes again would be taken for a second one, and run twice. Without, the repeated
    // arguments are joined, and call-arguments.ts undoes that.
    const earlier = sentByCall.get(lastIndex);
    const sent = earlier && (!id || id === earlier.id) ? earlier : { id, name, text: '' };
    const isRepeat = id && sent.text && name === sent.name && (sent.text === '{}' || text.startsWith(sent.text));
    sentByCall.set(lastIndex, { ...sent, text: isRepeat ? text : sent.text + text });
    return {
      ...fragment,
      index: lastIndex,
      id: id || undefined,
      function: { name: (!isRepeat && name) || undefined, arguments: text },
    };
  };
}
