// What the rest of Longrein may know of the tools that the model has made.

import { stateSelector } from '../../core/feature.ts';
import type { ScriptToolsState } from './index.ts';
export const scriptToolsState = stateSelector<ScriptToolsState>('made-tools');
