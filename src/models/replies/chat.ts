// The reply of Chat Completions, as its many servers send it.
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import type { EventNormalizer, ReplyFormat } from './format.ts';

const NORMAL_FINISH = /^(?:stop|tool_calls|function_call)$/;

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
      const usages = [chunk.usage, choice.usage, isObject(chunk.x_groq) ? chunk.x_groq.usage : null].filter(isObject);
      if (!('choices' in chunk) && !usages.length) return undefined;
      for (const fields of usages) addUsage(usage, fields);

      // A reason such as `length` stands, even if a gateway adds a `stop` of its own.
      const reason = choice.finish_reason;
      if (typeof reason === 'string' && reason && NORMAL_FINISH.test(finishReason ?? 'stop')) finishReason = reason;

      // Some servers repeat the whole message in the last chunk. It counts only if nothing was streamed.
      const given =
        (!hasContent && isObject(choice.message) && !hasAnyContent(choice.delta) && choice.message) || choice.delta;
      const { role: _, tool_calls, function_call, ...delta } = isObject(given) ? given : {};
      const calls = Array.isArray(tool_calls) ? tool_calls.filter(isObject) : [];
      if (isObject(function_call) && !calls.length) calls.push({ index: 0, function: function_call });
      hasContent ||= hasAnyContent(given);
      endsWithUsage = hasContent && usages.length > 0 && !Object.keys(choice).length;
      return { choices: [{ delta: { ...delta, tool_calls: calls.map(normalizeCall) } }] };
    },
    state: () => (finishReason || endsWithUsage ? 'complete' : 'open'),
    closingEvents(sawDone) {
      const isComplete = finishReason || endsWithUsage || (sawDone && hasContent);
      return isComplete ? [{ choices: [{ finish_reason: finishReason ?? 'stop' }], usage }] : [];
    },
  };
}

function hasAnyContent(delta: Json | undefined): boolean {
  if (!isObject(delta)) return false;
  const hasCalls = Array.isArray(delta.tool_calls) && delta.tool_calls.length > 0;
  return hasCalls || Boolean(delta.content || delta.function_call || delta.reasoning_content || delta.reasoning);
}

/** A later chunk's zero or null does not replace a count. Counts in quotes become numbers. */
function addUsage(usage: JsonObject, fields: JsonObject): void {
  for (const [name, value] of Object.entries(fields)) {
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
    return {
      ...fragment,
      index: lastIndex,
      id: id || undefined,
      function: { name: name || undefined, arguments: text },
    };
  };
}
