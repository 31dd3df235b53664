// What the rest of Longrein may know of the trials of an eval or an evolution.

import { stateSelector } from '../../core/feature.ts';
import type { RunState } from '../../core/state.ts';
import type { EvalState } from './state.ts';
/** The run's trials. A run of any other driver has none. */
export function trialsOf(run: Readonly<RunState>): EvalState['trials'] {
  return stateSelector<Partial<EvalState> | undefined>(run.driver)(run)?.trials ?? {};
}
