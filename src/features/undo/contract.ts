// What the rest of Longrein may know of a run's changes to files.

import { stateSelector } from '../../core/feature.ts';
import type { UndoState } from './state.ts';

export const undoState = stateSelector<UndoState>('changes');
