// Delivers the user's messages to the model, each once, before the next step.

import { defineBuiltin } from '../../core/builtin-feature.ts';
import { message } from '../../core/events.ts';
import type { HookContext, HookResult } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { delivered, deliveryEvents, jobMessagesDelivered, type SteeringState } from './contract.ts';

async function deliver({ own, run, host }: HookContext<SteeringState>): Promise<HookResult> {
  const { user } = servicesOf(host);
  const events = deliveryEvents(await user.inbox(own.delivered));
  // A child of a project or a graph also receives the messages to the job as a whole. A subagent does not.
  const jobMessages = run.terms && !run.terms.member ? await user.directions() : [];
  const unread = jobMessages
    .slice(own.jobMessageCount)
    .map((text) => message('user', `On the job as a whole: ${text}`));
  if (unread.length) events.push(...unread, jobMessagesDelivered(jobMessages.length));
  return { events };
}

export const steering = defineBuiltin<SteeringState>({
  name: 'steering',
  events: [delivered, jobMessagesDelivered],
  initial: { delivered: 0, jobMessageCount: 0 },
  reduce(own, event) {
    if (delivered.is(event)) own.delivered = event.data.number;
    if (jobMessagesDelivered.is(event)) own.jobMessageCount = event.data;
    if (event.type === 'run.forked') own.delivered = 0;
    return own;
  },
  beforeModel: deliver,
  deliverAnswer: deliver,
});
