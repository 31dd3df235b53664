// `longrein evolve`: lets a model propose changes to a profile, and adopts only those that the evidence bears out.

import { defineDriver } from '../../core/driver.ts';
import { servicesOf } from '../../core/services.ts';
import * as bench from '../eval/state.ts';
import { adoptedIn, decided, defined, type EvolveState, proposed } from './state.ts';

export const evolution = defineDriver<EvolveState>({
  name: 'evolve',
  features: ['limits', 'permissions'],
  messages: 'children',
  locksFolder: false,
  summarizesChildren: true,
  events: [defined, proposed, decided],
  initial: { ...bench.initial, rounds: [] },

  reduce(own, event) {
    if (defined.is(event)) own.definition = event.data;
    if (!own.definition) return own;
    bench.reduce(own, event);
    if (proposed.is(event)) own.rounds[event.data.round - 1] = { candidates: event.data.candidates };
    if (decided.is(event)) Object.assign(own.rounds[event.data.round - 1] ?? {}, event.data);
    return own;
  },

  work: async (context) => (await import('./drive.ts')).drive(context, servicesOf(context.host).storage.home),

  report(own) {
    const { definition, rounds, trials } = own;
    if (!definition) return undefined;
    const version = adoptedIn(own);
    const adopted = version ? `${definition.name}@${version}` : null;
    const text = adopted ? `${adopted} is adopted` : 'nothing is adopted';
    return { label: 'Profile', text, value: { adopted, rounds, trials: Object.values(trials) } };
  },
});
