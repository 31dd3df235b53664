// What a queue may know of the run of one of its tasks: the files that it has left in its worktree.
import * as z from 'zod';
import { defineEvent } from '../../core/feature.ts';

/** The paths are from the run's folder. `written` is the work, and `ignored` is what else it wrote, which no commit holds. */
export const filesListed = defineEvent(
  'queued-task/files',
  z.object({ written: z.array(z.string()), ignored: z.array(z.string()) }),
);

/** The cause with which a run fails if it was killed while it took over earlier work. The queue then starts a new one. */
export const CARRY_OVER_CUT_SHORT = 'cut-short';
