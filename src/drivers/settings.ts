// The settings of projects and graphs.

import * as z from 'zod';
import type { FeatureGroup } from '../core/driver.ts';
import type { HookContext } from '../core/feature.ts';

export const MOST_AT_ONCE = 64;

/** The features that a project or a graph needs for itself. */
export const features: FeatureGroup[] = ['limits', 'permissions', 'undo', 'read-tools', 'check'];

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
