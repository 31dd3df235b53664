// Every action of a run, with what let it happen.

import { asked, decided } from '../core/approval.ts';
import type { RunEvent } from '../core/events.ts';
import { refused } from '../features/permissions/contract.ts';
import { oneLine, table } from '../util/text.ts';

export interface Action {
  step: number;
  at: number;
  tier: string;
  what: string;
  decision: 'allowed' | 'denied' | 'waiting';
  rule: string;
  /** Who answered, where someone was asked. */
  by?: string;
  /** How it ended, if it ran. */
  status?: string;
}

export async function auditOf(events: AsyncIterable<RunEvent>): Promise<Action[]> {
  const actions = new Map<string, Action>();
  let step = 0;
  for await (const event of events) {
    const { at } = event;
    if (event.type === 'model.replied' && event.purpose === 'step') step++;
    if (asked.is(event)) {
      const { ref, ...facts } = event.data;
      actions.set(ref, { step, at, ...facts, decision: 'waiting' });
    }
    if (decided.is(event)) {
      const { ref, isAllowed, ...facts } = event.data;
      actions.set(ref, { step, at, ...facts, decision: isAllowed ? 'allowed' : 'denied' });
    }
    if (refused.is(event)) {
      const what = `connect to ${event.data.join(', ')}`;
      actions.set(`n${event.seq}`, { step, at, tier: 'command', what, decision: 'denied', rule: 'closed network' });
    }
    if (event.type === 'command.started') {
      actions.set(event.ref, {
        step,
        at,
        tier: 'command',
        what: event.command,
        decision: 'allowed',
        rule: `the harness's own (${event.by})`,
      });
    }
    const action = event.type === 'tool.finished' ? actions.get(event.ref) : undefined;
    if (action && event.type === 'tool.finished') {
      if (event.status !== 'denied') action.status = event.status;
      else if (action.decision !== 'denied')
        Object.assign(action, { decision: 'denied', rule: oneLine(event.text, 60) });
    }
  }
  return [...actions.values()];
}

export const auditText = (actions: readonly Action[]): string =>
  table([
    ['STEP', 'TIER', 'DECISION', 'RULE', 'BY', 'ACTION'],
    ...actions.map(({ step, tier, decision, rule, by = '', what }) => [
      String(step),
      tier,
      decision,
      rule,
      by,
      oneLine(what, 200),
    ]),
  ]);
