// `longrein eval`: measures one contestant on a suite, or several side by side.

import * as z from 'zod';
import { defineDriver } from '../../core/driver.ts';
import { defineEvent } from '../../core/feature.ts';
import { reportOf } from './report.ts';
import * as bench from './state.ts';

const definition = bench.setting.extend({
  contestants: z.array(bench.contestant),
  /** The pass rate below which the eval fails. */
  minimum: z.number().optional(),
  /** Where a benchmark's predictions go. */
  predictions: z.string().optional(),
});
export const defined = defineEvent('eval/defined', definition);

export interface EvalDriverState extends bench.EvalState {
  definition?: z.infer<typeof definition>;
}

export const evaluation = defineDriver<EvalDriverState>({
  name: 'eval',
  features: ['limits', 'permissions'],
  messages: 'children',
  locksFolder: false,
  summarizesChildren: true,
  events: [defined, bench.surveyed, bench.began, bench.spoilt, bench.judged],
  initial: bench.initial,

  reduce(own, event) {
    if (defined.is(event)) own.definition = event.data;
    if (own.definition) bench.reduce(own, event);
    return own;
  },

  work: async (context) => (await import('./drive.ts')).drive(context),

  report(own) {
    if (!own.definition) return undefined;
    const value = reportOf(own.definition, own.definition.contestants, own);
    const { passed, failed, errors, skipped } = value;
    const text = `${passed} passed, ${failed} failed, ${errors} with errors, ${skipped.length} skipped`;
    return { label: 'Trials', text, value };
  },
});
