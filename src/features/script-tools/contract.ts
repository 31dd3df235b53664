// Lets code outside this feature read the script tools that the model has made in a run.

import { stateSelector } from '../../core/feature.ts';
import type { ScriptToolsState } from './index.ts';

export const scriptToolsState = stateSelector<ScriptToolsState>('made-tools');
