// The driver of `longrein evolve`: a model proposes changes to a profile, and only those that do better in trials are adopted.

import { defineDriver } from '../../core/driver.ts';
import { servicesOf } from '../../core/services.ts';
import * as evalState from '../eval/state.ts';
import { adoptedVersionOf, candidatesProposed, defined, type EvolveState, roundDecided } from './state.ts';

export const evolution = defineDriver<EvolveState>({
  name: 'evolve',
  features: ['limits', 'permissions'],
  messages: 'children',
  locksFolder: false,
  summarizesChildren: true,
  events: [defined, candidatesProposed, roundDecided],
  initial: { ...evalState.initial, rounds: [] },

  reduce(own, event) {
    if (defined.is(event)) own.definition = event.data;
    if (!own.definition) return own;
    evalState.reduce(own, event);
    if (candidatesProposed.is(event)) own.rounds[event.data.round - 1] = { candidates: event.data.candidates };
    if (roundDecided.is(event)) {
      const round = own.rounds[event.data.round - 1];
      if (round) Object.assign(round, event.data);
    }
    return own;
  },

  work: async (context) => (await import('./drive.ts')).drive(context, servicesOf(context.host).storage.home),

  report(own) {
    const { definition, rounds, trials } = own;
    if (!definition) return undefined;
    const version = adoptedVersionOf(own);
    const adopted = version ? `${definition.name}@${version}` : null;
    const text = adopted ? `${adopted} is adopted` : 'nothing is adopted';
    return { label: 'Profile', text, value: { adopted, rounds, trials: Object.values(trials) } };
  },
});
