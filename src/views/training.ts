// A run as examples to train a model on, in the chat format that most trainers read.
import type { RunEvent } from '../core/events.ts';
import { callsOf, type Message, textOf } from '../core/model.ts';
import { buildPrompt } from '../core/request.ts';
import { applyEvent, emptyState } from '../core/state.ts';
import type { JsonObject } from '../util/json.ts';
import { isStep } from './step.ts';

export type TrainingExample = { messages: JsonObject[]; tools: JsonObject[] };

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
export async function buildTrainingExamples(events: AsyncIterable<RunEvent>): Promise<TrainingExample[]> {
  const state = emptyState();
  const examples: TrainingExample[] = [];
  let newReplies = 0;
  function finishExample(): void {
    if (!newReplies) return;
    const { system, tools, messages } = buildPrompt(state, state.model);
    const replies = messages.flatMap(({ role }, index) => (role === 'assistant' ? index : []));
    const carried = new Set(replies.slice(0, -newReplies));
    const chat = messages
      .slice(0, (replies.at(-1) ?? 0) + 1)
      .map((message, index) => ({ ...chatMessage(message), ...(carried.has(index) && { weight: 0 }) }));
    examples.push({
      messages: [{ role: 'system', content: system }, ...chat],
      tools: tools.map((tool) => ({ type: 'function', function: { ...tool } })),
    });
    newReplies = 0;
  }
  for await (const event of events) {
    if (event.type === 'context.compacted') finishExample();
    applyEvent(state, event);
    if (isStep(event)) newReplies++;
  }
  finishExample();
  return examples;
}

export interface PreferenceSide {
  folder: string;
  example: TrainingExample;
}

/** A preference pair with the chosen run's prompt. The rejected run's paths are rewritten to match that prompt's directory. */
export function buildPreferencePair(chosen: PreferenceSide, rejected: PreferenceSide): JsonObject | undefined {
  const escapeJson = (text: string): string => JSON.stringify(text).slice(1, -1);
  const { messages, tools } = chosen.example;
  const promptLength = 2; // The system prompt and the task.
  const rejectedJson = JSON.stringify(rejected.example.messages.slice(promptLength)).replaceAll(
    escapeJson(rejected.folder),
    () => escapeJson(chosen.folder),
  );
  if (rejectedJson === JSON.stringify(messages.slice(promptLength))) return undefined;
  return {
    prompt: messages.slice(0, promptLength),
    chosen: messages.slice(promptLength),
    rejected: JSON.parse(rejectedJson),
    tools,
  };
}
