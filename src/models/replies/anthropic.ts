// The reply of Anthropic's Messages API.
import { isObject, type JsonObject } from '../../util/json.ts';
import type { ReplyFormat } from './format.ts';

const EVENT_TYPE = /^(?:message_(?:start|delta|stop)|content_block_(?:start|delta|stop))$/;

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

  createNormalizer() {
    let state: 'open' | 'complete' | 'closed' = 'open';
    let hasContent = false;
    return {
      normalize(event) {
        if (!EVENT_TYPE.test(String(event.type))) return undefined;
        const { message, delta, usage } = event;
        hasContent ||= event.type === 'content_block_stop';
        // The SDK rejects these two events if they have no usage.
        if (event.type === 'message_start' && isObject(message))
          return { ...event, message: { ...message, usage: { input_tokens: 0, ...objectOr(message.usage) } } };
        if (event.type === 'message_delta') {
          if (objectOr(delta).stop_reason) state = 'complete';
          return { ...event, usage: { output_tokens: 0, ...objectOr(usage) } };
        }
        if (event.type !== 'message_stop') return event;
        const lacksStopReason = state === 'open' && hasContent;
        state = 'closed';
        return lacksStopReason ? END_OF_TURN : { type: 'ping' };
      },
      state: () => state,
      closingEvents: () => (state === 'open' ? [] : [{ type: 'message_stop' }]),
    };
  },
};

const END_OF_TURN = { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 0 } };

const objectOr = (value: unknown): JsonObject => (isObject(value) ? value : {});

function blockEvents(block: JsonObject, index: number): JsonObject[] {
  const [start, ...deltas] = splitBlock(block);
  return [
    { type: 'content_block_start', index, content_block: start },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ];
}

/** Returns the block without its content, and then the deltas that hold the content. */
function splitBlock(block: JsonObject): JsonObject[] {
  const { type, text, thinking, signature = '', input = {} } = block;
  switch (type) {
    case 'text':
      return [
        { type, text: '' },
        { type: 'text_delta', text },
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
