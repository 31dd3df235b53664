// What an eval is asked to measure, and the state of its driver.
import * as z from 'zod';
import { agentConfig, type EvalState, trialConfig } from './state.ts';

export const evalDefinition = trialConfig.extend({
  contestants: z.array(agentConfig),
  /** The pass rate below which the eval fails. */
  minimum: z.number().optional(),
  /** The file to which a benchmark's predictions are written. */
  predictions: z.string().optional(),
});

export interface EvalDriverState extends EvalState {
  definition?: z.infer<typeof evalDefinition>;
}
