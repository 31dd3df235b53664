// The audit log: every action of a run, with the rule or the person that allowed or denied it.

import { asked, decided } from '../core/approval.ts';
import type { RunEvent } from '../core/events.ts';
import { hostsRefused } from '../features/permissions/contract.ts';
import { formatTable, oneLine } from '../util/text.ts';
import { startsStep } from './step.ts';

export interface AuditEntry {
  step: number;
  at: number;
  tier: string;
  what: string;
  decision: 'allowed' | 'denied' | 'waiting';
  rule: string;
  /** Who answered, if approval was requested. */
  by?: string;
  /** The call's result status, if it ran. */
  status?: string;
}

export async function buildAudit(events: AsyncIterable<RunEvent>): Promise<AuditEntry[]> {
  const actions = new Map<string, AuditEntry>();
  let step = 0;
  for await (const event of events) {
    const { at } = event;
    if (startsStep(event)) step++;
    if (asked.is(event)) {
      const { ref, ...facts } = event.data;
      actions.set(ref, { step, at, ...facts, decision: 'waiting' });
    }
    if (decided.is(event)) {
      const { ref, isAllowed, ...facts } = event.data;
      actions.set(ref, { step, at, ...facts, decision: isAllowed ? 'allowed' : 'denied' });
    }
    if (hostsRefused.is(event)) {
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
    if (event.type === 'tool.finished') {
      const action = actions.get(event.ref);
      if (!action) continue;
      if (event.status !== 'denied') action.status = event.status;
      else if (action.decision !== 'denied')
        Object.assign(action, { decision: 'denied', rule: oneLine(event.text, 60) });
    }
  }
  return [...actions.values()];
}

export const formatAudit = (actions: readonly AuditEntry[]): string =>
  formatTable([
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
