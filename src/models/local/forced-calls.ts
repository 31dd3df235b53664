// Makes every reply of a small model a tool call. Left free, it describes the work at length in place of doing it.
// It gives its answer by calling `finish`, which no other part of Longrein sees.
import { type CallPart, callsOf, type Failure, type Message, type ReplyPart, type ToolSpec } from '../../core/model.ts';
import { isObject, parseJson } from '../../util/json.ts';

const FINISH_TOOL: ToolSpec = {
  name: 'finish',
  description: 'Call this when the task is done, with a short answer.',
  parameters: { type: 'object', properties: { answer: { type: 'string' } }, required: ['answer'] },
};

export const withFinishTool = (tools: readonly ToolSpec[]): ToolSpec[] => [...tools, FINISH_TOOL];

/** Where the user has a tool of that name, calls are not forced. */
export const canForceCalls = (tools: readonly ToolSpec[]): boolean =>
  tools.length > 0 && !tools.some(({ name }) => name === FINISH_TOOL.name);

export type SampledReply = { parts: ReplyPart[] } | { failure: Failure };

/** Telling a small model that it repeats itself does not stop it. So a repeat is sampled again, without that tool. */
export async function sampleNewCall(
  sample: (allowed: readonly ToolSpec[]) => Promise<SampledReply>,
  tools: readonly ToolSpec[],
  messages: readonly Message[],
): Promise<SampledReply> {
  const reply = await sample(tools);
  if ('failure' in reply) return reply;
  const [call] = callsOf(reply.parts);
  if (!call || !isRepeat(call, messages)) return { parts: reply.parts.map(finishAsText) };
  const otherTools = tools.filter(({ name }) => name !== call.name);
  return sampleNewCall(sample, otherTools, messages);
}

function finishAsText(part: ReplyPart): ReplyPart {
  if (part.type !== 'call' || part.name !== FINISH_TOOL.name) return part;
  const input = parseJson(part.arguments);
  return { type: 'text', text: (isObject(input) && String(input.answer).trim()) || 'Done.' };
}

/** Whether the model has made this very call before, and no other call or message can have changed its result. */
function isRepeat({ name, arguments: input }: CallPart, messages: readonly Message[]): boolean {
  let mayHaveChangedFiles = false;
  for (const message of messages.toReversed()) {
    if (message.role === 'tool') {
      mayHaveChangedFiles = !message.isError && message.name !== 'read';
      continue;
    }
    // A compaction may have taken the earlier result out of view.
    if (message.role === 'user' || message.isRebased) return false;
    const calls = callsOf(message.parts);
    if (calls.some((earlier) => earlier.name === name && earlier.arguments === input)) return true;
    if (mayHaveChangedFiles) return false;
  }
  return false;
}
