// What an eval is asked to measure, and the state of its driver.
import * as z from 'zod';
import { contestant, type EvalState, setting } from './state.ts';

export const evalDefinition = setting.extend({
  contestants: z.array(contestant),
  /** The pass rate below which the eval fails. */
  minimum: z.number().optional(),
  /** The file to which a benchmark's predictions are written. */
  predictions: z.string().optional(),
});

export interface EvalDriverState extends EvalState {
  definition?: z.infer<typeof evalDefinition>;
}
