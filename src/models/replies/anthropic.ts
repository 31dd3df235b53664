// The reply of Anthropic's Messages API.
import { isObject, type JsonObject } from '../../util/json.ts';
import type { EventNormalizer, ReplyFormat } from './format.ts';

const EVENT_TYPE = /^(?:message_(?:start|delta|stop)|content_block_(?:start|delta|stop))$/;
const NORMAL_STOP = /^(?:end_turn|tool_use|stop_sequence)$/;

export const anthropicReplies: ReplyFormat = {
  toEvents(message) {
    const { content, stop_reason, usage } = message;
    if (!Array.isArray(content)) return undefined;
    return [
      { type: 'message_start', message: { ...message, content: [], stop_reason: null } },
      ...content.filter(isObject).flatMap(blockEvents),
      { type: 'message_delta', delta: { stop_reason: stop_reason ?? 'end_turn' }, usage },
    ];
  },

  createNormalizer,
};

/** The stop reason and the usage are gathered from every `message_delta`, and sent once, at the end. */
function createNormalizer(): EventNormalizer {
  const openBlocks = new Set<JsonObject[string]>();
  const usage: JsonObject = { output_tokens: 0 };
  let stopReason: string | undefined;
  let hasContent = false;
  let isClosed = false;

  return {
    normalize(event) {
      const { type, index, message, content_block: block } = event;
      if (!EVENT_TYPE.test(String(type))) return undefined;
      // The SDK rejects this event if it has no usage.
      if (type === 'message_start' && isObject(message))
        return [{ ...event, message: { ...message, usage: { input_tokens: 0, ...objectOr(message.usage) } } }];
      if (type === 'content_block_start') {
        hasContent = true;
        openBlocks.add(index);
        // The SDK ignores text that the start of a block already holds.
        if (isObject(block) && block.type === 'text') return startEvents(block, index);
      }
      if (type === 'content_block_stop') openBlocks.delete(index);
      if (type === 'message_delta') {
        // A reason such as `max_tokens` stands, even if a gateway adds an `end_turn` of its own.
        const reason = objectOr(event.delta).stop_reason;
        if (typeof reason === 'string' && NORMAL_STOP.test(stopReason ?? 'end_turn')) stopReason = reason || stopReason;
        Object.assign(usage, reportedCounts(objectOr(event.usage)));
        return [];
      }
      isClosed = type === 'message_stop';
      return isClosed ? [] : [event];
    },
    state: () => (isClosed ? 'closed' : stopReason ? 'complete' : 'open'),
    closingEvents(sawDone) {
      const isComplete = stopReason || ((isClosed || sawDone) && hasContent && !openBlocks.size);
      if (!isComplete) return [];
      return [
        ...[...openBlocks].map((index) => ({ type: 'content_block_stop', index })),
        { type: 'message_delta', delta: { stop_reason: stopReason ?? 'end_turn' }, usage },
        { type: 'message_stop' },
      ];
    },
  };
}

/** A zero does not replace an earlier count, unless it says that the whole input has to do with the cache. */
function reportedCounts(usage: JsonObject): JsonObject {
  const hasInput = usage.input_tokens || usage.cache_read_input_tokens || usage.cache_creation_input_tokens;
  const isReported = ([name, value]: [string, unknown]): boolean =>
    Boolean(value || (value === 0 && hasInput && name === 'input_tokens'));
  return Object.fromEntries(Object.entries(usage).filter(isReported));
}

const objectOr = (value: unknown): JsonObject => (isObject(value) ? value : {});

function blockEvents(block: JsonObject, index: number): JsonObject[] {
  return [...startEvents(block, index), { type: 'content_block_stop', index }];
}

function startEvents(block: JsonObject, index: JsonObject[string]): JsonObject[] {
  const [start, ...deltas] = splitBlock(block);
  return [
    { type: 'content_block_start', index, content_block: start },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
  ];
}

/** Returns the block without its content, and then the deltas that hold the content. */
function splitBlock(block: JsonObject): JsonObject[] {
  const { type, text, thinking, signature = '', input = {} } = block;
  switch (type) {
    case 'text':
      return [
        { type, text: '' },
        { type: 'text_delta', text: text ?? '' },
      ];
    case 'thinking':
      return [
        { type, thinking: '' },
        { type: 'thinking_delta', thinking },
        { type: 'signature_delta', signature },
      ];
    case 'tool_use':
      return [
        { ...block, input: {} },
        { type: 'input_json_delta', partial_json: JSON.stringify(input) },
      ];
    default:
      return [block];
  }
}
