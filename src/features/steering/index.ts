// Hands the model what the user has sent to the run, each message once, before the next step.

import * as z from 'zod';
import { message, type NewEvent } from '../../core/events.ts';
import { defineEvent, defineFeature, type HookContext, type HookResult } from '../../core/feature.ts';
import type { StoredInboxMessage } from '../../core/journal.ts';
import { servicesOf } from '../../core/services.ts';

const delivered = defineEvent('steering/delivered', z.object({ number: z.number() }));

const directed = defineEvent('steering/directed', z.number());

/** `directed` counts the messages to the project or graph that the run is a part of. */
export type SteeringState = { delivered: number; directed: number };

/** For the letters that have not been delivered. */
export function deliveryOf(letters: StoredInboxMessage[]): NewEvent[] {
  const withdrawn = letters.findLastIndex(({ kind }) => kind === 'withdraw');
  return letters.flatMap((letter, index): NewEvent[] => {
    const mark = delivered({ number: letter.number });
    if (letter.kind === 'compact') return [{ type: 'compaction.requested' }, mark];
    return letter.kind === 'steer' && index > withdrawn ? [message('user', letter.text), mark] : [];
  });
}

async function deliver({ own, run, host }: HookContext<SteeringState>): Promise<HookResult> {
  const events = deliveryOf(await servicesOf(host).user.inbox(own.delivered));
  const directions = run.terms && !run.terms.member ? await servicesOf(host).user.directions() : [];
  const news = directions.slice(own.directed).map((text) => message('user', `On the job as a whole: ${text}`));
  return { events: [...events, ...(news.length ? [...news, directed(directions.length)] : [])] };
}

export const steering = defineFeature<SteeringState>({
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
  beforeEnd: deliver,
});
