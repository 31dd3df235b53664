// Lets code outside this feature read how a run has used memory.

import { stateSelector } from '../../core/feature.ts';
import type { MemoryState } from './state.ts';

export const memoryState = stateSelector<MemoryState>('memory');
