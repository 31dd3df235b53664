// What the project and graph drivers share: their settings, their features and the type of their context.

import * as z from 'zod';
import type { FeatureGroup } from '../core/driver.ts';
import type { HookContext } from '../core/feature.ts';

export const MAX_CONCURRENCY = 64;

/** The features of the project's or the graph's own run. Its child runs choose theirs. */
export const features: FeatureGroup[] = ['limits', 'permissions', 'undo', 'read-tools', 'check'];

export const settings = {
  concurrency: z.int().min(1).max(MAX_CONCURRENCY).optional().meta({
    placeholder: 'N',
    description: "how much goes on at once: 4 of a graph's nodes or an eval's tasks, 1 feature of a project",
  }),
  review: z.boolean().optional().meta({ description: 'pause a project so that you can edit its list of features' }),
  fresh: z.boolean().optional().meta({ description: 'take no result of a graph from the cache' }),
};

/** These drivers also read two settings that features declare. */
export type WorkflowContext<State> = HookContext<
  State,
  z.infer<z.ZodObject<typeof settings>> & {
    permission?: string;
    team?: string;
  }
>;
