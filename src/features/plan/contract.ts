// Lets code outside this feature read the model's plan.

import { stateSelector } from '../../core/feature.ts';
import type { Plan } from './plan.ts';

export const planState = stateSelector<Plan>('plan');
