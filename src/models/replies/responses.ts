// The reply of OpenAI's Responses API.
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import type { EventNormalizer, ReplyFormat } from './format.ts';
import { createItemTracker } from './responses-items.ts';
import { convertUsage } from './usage.ts';

const LAST_EVENT_TYPE = /^response\.(?:completed|incomplete|failed)$/;

export const responsesReplies: ReplyFormat = {
  toEvents(response) {
    if (!Array.isArray(response.output) || response.error) return undefined;
    const isPending = response.status === 'queued' || response.status === 'in_progress';
    return [{ type: isPending ? 'response.failed' : 'response.completed', response }];
  },
  createNormalizer,
};

function createNormalizer(): EventNormalizer {
  const items = createItemTracker();
  let isClosed = false;
  return {
    normalize(event) {
      const type = String(event.type);
      if (!type.startsWith('response.')) return undefined;
      // This event holds nothing of use, and the SDK rejects it if a field is missing.
      if (type === 'response.created') return [];
      if (!LAST_EVENT_TYPE.test(type)) return items.normalize(event);
      isClosed = true;
      const response = isObject(event.response) ? event.response : {};
      const last = lastEvent(type, response);
      const output = Array.isArray(response.output) ? response.output.filter(isObject) : [];
      return last.type === 'response.completed' ? [...items.finish(output), last] : [last];
    },
    state: () => (isClosed ? 'closed' : 'open'),
    closingEvents: (sawDone) => (!isClosed && sawDone && items.areDone() ? [lastEvent('response.completed', {})] : []),
  };
}

/** The SDK looks only at the event's type and at the reason, so both must show that a response is not complete. */
function lastEvent(type: string, given: JsonObject): JsonObject {
  const response: JsonObject = { ...given, usage: standardUsage(given.usage) };
  if (type === 'response.failed' || response.status === 'failed' || response.status === 'cancelled')
    return { type: 'response.failed', sequence_number: 0, response };
  const reason = isObject(response.incomplete_details) ? response.incomplete_details.reason : undefined;
  if (type === 'response.completed' && response.status !== 'incomplete' && !reason)
    return { type, response: { ...response, incomplete_details: null } };
  const incomplete_details = { reason: reason || 'max_output_tokens' };
  return { type: 'response.incomplete', response: { ...response, incomplete_details } };
}

function standardUsage(usage: Json | undefined): JsonObject {
  const { inputTokens, outputTokens } = convertUsage(usage);
  const details = isObject(usage) && isObject(usage.input_tokens_details) ? usage.input_tokens_details : {};
  return {
    input_tokens: inputTokens.total,
    input_tokens_details: {
      cache_write_tokens: inputTokens.cacheWrite,
      ...details,
      cached_tokens: inputTokens.cacheRead,
    },
    output_tokens: outputTokens.total,
  };
}
