// Named sets of settings, as baselines to measure the defaults against. A setting that the user gives overrides them.
import type { JsonObject } from '../util/json.ts';

/** What `--disable` accepts: the names of features, and of one tool. */
export const OPTIONAL_PARTS = [
  'blocked',
  'environment',
  'instructions',
  'job',
  'files',
  'search',
  'deferred-tools',
  'code-index',
  'plan',
  'recall',
  'hints',
  'stall',
  'compaction',
  'web',
  'browser',
  'made-tools',
  'skills',
  'mcp',
  'memory',
  'team',
] as const;

export const PRESETS: Record<'swe-agent' | 'minimal', JsonObject> = {
  'swe-agent': { readLines: 100, keepSteps: 5 },
  minimal: { disable: [...OPTIONAL_PARTS] },
};
