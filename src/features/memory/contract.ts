// What the rest of Longrein may know of a run's use of memory.

import { stateSelector } from '../../core/feature.ts';
import type { MemoryState } from './state.ts';
export const memoryState = stateSelector<MemoryState>('memory');
