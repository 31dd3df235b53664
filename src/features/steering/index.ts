// Hands the model what the user has sent to the run, each message once, before the next step.
import * as z from 'zod';
import { message } from '../../core/events.ts';
import { type Context, defineEvent, defineFeature, type Reaction } from '../../core/feature.ts';

const delivered = defineEvent('steering/delivered', z.object({ number: z.number() }));

type Own = { delivered: number };

async function deliver({ own, host }: Context<Own>): Promise<Reaction> {
  const letters = await host.inbox(own.delivered);
  const events = letters.flatMap((letter) =>
    letter.kind === 'steer' ? [message('user', letter.text), delivered({ number: letter.number })] : [],
  );
  return { events };
}

export const steering = defineFeature<Own>({
  name: 'steering',
  events: [delivered],
  initial: { delivered: 0 },
  reduce: (own, event) => (delivered.is(event) ? { delivered: event.data.number } : own),
  beforeModel: deliver,
  beforeEnd: deliver,
});
