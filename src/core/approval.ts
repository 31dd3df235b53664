// Asking the user for an approval, and the events that put the question and its answer on record.

import * as z from 'zod';
import { defineEvent } from './feature.ts';
import type { Host } from './host.ts';
import type { ApprovalAnswer, ApprovalRequest } from './journal.ts';
import { servicesOf } from './services.ts';

const POLL_MS = 300;

const action = z.object({
  ref: z.string(),
  tier: z.enum(['read', 'write', 'command']),
  what: z.string(),
  rule: z.string(),
});
/** A call, or a change to the check, as a permission decision records it. `rule` is what decided it. */
export type PermissionAction = z.infer<typeof action>;

const question = action.extend({ always: z.string().optional(), diff: z.string().optional() });
/** An action that waits for an answer. `always` and `diff` are those of its `ApprovalRequest`. */
export type PermissionQuestion = z.infer<typeof question>;

export const asked = defineEvent('permissions/asked', question);
export const decided = defineEvent(
  'permissions/decided',
  action.extend({ isAllowed: z.boolean(), by: z.string().optional() }),
  ({ by, isAllowed }) => (by ? `${isAllowed ? 'Approved' : 'Denied'} by ${by}.` : undefined),
);

/** The first answer that `approve` or `deny` has left for that question. Later ones do not count. */
export async function findStoredAnswer(host: Host, ref: string): Promise<ApprovalAnswer | undefined> {
  return (await servicesOf(host).user.inbox(0))
    .filter((letter) => letter.kind === 'answer')
    .find((letter) => letter.ref === ref);
}

/** Asks at the terminal, and meanwhile accepts an answer from another process. Returns nothing if nobody is at the terminal. */
export async function awaitAnswer(host: Host, request: ApprovalRequest): Promise<ApprovalAnswer | undefined> {
  const over = new AbortController();
  const signal = AbortSignal.any([host.signal, over.signal]);
  async function fromInbox(): Promise<ApprovalAnswer> {
    for (;;) {
      await host.wait(POLL_MS, signal);
      const answer = await findStoredAnswer(host, request.ref);
      if (answer) return answer;
    }
  }
  const answer = await Promise.race([servicesOf(host).user.confirm(request, signal), fromInbox()]).finally(() =>
    over.abort(),
  );
  // An answer that has reached the inbox since the last poll was given before the terminal's.
  return (await findStoredAnswer(host, request.ref)) ?? answer;
}
