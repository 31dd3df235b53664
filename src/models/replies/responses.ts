// The reply of OpenAI's Responses API.
import { isObject, type Json, type JsonObject } from '../../util/json.ts';
import type { ReplyFormat } from './format.ts';

const LAST_EVENT_TYPE = /^response\.(?:completed|incomplete|failed)$/;

export const responsesReplies: ReplyFormat = {
  toEvents(response) {
    if (!Array.isArray(response.output) || response.error) return undefined;
    return [
      ...response.output.filter(isObject).flatMap(itemEvents),
      { type: response.status === 'incomplete' ? 'response.incomplete' : 'response.completed', response },
    ];
  },

  createNormalizer() {
    const withSteadyId = createIdNormalizer();
    let isClosed = false;
    return {
      normalize(event) {
        const { type, response } = event;
        if (!String(type).startsWith('response.')) return undefined;
        isClosed = LAST_EVENT_TYPE.test(String(type));
        if (!isClosed || !isObject(response) || response.usage) return withSteadyId(event);
        // The SDK does not recognise the last event if it has no usage.
        return { ...event, response: { ...response, usage: { input_tokens: 0, output_tokens: 0 } } };
      },
      state: () => (isClosed ? 'closed' : 'open'),
      closingEvents: () => [],
    };
  },
};

/** GitHub Copilot's gateway gives an item a new id in each event. The returned function keeps the first one. */
function createIdNormalizer(): (event: JsonObject) => JsonObject {
  const idByIndex = new Map<unknown, Json | undefined>();
  return (event) => {
    const { type, output_index: index, item } = event;
    if (type === 'response.output_item.added' && isObject(item)) idByIndex.set(index, item.id);
    const id = index === undefined ? undefined : idByIndex.get(index);
    if (!id) return event;
    return isObject(item) ? { ...event, item: { ...item, id } } : { ...event, item_id: id };
  };
}

function itemEvents(item: JsonObject, output_index: number): JsonObject[] {
  const parts = item.type === 'message' && Array.isArray(item.content) ? item.content.filter(isObject) : [];
  const deltas = parts.map(({ text, refusal }) => ({
    type: 'response.output_text.delta',
    item_id: item.id,
    output_index,
    delta: text ?? refusal,
  }));
  return [
    { type: 'response.output_item.added', output_index, item },
    ...deltas,
    { type: 'response.output_item.done', output_index, item: { status: 'completed', ...item } },
  ];
}
