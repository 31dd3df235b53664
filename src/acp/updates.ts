// A run's events as the updates of the Agent Client Protocol.

import { resolve } from 'node:path';
import type { PlanEntry, SessionUpdate, ToolCall, ToolKind } from '@agentclientprotocol/sdk';
import { editIn } from '../conversation/edits.ts';
import { type RunEvent, usersWordsIn } from '../core/events.ts';
import { callsOf } from '../core/model.ts';
import type { RunState } from '../core/state.ts';
import { planState } from '../features/plan/contract.ts';
import type { JsonObject } from '../util/json.ts';
import { callLine, inputOf } from '../views/calls.ts';
import { isStep } from '../views/step.ts';

const KINDS = new Map<string, ToolKind>(
  Object.entries({
    bash: 'execute',
    job: 'execute',
    read: 'read',
    edit: 'edit',
    write: 'edit',
    grep: 'search',
    find: 'search',
    fetch: 'fetch',
    plan: 'think',
  }),
);
const STATES: Record<string, PlanEntry['status']> = { pending: 'pending', active: 'in_progress', done: 'completed' };

export const callIdOf = (run: string, ref: string): string => `${run}/${ref}`;

export const chunk = (type: 'text' | 'reasoning', text: string): SessionUpdate => ({
  sessionUpdate: type === 'text' ? 'agent_message_chunk' : 'agent_thought_chunk',
  content: { type: 'text', text },
});

/** Editors read a result as Markdown, and so it stands in a fence that it cannot close. */
function fenced(text: string): string {
  const fence = '`'.repeat([...text.matchAll(/`{3,}/g)].reduce((most, [run]) => Math.max(most, run.length), 2) + 1);
  return `${fence}\n${text}\n${fence}`;
}

function callOf(
  name: string,
  input: JsonObject,
  { folder, terms }: Readonly<RunState>,
  isPast: boolean,
): Omit<ToolCall, 'toolCallId'> {
  const edit = editIn(name, input, isPast ? undefined : folder);
  return {
    title: (terms ? `${terms.label}: ` : '') + callLine(name, input, 120),
    kind: KINDS.get(name) ?? 'other',
    status: 'pending',
    rawInput: input,
    locations: typeof input.path === 'string' ? [{ path: resolve(folder, input.path) }] : [],
    content: edit
      ? [{ type: 'diff', path: resolve(folder, edit.path), oldText: edit.before ?? null, newText: edit.after }]
      : [],
  };
}

/** Words are left out unless `isPast`, since they are sent as they come. */
export function createUpdates(): (event: RunEvent, state: Readonly<RunState>, isPast: boolean) => SessionUpdate[] {
  const edits = new Set<string>();
  return (event, state, isPast) => {
    const words = isPast && !state.terms && usersWordsIn(event);
    if (words) return [{ sessionUpdate: 'user_message_chunk', content: { type: 'text', text: words } }];

    if (isStep(event)) {
      const calls = callsOf(event.parts).map(({ name, arguments: written }, index, all): SessionUpdate => {
        const toolCallId = callIdOf(state.id, `c${state.calls - all.length + index + 1}`);
        const call = callOf(name, inputOf(written), state, isPast);
        if (call.content?.length) edits.add(toolCallId);
        return { sessionUpdate: 'tool_call', toolCallId, ...call };
      });
      if (state.terms) return calls;
      const said = event.parts.flatMap((part) =>
        isPast && part.type !== 'call' && part.text ? chunk(part.type, part.text) : [],
      );
      const cost = state.cost === undefined ? undefined : { amount: state.cost, currency: 'USD' };
      return [
        ...said,
        ...calls,
        { sessionUpdate: 'usage_update', used: state.contextTokens, size: state.window, cost },
      ];
    }
    if (event.type === 'tool.started')
      return [{ sessionUpdate: 'tool_call_update', toolCallId: callIdOf(state.id, event.ref), status: 'in_progress' }];
    if (event.type === 'tool.finished') {
      const toolCallId = callIdOf(state.id, event.ref);
      const isOk = event.status === 'ok';
      // New content would take the place of the diff.
      const content =
        edits.delete(toolCallId) && isOk
          ? undefined
          : [{ type: 'content' as const, content: { type: 'text' as const, text: fenced(event.text) } }];
      return [{ sessionUpdate: 'tool_call_update', toolCallId, status: isOk ? 'completed' : 'failed', content }];
    }
    if (event.type !== 'plan/updated' || state.terms) return [];
    const entries = planState(state).items.flatMap(({ text: content, state }): PlanEntry[] => {
      const status = STATES[state];
      return status ? [{ content, status, priority: 'medium' }] : [];
    });
    return [{ sessionUpdate: 'plan', entries }];
  };
}
