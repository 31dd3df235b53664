// A run's events as the updates of the Agent Client Protocol.

import { resolve } from 'node:path';
import type { PlanEntry, SessionUpdate, ToolCall, ToolKind } from '@agentclientprotocol/sdk';
import { previewEdit } from '../conversation/edits.ts';
import { type RunEvent, userTextOf } from '../core/events.ts';
import { callsOf } from '../core/model.ts';
import type { RunState } from '../core/state.ts';
import { planState } from '../features/plan/contract.ts';
import type { JsonObject } from '../util/json.ts';
import { formatCall, parseCallInput } from '../views/calls.ts';
import { isStep } from '../views/step.ts';

const TOOL_KINDS = new Map<string, ToolKind>(
  Object.entries({
    bash: 'execute',
    job: 'execute',
    read: 'read',
    edit: 'edit',
    write: 'edit',
    grep: 'search',
    find: 'search',
    fetch: 'fetch',
    web_search: 'fetch',
    plan: 'think',
  }),
);
const PLAN_STATUSES: Record<string, PlanEntry['status']> = {
  pending: 'pending',
  active: 'in_progress',
  done: 'completed',
};

export const callIdOf = (run: string, ref: string): string => `${run}/${ref}`;

export const textChunk = (type: 'text' | 'reasoning', text: string): SessionUpdate => ({
  sessionUpdate: type === 'text' ? 'agent_message_chunk' : 'agent_thought_chunk',
  content: { type: 'text', text },
});

/** Editors render a result as Markdown, so it goes in a code fence longer than any run of backticks in it. */
function fenced(text: string): string {
  let length = 3;
  for (const [backticks] of text.matchAll(/`{3,}/g)) length = Math.max(length, backticks.length + 1);
  const fence = '`'.repeat(length);
  return `${fence}\n${text}\n${fence}`;
}

function describeToolCall(
  name: string,
  input: JsonObject,
  { folder, terms }: Readonly<RunState>,
  isReplay: boolean,
): Omit<ToolCall, 'toolCallId'> {
  const edit = previewEdit(name, input, isReplay ? undefined : folder);
  return {
    title: (terms ? `${terms.label}: ` : '') + formatCall(name, input, 120),
    kind: TOOL_KINDS.get(name) ?? 'other',
    status: 'pending',
    rawInput: input,
    locations: typeof input.path === 'string' ? [{ path: resolve(folder, input.path) }] : [],
    content: edit
      ? [{ type: 'diff', path: resolve(folder, edit.path), oldText: edit.before ?? null, newText: edit.after }]
      : [],
  };
}

/** Messages and the model's text are included only in a replay, since live text is sent as it streams. */
export function createUpdateMapper(): (
  event: RunEvent,
  state: Readonly<RunState>,
  isReplay: boolean,
) => SessionUpdate[] {
  const callsWithDiff = new Set<string>();
  return (event, state, isReplay) => {
    const userText = isReplay && !state.terms ? userTextOf(event) : undefined;
    if (userText) return [{ sessionUpdate: 'user_message_chunk', content: { type: 'text', text: userText } }];

    if (isStep(event)) {
      const calls = callsOf(event.parts).map(({ name, arguments: written }, index, all): SessionUpdate => {
        const toolCallId = callIdOf(state.id, `c${state.calls - all.length + index + 1}`);
        const call = describeToolCall(name, parseCallInput(written), state, isReplay);
        if (call.content?.length) callsWithDiff.add(toolCallId);
        return { sessionUpdate: 'tool_call', toolCallId, ...call };
      });
      if (state.terms) return calls;
      const textChunks = event.parts.flatMap((part) =>
        isReplay && part.type !== 'call' && part.text ? textChunk(part.type, part.text) : [],
      );
      const cost = state.cost === undefined ? undefined : { amount: state.cost, currency: 'USD' };
      return [
        ...textChunks,
        ...calls,
        { sessionUpdate: 'usage_update', used: state.contextTokens, size: state.window, cost },
      ];
    }
    if (event.type === 'tool.started')
      return [{ sessionUpdate: 'tool_call_update', toolCallId: callIdOf(state.id, event.ref), status: 'in_progress' }];
    if (event.type === 'tool.finished') {
      const toolCallId = callIdOf(state.id, event.ref);
      const isOk = event.status === 'ok';
      // The editor would replace the diff with any new content, so a successful edit sends none.
      const content =
        callsWithDiff.delete(toolCallId) && isOk
          ? undefined
          : [{ type: 'content' as const, content: { type: 'text' as const, text: fenced(event.text) } }];
      return [{ sessionUpdate: 'tool_call_update', toolCallId, status: isOk ? 'completed' : 'failed', content }];
    }
    if (event.type !== 'plan/updated' || state.terms) return [];
    const entries = planState(state).items.flatMap(({ text: content, state }): PlanEntry[] => {
      const status = PLAN_STATUSES[state];
      return status ? [{ content, status, priority: 'medium' }] : [];
    });
    return [{ sessionUpdate: 'plan', entries }];
  };
}
