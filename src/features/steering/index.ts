// Hands the model what the user has sent to the run, each message once, before the next step.

import { defineBuiltin } from '../../core/builtin-feature.ts';
import { message } from '../../core/events.ts';
import type { HookContext, HookResult } from '../../core/feature.ts';
import { servicesOf } from '../../core/services.ts';
import { delivered, deliveryOf, directed, type SteeringState } from './contract.ts';

async function deliver({ own, run, host }: HookContext<SteeringState>): Promise<HookResult> {
  const events = deliveryOf(await servicesOf(host).user.inbox(own.delivered));
  const directions = run.terms && !run.terms.member ? await servicesOf(host).user.directions() : [];
  const news = directions.slice(own.directed).map((text) => message('user', `On the job as a whole: ${text}`));
  return { events: [...events, ...(news.length ? [...news, directed(directions.length)] : [])] };
}

export const steering = defineBuiltin<SteeringState>({
  name: 'steering',
  events: [delivered, directed],
  initial: { delivered: 0, directed: 0 },
  reduce(own, event) {
    if (delivered.is(event)) own.delivered = event.data.number;
    if (directed.is(event)) own.directed = event.data;
    if (event.type === 'run.forked') own.delivered = 0;
    return own;
  },
  beforeModel: deliver,
  deliverAnswer: deliver,
});
