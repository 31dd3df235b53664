// What the rest of Longrein may know of the model's plan.

import { stateSelector } from '../../core/feature.ts';
import type { Plan } from './plan.ts';
export const planState = stateSelector<Plan>('plan');
