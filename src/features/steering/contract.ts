// What the rest of Longrein may know of the user's messages to a run: which of them the model has been given.

import * as z from 'zod';
import { attachmentEvents } from '../../core/attachments.ts';
import { message, type NewEvent } from '../../core/events.ts';
import { defineEvent, stateSelector } from '../../core/feature.ts';
import type { Host } from '../../core/host.ts';
import type { RunReader, StoredInboxMessage } from '../../core/journal.ts';
import { servicesOf } from '../../core/services.ts';
import type { RunState } from '../../core/state.ts';

export const delivered = defineEvent('steering/delivered', z.object({ number: z.number() }));

export const jobMessagesDelivered = defineEvent('steering/directed', z.number());

export type SteeringState = {
  /** The number of the last inbox message that was delivered. */
  delivered: number;
  /** How many of the user's messages to the enclosing project or graph this run has received. */
  jobMessageCount: number;
};

/** The events that deliver these inbox messages. A withdrawal cancels the steering messages before it. */
export function deliveryEvents(messages: StoredInboxMessage[]): NewEvent[] {
  const lastWithdrawal = messages.findLastIndex(({ kind }) => kind === 'withdraw');
  return messages.flatMap((inboxMessage, index): NewEvent[] => {
    const deliveredEvent = delivered({ number: inboxMessage.number });
    if (inboxMessage.kind === 'compact') return [{ type: 'compaction.requested' }, deliveredEvent];
    return inboxMessage.kind === 'steer' && index > lastWithdrawal
      ? [message('user', inboxMessage.text), ...attachmentEvents(inboxMessage.attachments), deliveredEvent]
      : [];
  });
}

/** Whether the user has sent a message, to the run or to the job that it is a part of, that the next step would deliver. */
export async function isMessageWaiting(host: Host, run: Readonly<RunState>): Promise<boolean> {
  const { user } = servicesOf(host);
  const { delivered, jobMessageCount } = steeringState(run);
  if (run.terms && (await user.directions()).length > jobMessageCount) return true;
  return deliveryEvents(await user.inbox(delivered)).some(({ type }) => type === 'message');
}

const steeringState = stateSelector<SteeringState>('steering');

/** The events that would deliver what waits in the inbox. A message can arrive after a run last read its inbox. */
export async function undeliveredEvents(reader: RunReader, run: Readonly<RunState>): Promise<NewEvent[]> {
  return run.readsMessages ? deliveryEvents(await reader.inbox(steeringState(run).delivered)) : [];
}

export async function hasUnreadMessage(reader: RunReader, run: Readonly<RunState>): Promise<boolean> {
  return (await undeliveredEvents(reader, run)).some(({ type }) => type === 'message');
}
