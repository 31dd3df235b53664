// What the rest of Longrein may know of the shell tools.

import { stateSelector } from '../../core/feature.ts';
import type { ShellState } from './state.ts';

export const shellState = stateSelector<ShellState>('shell');
