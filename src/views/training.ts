// A run as examples to train a model on, in the chat format that most trainers read.
import type { RunEvent } from '../core/events.ts';
import { callsOf, type Message, textOf } from '../core/model.ts';
import { buildPrompt } from '../core/request.ts';
import { applyEvent, emptyState } from '../core/state.ts';
import type { JsonObject } from '../util/json.ts';
import { isStep } from './step.ts';

export type Example = { messages: JsonObject[]; tools: JsonObject[] };

function chatMessage(message: Message): JsonObject {
  if (message.role === 'user') return { role: 'user', content: message.text };
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.id, content: message.text };
  const calls = callsOf(message.parts).map(({ id, name, arguments: input }) => ({
    id,
    type: 'function',
    function: { name, arguments: input },
  }));
  return { role: 'assistant', content: textOf(message.parts), ...(calls.length > 0 && { tool_calls: calls }) };
}

/**
 * Between two compactions each request extends the last, so one example holds them all as the model saw them. Replies
 * that a compaction has carried over were made in another context, and get the weight 0.
 */
export async function examplesOf(events: AsyncIterable<RunEvent>): Promise<Example[]> {
  const [state, examples] = [emptyState(), [] as Example[]];
  let fresh = 0;
  function close(): void {
    if (!fresh) return;
    const { system, tools, messages } = buildPrompt(state, state.model);
    const replies = messages.flatMap(({ role }, index) => (role === 'assistant' ? index : []));
    const carried = new Set(replies.slice(0, -fresh));
    const chat = messages
      .slice(0, (replies.at(-1) ?? 0) + 1)
      .map((message, index) => ({ ...chatMessage(message), ...(carried.has(index) && { weight: 0 }) }));
    examples.push({
      messages: [{ role: 'system', content: system }, ...chat],
      tools: tools.map((tool) => ({ type: 'function', function: { ...tool } })),
    });
    fresh = 0;
  }
  for await (const event of events) {
    if (event.type === 'context.compacted') close();
    applyEvent(state, event);
    if (isStep(event)) fresh++;
  }
  close();
  return examples;
}

export interface Side {
  folder: string;
  example: Example;
}

/** The prompt is the successful run's. The other is put into the same folder, so that its paths fit that prompt. */
export function pairOf(chosen: Side, rejected: Side): JsonObject | undefined {
  const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);
  const [{ messages, tools }, opening] = [chosen.example, 2];
  const other = JSON.stringify(rejected.example.messages.slice(opening)).replaceAll(inJson(rejected.folder), () =>
    inJson(chosen.folder),
  );
  if (other === JSON.stringify(messages.slice(opening))) return undefined;
  return { prompt: messages.slice(0, opening), chosen: messages.slice(opening), rejected: JSON.parse(other), tools };
}
