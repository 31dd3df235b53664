// The settings of projects and graphs.
import * as z from 'zod';
import type { HookContext } from '../core/feature.ts';

export const MOST_AT_ONCE = 64;

/** What a project or a graph needs for itself. */
export const uses =
  'budget permissions git-guard changes files search web outside-calls protect setup verify worktree'.split(' ');

export const settings = {
  concurrency: z.int().min(1).max(MOST_AT_ONCE).optional().meta({
    placeholder: 'N',
    description: "how much goes on at once: 4 of a graph's nodes or an eval's tasks, 1 feature of a project",
  }),
  review: z.boolean().optional().meta({ description: 'pause a project so that you can edit its list of features' }),
  fresh: z.boolean().optional().meta({ description: 'take no result of a graph from the cache' }),
};

export type JobContext<Own> = HookContext<
  Own,
  z.infer<z.ZodObject<typeof settings>> & {
    permission?: string;
    team?: string;
  }
>;
