// The output items of a Responses stream. The SDK needs each to be added, streamed and done under one id and index.
// Gateways leave out any of these, and GitHub Copilot's gives an item a new id in each event.
import { randomUUID } from 'node:crypto';
import { isObject, type Json, type JsonObject } from '../../util/json.ts';

interface TrackedItem {
  item: JsonObject;
  givenIndex: Json | undefined;
  output_index: number;
  /** The text of a message, or the arguments of a call. */
  streamed: string;
  isDone: boolean;
}

interface ItemTracker {
  normalize(event: JsonObject): JsonObject[];
  /** The events that the items of a completed response still lack. `output` is the list in its last event. */
  finish(output: JsonObject[]): JsonObject[];
  /** True if there is an answer or a call, and no item is still open. */
  areDone(): boolean;
}

const TEXT_DELTA = 'response.output_text.delta';
const ARGUMENTS_DELTA = 'response.function_call_arguments.delta';

export function createItemTracker(): ItemTracker {
  const items: TrackedItem[] = [];
  /** The events that have not been returned yet. */
  const events: JsonObject[] = [];

  function add(given: JsonObject, givenIndex?: Json): TrackedItem {
    const item: JsonObject = { ...given, id: given.id || `item_${randomUUID()}` };
    if (item.type === 'function_call') item.arguments ??= '';
    const tracked = { item, givenIndex, output_index: items.length, streamed: '', isDone: false };
    items.push(tracked);
    events.push({ type: 'response.output_item.added', output_index: tracked.output_index, item });
    return tracked;
  }

  function close(tracked: TrackedItem, given: JsonObject = {}): void {
    const { output_index, streamed } = tracked;
    const item: JsonObject = { ...tracked.item, ...given, id: tracked.item.id, status: 'completed' };
    if (item.type === 'function_call') item.arguments = given.arguments || streamed || tracked.item.arguments;
    if (item.type === 'message' && !streamed)
      events.push({ type: TEXT_DELTA, item_id: item.id, output_index, delta: textOf(item) });
    events.push({ type: 'response.output_item.done', output_index, item });
    tracked.isDone = true;
  }

  function findOpen(index: Json | undefined, id: Json | undefined, type: Json | undefined): TrackedItem | undefined {
    const open = items.filter(({ isDone, item }) => !isDone && (!type || item.type === type));
    return (
      open.findLast(({ item }) => item.id === id) ??
      open.findLast(({ givenIndex }) => index === undefined || givenIndex === index)
    );
  }

  function closeOrAdd(item: JsonObject, index: Json | undefined): void {
    const open = findOpen(index, item.id, item.type);
    const isRepeat = !open && item.id && items.some((each) => each.item.id === item.id && each.givenIndex === index);
    if (!isRepeat) close(open ?? add(item, index), item);
  }

  function passOn(event: JsonObject): void {
    const { type, output_index: index, item_id: id, delta } = event;
    const isText = type === TEXT_DELTA || type === 'response.refusal.delta';
    const tracked = isText
      ? (findOpen(index, id, 'message') ?? add({ type: 'message', id }, index))
      : findOpen(index, id, undefined);
    if (!tracked) return;
    if (isText || type === ARGUMENTS_DELTA) tracked.streamed += delta ?? '';
    if (type === 'response.function_call_arguments.done' && event.arguments) tracked.streamed = String(event.arguments);
    events.push({ ...event, item_id: tracked.item.id, output_index: tracked.output_index });
  }

  return {
    normalize(event) {
      const { type, output_index: index, item } = event;
      if (type === 'response.output_item.added' && isObject(item)) add(item, index);
      else if (type === 'response.output_item.done' && isObject(item)) closeOrAdd(item, index);
      else passOn(event);
      return events.splice(0);
    },
    finish(output) {
      for (const tracked of items.filter(({ isDone }) => !isDone)) {
        const { type, call_id } = tracked.item;
        const final = output.filter((each) => each.type === type && each.call_id === call_id);
        close(tracked, final.length === 1 ? final[0] : undefined);
      }
      // Ids may differ between the stream and the list, so only a type of item that was never streamed is taken from
      // the list. Reasoning would then follow the items that it led to, which the API rejects.
      const seen = new Set(items.map(({ item }) => item.type));
      if (seen.size) seen.add('reasoning');
      for (const item of output) if (!seen.has(item.type)) close(add(item), item);
      return events.splice(0);
    },
    areDone: () => items.some(({ item }) => item.type !== 'reasoning') && items.every(({ isDone }) => isDone),
  };
}

function textOf({ content }: JsonObject): string {
  const parts = Array.isArray(content) ? content.filter(isObject) : [];
  return parts.map(({ text, refusal }) => text ?? refusal ?? '').join('');
}
