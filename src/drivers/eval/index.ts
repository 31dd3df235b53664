// The driver of `longrein eval`: measures one agent on a suite of tasks, or compares several.

import { defineDriver } from '../../core/driver.ts';
import { defineEvent } from '../../core/feature.ts';
import { type EvalDriverState, evalDefinition } from './definition.ts';
import { buildEvalReport } from './report.ts';
import * as evalState from './state.ts';

export const defined = defineEvent('eval/defined', evalDefinition);

export const evaluation = defineDriver<EvalDriverState>({
  name: 'eval',
  features: ['limits', 'permissions'],
  messages: 'children',
  locksFolder: false,
  summarizesChildren: true,
  events: [defined, evalState.suiteSurveyed, evalState.trialStarted, evalState.testsStarted, evalState.trialFinished],
  initial: evalState.initial,

  reduce(own, event) {
    if (defined.is(event)) own.definition = event.data;
    if (own.definition) evalState.reduce(own, event);
    return own;
  },

  work: async (context) => (await import('./drive.ts')).drive(context),

  report(own) {
    if (!own.definition) return undefined;
    const value = buildEvalReport(own.definition, own.definition.contestants, own);
    const { passed, failed, errors, skipped } = value;
    const text = `${passed} passed, ${failed} failed, ${errors} with errors, ${skipped.length} skipped`;
    return { label: 'Trials', text, value };
  },
});
